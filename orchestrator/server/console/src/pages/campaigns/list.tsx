import { useLive } from "../../api/live";
import { Badge } from "../../components/badge";
import { CampaignLink, Time } from "../../components/links";
import { Loaded } from "../../components/loaded";
import { Page, Section } from "../../components/page";
import { Pager, Table } from "../../components/table";
import { counted, duration } from "../../format";
import { useQuery } from "../../query";
import { StartCampaign } from "./start";
import { planOf, scopeOf, Tally } from "./summary";

function Schedules() {
  return (
    <Section title="Schedules">
      <Loaded from={useLive("/v1/campaign-schedules", { limit: 1000 })}>
        {({ schedules }) => (
          <Table
            label="Schedules"
            rows={schedules}
            empty={
              <>
                There is none. <code>requal campaign schedule</code> adds a nightly one.
              </>
            }
            columns={{
              Name: (it) => it.name,
              When: (it) => (
                <>
                  <code>{it.cron}</code> {it.zone}
                </>
              ),
              Scope: (it) => scopeOf(it.spec),
              Plan: (it) => planOf(it.spec),
              Window: (it) => (it.spec.window_s > 0 ? duration(it.spec.window_s) : "none"),
              Next: (it) => <Time at={it.next_ms} />,
            }}
          />
        )}
      </Loaded>
    </Section>
  );
}

export function Campaigns() {
  const list = useLive("/v1/campaigns", { limit: 25, after: useQuery().get("after") });
  return (
    <Page title="Campaigns" actions={<StartCampaign />}>
      <Section title="Newest first">
        <Loaded from={list}>
          {({ campaigns, next }) => (
            <>
              <Table
                label="Campaigns"
                rows={campaigns}
                empty="No campaign has run. One validates many hosts under a budget."
                columns={{
                  Campaign: (it) => <CampaignLink to={it.id} />,
                  State: (it) =>
                    it.breaker_is_open && !it.ended_ms ? (
                      <Badge is="breaker open" tone="bad" />
                    ) : (
                      <Badge is={it.state} />
                    ),
                  Scope: (it) => scopeOf(it.spec),
                  Plan: (it) => planOf(it.spec),
                  Started: (it) => <Time at={it.started_ms} />,
                  Hosts: (it) =>
                    it.digest ? <Tally counts={it.digest.counts} /> : counted(it.size, "host"),
                }}
              />
              <Pager next={next} />
            </>
          )}
        </Loaded>
      </Section>
      <Schedules />
    </Page>
  );
}
