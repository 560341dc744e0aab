import { useLive } from "../api/live";
import type { Answer } from "../api/types";
import { Action } from "../components/action";
import { Badge } from "../components/badge";
import { Field } from "../components/fields";
import { ChoiceFilter, Filters, TextFilter } from "../components/filters";
import { HostLink, TicketLink, Time } from "../components/links";
import { Loaded } from "../components/loaded";
import { Page, Section } from "../components/page";
import { Pager, Table } from "../components/table";
import { useQuery } from "../query";

export type TicketView = Answer<"/v1/tickets/{id}">;

export function Deadline({ of: { by, done, is_missed } }: { of: TicketView["response"] }) {
  if (!by && !done) {
    return <span class="faint">no deadline</span>;
  }
  const standing = is_missed ? (done ? "missed" : "overdue") : done ? "done" : "due";
  return (
    <span class="list">
      <Badge is={standing} /> <Time at={done ?? by} />
    </span>
  );
}

function OpenTicket() {
  return (
    <Action
      label="Open a ticket"
      title="Open a ticket for a degradation"
      needs="operator"
      run={async (client, filled) => {
        const body = { host: filled("host"), summary: filled("summary"), part: filled("part") };
        const ticket = await client.post("/v1/tickets", {}, body);
        return `It is in ticket ${ticket.id}, of ${ticket.host}.`;
      }}
    >
      <p>The host stays in service. If it has an open ticket, this is added to it.</p>
      <Field name="host" label="Host" required />
      <Field name="summary" label="What is wrong" required />
      <Field name="part" label="Part" hint="a serial, a name or a position, if known" />
    </Action>
  );
}

export function Tickets() {
  const query = useQuery();
  const [host, open] = [query.get("host").trim(), query.get("show") !== "all"];
  const list = useLive(
    "/v1/tickets",
    { host, open, after: query.get("after") },
    { keepsOld: true },
  );
  return (
    <Page title="Tickets" actions={<OpenTicket />}>
      <Section
        title="Newest first"
        actions={
          <Filters>
            <TextFilter name="host" label="Host" hint="its whole name" />
            <ChoiceFilter
              name="show"
              label="Show"
              options={[
                ["", "open"],
                ["all", "all"],
              ]}
            />
          </Filters>
        }
      >
        <Loaded from={list}>
          {({ tickets, next }) => (
            <>
              <Table
                label="Tickets"
                rows={tickets}
                keyOf={(it) => it.id}
                empty={`There is no ${open ? "open " : ""}ticket${host && ` of ${host}`}.`}
                columns={{
                  Ticket: (it) => <TicketLink to={it.id} />,
                  Host: (it) => (it.host ? <HostLink to={it.host} /> : "the fabric"),
                  Impact: (it) => <Badge is={it.state === "open" ? it.impact : "closed"} />,
                  Fault: (it) => it.title,
                  Response: (it) => <Deadline of={it.response} />,
                  Restoration: (it) => <Deadline of={it.restore} />,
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
