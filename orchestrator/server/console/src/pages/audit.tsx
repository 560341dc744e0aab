import { useLive } from "../api/live";
import { Filters, TextFilter } from "../components/filters";
import { HostLink, RepairLink, Time } from "../components/links";
import { Loaded } from "../components/loaded";
import { Page, Section } from "../components/page";
import { Pager, Table } from "../components/table";
import { useQuery } from "../query";

export function Audit() {
  const query = useQuery();
  const [host, node] = [query.get("host").trim(), query.get("node").trim()];
  const log = useLive("/v1/audit", { host, node, after: query.get("after") }, { keepsOld: true });
  return (
    <Page title="Audit log">
      <Section
        title="Newest first"
        actions={
          <Filters>
            <TextFilter name="host" label="Host" hint="its whole name" />
            <TextFilter name="node" label="Node" hint="its whole name" />
          </Filters>
        }
      >
        <Loaded from={log}>
          {({ entries, next }) => (
            <>
              <Table
                label="Audit log"
                rows={entries}
                keyOf={(it) => it.id}
                empty={host || node ? "No entry matches." : "Nothing has been done yet."}
                columns={{
                  When: (it) => <Time at={it.at_ms} />,
                  Who: (it) => <span class="name">{it.actor}</span>,
                  Did: (it) => <span class="name">{it.action}</span>,
                  To: (it) => (
                    <span class="list">
                      <HostLink to={it.host} />
                      {it.node && <span class="name">node {it.node}</span>}
                      <RepairLink to={it.repair} />
                    </span>
                  ),
                  Detail: (it) => it.detail,
                }}
              />
              <Pager next={next} />
            </>
          )}
        </Loaded>
      </Section>
    </Page>
  );
}
