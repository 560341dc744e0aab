// Each cluster's figures, and its breaker.
import { Badge } from "../components/badge";
import { Time } from "../components/links";
import { Notice } from "../components/loaded";
import { Facts, Section } from "../components/page";
import { Table } from "../components/table";
import { count, sentence } from "../format";
import { ResetBreaker } from "./actions";
import type { Cluster } from "./types";

const MOST_NODES_NAMED = 20;

function OpenBreaker({ cluster }: { cluster: Cluster }) {
  const { reason, nodes, shared, opened_ms } = cluster.breaker;
  const unnamed = nodes.length - MOST_NODES_NAMED;
  return (
    <div class="breaker">
      <Section
        title={`The breaker of ${cluster.name} is open`}
        mark={<Badge is="automatic repairs stopped" tone="bad" />}
        actions={<ResetBreaker cluster={cluster} />}
      >
        <p>{reason}. What a person approves still goes ahead.</p>
        <Facts
          of={{
            Since: <Time at={opened_ms} />,
            "They share": shared.join(", ") || "nothing that is known",
            Nodes:
              nodes.slice(0, MOST_NODES_NAMED).join(", ") +
              (unnamed > 0 ? ` and ${count(unnamed)} more` : ""),
          }}
        />
      </Section>
    </div>
  );
}

/** Nothing while all is well. */
export function ClusterTroubles({ clusters }: { clusters: Cluster[] }) {
  return (
    <>
      {clusters
        .filter((it) => it.breaker.is_open)
        .map((it) => (
          <OpenBreaker key={it.name} cluster={it} />
        ))}
      {clusters
        .filter((it) => it.trouble)
        .map((it) => (
          <Notice key={it.name} tone="warn">
            <b>The scheduler of {it.name} cannot be seen.</b> {sentence(it.trouble)}
          </Notice>
        ))}
    </>
  );
}

export function ClusterTable({ clusters }: { clusters: Cluster[] }) {
  return (
    <Table
      label="Clusters"
      rows={clusters}
      keyOf={(it) => it.name}
      empty="No cluster has that name."
      columns={{
        Cluster: (it) => it.name,
        Breaker: ({ breaker }) =>
          breaker.is_open ? <Badge is="open" tone="bad" /> : <Badge is="closed" tone="good" />,
        Policy: (it) => (
          <a href={`/policy?cluster=${encodeURIComponent(it.name)}`}>
            {it.mode === "shadow" ? "shadow mode" : "active"}
          </a>
        ),
        "Nodes #": (it) => count(it.nodes),
        "Degraded #": (it) => count(it.degraded),
        "Cordoned #": (it) => count(it.out),
        "Open repairs #": (it) => count(it.open_repairs),
      }}
    />
  );
}
