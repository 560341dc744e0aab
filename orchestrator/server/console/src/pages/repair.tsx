import { useLive } from "../api/live";
import type { Answer } from "../api/types";
import { Badge } from "../components/badge";
import { HostLink, Time } from "../components/links";
import { Loaded, Notice } from "../components/loaded";
import { Facts, Page, Section } from "../components/page";
import { Table } from "../components/table";
import { RepairActions } from "../repairs/actions";
import { Evidence, heldBy } from "../repairs/evidence";

function Explained({ repair, guard_rule, history }: Answer<"/v1/repairs/{id}/explanation">) {
  const ofTheNode = new URLSearchParams({ cluster: repair.cluster, node: repair.node });
  return (
    <>
      {repair.held_by && <Notice tone="warn">Held by {heldBy(repair, guard_rule)}.</Notice>}
      <Section title="What, and why">
        <Facts
          of={{
            Action: <b>{repair.action}</b>,
            Recommended: repair.recommended !== repair.action && repair.recommended,
            Node: <a href={`/repairs?${ofTheNode}`}>{repair.node}</a>,
            Cluster: repair.cluster,
            Host: repair.host && <HostLink to={repair.host} />,
            "Moves to": repair.target_host && <HostLink to={repair.target_host} />,
            "Approved by":
              repair.approved_by + (repair.skips_wait ? ", with no wait for jobs" : ""),
            Opened: <Time at={repair.opened_ms} />,
            Ended: repair.ended_ms > 0 && <Time at={repair.ended_ms} />,
          }}
        />
        <Facts of={{ Rule: repair.rule, Loses: repair.data_lost, Outcome: repair.outcome }} />
      </Section>
      <Section title="Evidence">
        <Evidence of={repair} />
      </Section>
      <Section title="History">
        <Table
          label="History"
          rows={history}
          keyOf={(it) => it.id}
          empty="Nothing is recorded."
          columns={{
            When: (it) => <Time at={it.at_ms} />,
            Who: (it) => <span class="name">{it.actor}</span>,
            What: (it) => <span class="name">{it.action}</span>,
            Detail: (it) => it.detail,
          }}
        />
      </Section>
    </>
  );
}

export function Repair({ id }: { id: string }) {
  const explanation = useLive("/v1/repairs/{id}/explanation", { id });
  const repair = explanation.data?.repair;
  return (
    <Page
      title={`Repair ${id}`}
      mark={repair && <Badge is={repair.phase} />}
      actions={repair && <RepairActions repair={repair} />}
    >
      <Loaded from={explanation}>{(it) => <Explained {...it} />}</Loaded>
    </Page>
  );
}
