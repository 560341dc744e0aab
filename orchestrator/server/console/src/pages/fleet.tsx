import { useLive } from "../api/live";
import { ChoiceFilter, Filters, TextFilter } from "../components/filters";
import { Empty, Loaded } from "../components/loaded";
import { Page, Section } from "../components/page";
import { Pager } from "../components/table";
import { counted } from "../format";
import { useQuery } from "../query";
import { useSession } from "../session";
import { Needs } from "./fleet/needs";
import { type Counts, Pools, poolsIn, STATES, total } from "./fleet/pools";
import { Racks } from "./fleet/racks";

// However large the fleet, no more than this is fetched or drawn.
const HOSTS_A_PAGE = 192;

export function OfTheSite({ title }: { title: string }) {
  return (
    <Page title={title}>
      <Section title="Hosts belong to the whole site">
        <p>
          Your token is limited to the cluster <b>{useSession().token.cluster}</b>, so it does not
          show hosts. You can follow that cluster's nodes under <a href="/repairs">its repairs</a>.
        </p>
      </Section>
    </Page>
  );
}

function NoHosts() {
  return (
    <Section title="No hosts yet">
      <p>Add some on the server's machine, and they will appear here.</p>
      <pre>
        {`requal host add gpu001 --profile hgx-h100 --uri qemu+ssh://root@gpu001/system
requal host import hosts.csv   # many at once
requal lab up                  # emulated hosts, to try things on`}
      </pre>
    </Section>
  );
}

function HostFilters({ counts }: { counts?: Counts }) {
  const any = (name: string, values: string[]): [string, string][] => [
    ["", name],
    ...values.map((it): [string, string] => [it, it]),
  ];
  const pools = new Set([...poolsIn(counts?.counts ?? []), useQuery().get("pool")]);
  pools.delete("");
  return (
    <div class="host-filters">
      <Filters>
        <TextFilter name="search" label="Search" hint="host, rack, tenant, node or serial" />
        <ChoiceFilter name="pool" label="Pool" options={any("all", [...pools])} />
        <TextFilter name="rack" label="Rack" hint="its whole name" />
        <ChoiceFilter name="state" label="State" options={any("any", STATES)} />
        <ChoiceFilter
          name="held"
          label="Holds"
          options={[
            ["", "held or not"],
            ["true", `held only${counts ? ` (${counts.held})` : ""}`],
          ]}
        />
        <ChoiceFilter
          name="unsettled"
          label="Verdicts"
          options={[
            ["", "any"],
            ["true", "none in three tries"],
          ]}
        />
      </Filters>
    </div>
  );
}

const FILTERS = ["search", "pool", "rack", "state", "held", "unsettled"];

function Hosts({ counts }: { counts?: Counts }) {
  const query = useQuery();
  const filters = Object.fromEntries(FILTERS.map((name) => [name, query.get(name).trim()]));
  const after = query.get("after");
  const page = useLive(
    "/v1/fleet/hosts",
    { ...filters, after, limit: HOSTS_A_PAGE },
    { keepsOld: true },
  );
  const shown = page.data && counted(page.data.hosts.length, "host");
  return (
    <Section
      title="Hosts"
      mark={
        <small role="status">{page.data?.next || after ? `${shown} on this page` : shown}</small>
      }
      actions={Object.values(filters).some(Boolean) && <a href="/">Clear the filters</a>}
    >
      <HostFilters counts={counts} />
      <Loaded from={page}>
        {({ hosts, next }) => (
          <>
            {hosts.length > 0 ? (
              <Racks hosts={hosts} isWhole={!next && !after} />
            ) : (
              <Empty>No host matches.</Empty>
            )}
            <Pager next={next} />
          </>
        )}
      </Loaded>
    </Section>
  );
}

function WholeFleet() {
  const { data: counts } = useLive("/v1/fleet", {});
  const size = counts && total(counts.counts);
  return (
    <Page title="Fleet" mark={size ? <small>{counted(size, "host")}</small> : undefined}>
      <Needs />
      {counts && size ? <Pools counts={counts.counts} /> : null}
      {size === 0 ? <NoHosts /> : <Hosts counts={counts} />}
    </Page>
  );
}

export function Fleet() {
  return useSession().token.cluster ? <OfTheSite title="Fleet" /> : <WholeFleet />;
}
