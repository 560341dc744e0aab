import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { useLive } from "../api/live";
import { Badge } from "../components/badge";
import { ChoiceFilter, Filters, TextFilter } from "../components/filters";
import { RepairLink, Time } from "../components/links";
import { Empty, Loaded, Notice } from "../components/loaded";
import { Facts, Page, Section } from "../components/page";
import { Pager, Table } from "../components/table";
import { count } from "../format";
import { useQuery } from "../query";
import { OpenRepair, RepairActions } from "../repairs/actions";
import { ClusterTable, ClusterTroubles } from "../repairs/clusters";
import { Evidence, heldBy, NodeAndHost } from "../repairs/evidence";
import { needsApproval, type Repair } from "../repairs/types";

const MOST_ASKED_FOR = 1000;
const PAGE_ROWS = 20;

function FirstOf<T>(props: { rows: T[]; children: (rows: T[]) => ComponentChildren }) {
  const [most, setMost] = useState(PAGE_ROWS);
  return (
    <>
      {props.children(props.rows.slice(0, most))}
      {props.rows.length > most && (
        <p class="pager">
          <button type="button" onClick={() => setMost(2 * most)}>
            Show more ({count(props.rows.length - most)} left)
          </button>
        </p>
      )}
    </>
  );
}

function Awaiting({ repair }: { repair: Repair }) {
  return (
    <article class="awaiting" aria-label={`Repair ${repair.id}`}>
      <div class="heading">
        <h3>
          <span class="remedy">{repair.action}</span> <NodeAndHost of={repair} />
        </h3>
        <RepairLink to={repair.id} />
        {repair.was_upgraded && <Badge is="became heavier" tone="warn" />}
        <div class="actions">
          <RepairActions repair={repair} />
        </div>
      </div>
      <div class="grounds">
        <Evidence of={repair} />
        <Facts
          of={{
            Loses: repair.data_lost,
            Rule: repair.rule,
            "Held by": heldBy(repair),
            Opened: <Time at={repair.opened_ms} />,
          }}
        />
      </div>
    </article>
  );
}

function UnderWay({ repairs }: { repairs: Repair[] }) {
  return (
    <Table
      label="Repairs under way"
      rows={repairs}
      keyOf={(it) => it.id}
      empty="No repair is under way."
      columns={{
        Repair: (it) => <RepairLink to={it.id} />,
        Node: (it) => <NodeAndHost of={it} />,
        Action: (it) => it.action,
        Phase: (it) => <Badge is={it.phase} />,
        For: (it) => (
          <>
            {it.summary}
            {it.held_by && <div class="faint">Held by {heldBy(it)}</div>}
          </>
        ),
        Actions: (it) => <RepairActions repair={it} />,
      }}
    />
  );
}

interface Scope {
  cluster: string;
  node: string;
}

function OpenRepairs(scope: Scope) {
  const open = useLive(
    "/v1/repairs",
    { ...scope, open: true, limit: MOST_ASKED_FOR },
    { keepsOld: true },
  );
  return (
    <Loaded from={open}>
      {({ repairs, next }) => {
        // The oldest first, so that a new one moves nothing from under the pointer.
        const queue = repairs.filter(needsApproval).reverse();
        return (
          <>
            {next && (
              <Notice tone="warn">
                Only the newest {count(MOST_ASKED_FOR)} open repairs are shown. Choose a cluster or
                a node to see others.
              </Notice>
            )}
            <Section
              title="Waiting for approval"
              mark={queue.length > 0 && <Badge is={count(queue.length)} tone="warn" />}
            >
              {queue.length === 0 && <Empty>No repair waits for approval.</Empty>}
              <FirstOf rows={queue}>
                {(rows) => rows.map((it) => <Awaiting key={it.id} repair={it} />)}
              </FirstOf>
            </Section>
            <Section title="Under way">
              <FirstOf rows={repairs.filter((it) => !needsApproval(it)).reverse()}>
                {(rows) => <UnderWay repairs={rows} />}
              </FirstOf>
            </Section>
          </>
        );
      }}
    </Loaded>
  );
}

function StandingAlerts({ cluster, node }: Scope) {
  const standing = useLive("/v1/alerts", { cluster, limit: MOST_ASKED_FOR });
  return (
    <Section title="Standing alerts">
      <Loaded from={standing}>
        {({ alerts, next }) => (
          <>
            <FirstOf rows={alerts.filter((it) => !node || it.node === node)}>
              {(rows) => (
                <Table
                  label="Standing alerts"
                  rows={rows}
                  empty="No alert stands."
                  columns={{
                    Severity: ({ alert }) => <Badge is={alert.severity} />,
                    On: (it) => <NodeAndHost of={it} />,
                    Alert: ({ alert }) => (
                      <>
                        {alert.summary}
                        <div class="faint">{alert.description}</div>
                      </>
                    ),
                    "Calls for": ({ alert }) => alert.action,
                    Since: ({ alert }) => <Time at={alert.since_ms} />,
                  }}
                />
              )}
            </FirstOf>
            {next && <p class="faint">Only the first {count(alerts.length)} were looked at.</p>}
          </>
        )}
      </Loaded>
    </Section>
  );
}

function EndedRepairs({ after, ...scope }: Scope & { after: string }) {
  const ended = useLive(
    "/v1/repairs",
    { ...scope, after, ended: true, limit: PAGE_ROWS },
    { keepsOld: true },
  );
  return (
    <Section title="Ended">
      <Loaded from={ended}>
        {({ repairs, next }) => (
          <>
            <Table
              label="Ended repairs"
              rows={repairs}
              keyOf={(it) => it.id}
              empty={after ? "There are no more." : "No repair has ended."}
              columns={{
                Repair: (it) => <RepairLink to={it.id} />,
                Node: (it) => <NodeAndHost of={it} />,
                Action: (it) => it.action,
                Outcome: (it) => <Badge is={it.phase} />,
                For: (it) => (
                  <>
                    {it.summary}
                    <div class="faint">{it.outcome}</div>
                  </>
                ),
                Ended: (it) => <Time at={it.ended_ms} />,
              }}
            />
            <Pager next={next} />
          </>
        )}
      </Loaded>
    </Section>
  );
}

export function Repairs() {
  const query = useQuery();
  const scope = { cluster: query.get("cluster"), node: query.get("node").trim() };
  const all = useLive("/v1/clusters", {});
  const clusters = all.data?.clusters ?? [];
  const chosen = clusters.filter((it) => !scope.cluster || it.name === scope.cluster);
  return (
    <Page
      title="Repairs"
      actions={
        <Filters>
          <ChoiceFilter
            name="cluster"
            label="Cluster"
            options={[["", "all"], ...clusters.map((it): [string, string] => [it.name, it.name])]}
          />
          <TextFilter name="node" label="Node" hint="its whole name" />
          <OpenRepair clusters={chosen} />
        </Filters>
      }
    >
      <ClusterTroubles clusters={chosen} />
      <OpenRepairs {...scope} />
      <StandingAlerts {...scope} />
      <Section title="Clusters">
        <Loaded from={all}>{() => <ClusterTable clusters={chosen} />}</Loaded>
      </Section>
      <EndedRepairs {...scope} after={query.get("after")} />
    </Page>
  );
}
