import { useLive } from "../api/live";
import { Action } from "../components/action";
import { Badge } from "../components/badge";
import { Choice, Field, Tick } from "../components/fields";
import { CampaignLink, HostLink, RunLink, Time } from "../components/links";
import { Loaded, Notice } from "../components/loaded";
import { Facts, Page, Section } from "../components/page";
import { Table } from "../components/table";
import { Deadline, type TicketView } from "./tickets";

function Handling({ ticket }: { ticket: TicketView }) {
  const { id, key } = ticket;
  const parts = new Map(
    ticket.findings.filter((it) => it.part).map((it) => [it.serial || it.part, it.part]),
  );
  return (
    <>
      {!ticket.response.done && (
        <Action
          label="Acknowledge"
          title={`Take up ticket ${id}`}
          needs="operator"
          run={async (client) => {
            await client.post("/v1/tickets/{id}/acknowledge", { id, key });
            return `Ticket ${id} is acknowledged.`;
          }}
        >
          <p>This counts as the response.</p>
        </Action>
      )}
      <Action
        label="Close"
        title={`Close ticket ${id}`}
        needs="operator"
        look="primary"
        run={async (client, filled, form) => {
          const body = {
            resolution: filled("resolution"),
            parts: form.getAll("part").map(String),
            note: filled("note"),
          };
          await client.post("/v1/tickets/{id}/close", { id, key }, body);
          return `Ticket ${id} is closed.`;
        }}
      >
        <p>
          {ticket.host
            ? `If that leaves ${ticket.host} unverified, the server validates it.`
            : "If the next scan of the fabric still finds the fault, it opens another ticket."}
        </p>
        <Choice
          name="resolution"
          label="What was done"
          options={[
            ["", "not known"],
            ["replaced", "replaced: the old part will fail any host that it is found in"],
            ["reseated", "reseated"],
            ["sound", "nothing: it was found sound"],
          ]}
        />
        {parts.size > 1 && (
          <fieldset>
            <legend>To which parts</legend>
            {[...parts].map(([known, name]) => (
              <Tick
                key={known}
                name="part"
                value={known}
                label={known === name ? name : `${name}, serial ${known}`}
              />
            ))}
          </fieldset>
        )}
        <Field name="note" label="Note" hint="such as an RMA number" />
      </Action>
    </>
  );
}

function Summary({ ticket }: { ticket: TicketView }) {
  const resolution = [ticket.resolution, ...ticket.resolved_parts].join(" ");
  return (
    <Section title={ticket.title} mark={ticket.emulated && <Badge is="emulated" />}>
      <Facts
        of={{
          Host: (
            <span class="list">
              <HostLink to={ticket.host} />{" "}
              {ticket.host_state ? <Badge is={ticket.host_state} /> : "none: it is of the fabric"}
            </span>
          ),
          Impact: <Badge is={ticket.impact} />,
          Opened: <Time at={ticket.opened} />,
          Response: <Deadline of={ticket.response} />,
          Restoration: <Deadline of={ticket.restore} />,
          From: ticket.campaign > 0 && <CampaignLink to={ticket.campaign} />,
          "Withheld from trackers until": ticket.withheld_until && (
            <Time at={ticket.withheld_until} />
          ),
          Closed: ticket.closed && <Time at={ticket.closed} />,
          Resolution: ticket.closed && resolution,
          Note: ticket.note,
          Validation: ticket.revalidation,
        }}
      />
    </Section>
  );
}

function Evidence({ ticket }: { ticket: TicketView }) {
  return (
    <Section title="Evidence">
      <Table
        label="Evidence"
        rows={ticket.findings}
        empty="It has none."
        columns={{
          Part: (it) => <span class="name">{it.part}</span>,
          Serial: (it) => <span class="name">{it.serial}</span>,
          Position: (it) => [it.position, it.slot].filter(Boolean).join(", "),
          Finding: (it) => (
            <>
              {it.summary}
              {it.measured && (
                <div class="faint">
                  {it.check} measured {it.measured}
                  {it.expected && `; expected ${it.expected}`}
                </div>
              )}
            </>
          ),
          "Times seen #": (it) => it.times_seen,
          Run: (it) => <RunLink to={it.run} />,
        }}
      />
      {ticket.reproduce && (
        <>
          <p class="faint">To see it again:</p>
          <pre>{ticket.reproduce}</pre>
        </>
      )}
    </Section>
  );
}

function Trackers({ ticket }: { ticket: TicketView }) {
  return (
    <Section title="Trackers">
      <Table
        label="Trackers"
        rows={ticket.deliveries}
        empty="It has gone to no tracker."
        columns={{
          Tracker: (it) => it.tracker,
          Issue: (it) => (/^https?:\/\//.test(it.url) ? <a href={it.url}>{it.issue}</a> : it.issue),
          State: (it) =>
            it.trouble ? (
              <Notice tone="warn">{it.trouble}</Notice>
            ) : (
              <Badge is={it.is_pending ? "pending" : "done"} />
            ),
        }}
      />
    </Section>
  );
}

export function Ticket({ id }: { id: string }) {
  const live = useLive("/v1/tickets/{id}", { id });
  return (
    <Page
      title={`Ticket ${id}`}
      mark={live.data && <Badge is={live.data.state} />}
      actions={live.data?.state === "open" && <Handling ticket={live.data} />}
    >
      <Loaded from={live}>
        {(ticket) => (
          <>
            <Summary ticket={ticket} />
            <Evidence ticket={ticket} />
            <Trackers ticket={ticket} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
