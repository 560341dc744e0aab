import { useLive } from "../../api/live";
import { Badge } from "../../components/badge";
import { ChoiceFilter, Filters } from "../../components/filters";
import { CampaignLink, HostLink, RunLink, TicketLink, Time } from "../../components/links";
import { Empty, Loaded, Notice } from "../../components/loaded";
import { Facts, Page, Section } from "../../components/page";
import { Pager, Table } from "../../components/table";
import { count, sentence, words } from "../../format";
import { useQuery } from "../../query";
import { Steering } from "./steering";
import { type CampaignView, planOf, RESULTS, scopeOf, Tally } from "./summary";

type Digest = NonNullable<CampaignView["digest"]>;

// A run's start is no event.
const PERIOD_MS = 4000;

function Summary({ campaign }: { campaign: CampaignView }) {
  const { spec, digest } = campaign;
  return (
    <Section title="Progress">
      {campaign.reason && (
        <Notice tone={campaign.breaker_is_open ? "bad" : "idle"}>
          {campaign.breaker_is_open && <b>Its breaker is open. </b>}
          {sentence(campaign.reason)}
        </Notice>
      )}
      {digest && <Tally counts={digest.counts} />}
      <Facts
        of={{
          Scope: scopeOf(spec),
          Plan: planOf(spec),
          "At once": `${spec.per_pool} in a pool, ${spec.per_rack} in a rack`,
          "Kept idle": `${spec.reserve} in each pool`,
          "Started by": campaign.started_by,
          Started: <Time at={campaign.started_ms} />,
          "Window closes": campaign.closes_ms > 0 && <Time at={campaign.closes_ms} />,
          Ended: campaign.ended_ms > 0 && <Time at={campaign.ended_ms} />,
          "Not reached": Object.entries(digest?.not_reached ?? {})
            .map(([why, hosts]) => `${why}: ${count(hosts)}`)
            .join("; "),
        }}
      />
    </Section>
  );
}

function Changes({ digest }: { digest: Digest }) {
  return (
    <Section title="Changed since last time" mark={<CampaignLink to={digest.previous} />}>
      <Table
        label="Changed since last time"
        rows={digest.changed}
        empty="No host's result has changed."
        columns={{
          Host: (it) => <HostLink to={it.host} />,
          Was: (it) => it.was && <Badge is={it.was} />,
          Is: (it) => <Badge is={it.state} />,
          Why: (it) => it.reason,
        }}
      />
      {digest.changed_count > digest.changed.length && (
        <p class="faint">And {count(digest.changed_count - digest.changed.length)} more.</p>
      )}
    </Section>
  );
}

function Members({ id }: { id: number }) {
  const query = useQuery();
  const given = { id, state: query.get("state"), after: query.get("after") };
  const live = useLive("/v1/campaigns/{id}/hosts", given, { periodMs: PERIOD_MS });
  return (
    <Section
      title="Hosts"
      actions={
        <Filters>
          <ChoiceFilter
            name="state"
            label="Result"
            options={["", ...RESULTS].map((it) => [it, words(it || "any")])}
          />
        </Filters>
      }
    >
      <Loaded from={live}>
        {({ hosts, next }) => (
          <>
            <Table
              label="Hosts"
              rows={hosts}
              keyOf={(it) => it.host}
              empty={given.state ? "No host has that result." : "It has no host."}
              columns={{
                Host: (it) => <HostLink to={it.host} />,
                Pool: (it) => it.pool,
                Result: (it) => <Badge is={it.state} />,
                Why: (it) => it.reason,
                Run: (it) => <RunLink to={it.run} />,
                Ticket: (it) => <TicketLink to={it.ticket} />,
              }}
            />
            <Pager next={next} />
          </>
        )}
      </Loaded>
    </Section>
  );
}

export function Campaign({ id }: { id: string }) {
  const live = useLive("/v1/campaigns/{id}", { id }, { periodMs: PERIOD_MS });
  return (
    <Page
      title={`Campaign ${id}`}
      mark={live.data && <Badge is={live.data.state} />}
      actions={live.data && <Steering campaign={live.data} />}
    >
      <Loaded from={live}>
        {(campaign) => (
          <>
            <Summary campaign={campaign} />
            {campaign.digest && campaign.digest.previous > 0 && (
              <Changes digest={campaign.digest} />
            )}
            {campaign.has_members ? (
              <Members id={campaign.id} />
            ) : (
              <Empty>The list of its hosts is no longer kept.</Empty>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}
