// What needs a person.
import { useLive } from "../../api/live";
import type { Answer } from "../../api/types";
import { Sign, type Tone } from "../../components/badge";
import { Loaded } from "../../components/loaded";
import { Section } from "../../components/page";
import { count, duration } from "../../format";

type Need = Answer<"/v1/fleet/needs">["needs"][number];
type Matter = Need["matters"][number];

interface Kind {
  title: string;
  tone: Tone;
  /** Where one is dealt with, and where all are listed. */
  one: (matter: Matter) => string;
  all: string;
}

const host = (it: Matter) => `/hosts/${encodeURIComponent(it.subject)}`;
const repair = (it: Matter) => (it.id ? `/repairs/${it.id}` : "/repairs");
const ticket = (it: Matter) => `/tickets/${it.id}`;

const KINDS: Record<Need["kind"], Kind> = {
  open_breaker: {
    title: "Open breakers",
    tone: "bad",
    one: (it) => `/repairs?cluster=${encodeURIComponent(it.subject)}`,
    all: "/repairs",
  },
  approval: { title: "Repairs to approve", tone: "warn", one: repair, all: "/repairs" },
  failed_repair: { title: "Failed repairs", tone: "bad", one: repair, all: "/repairs" },
  stuck_host: { title: "Hosts stuck in a run", tone: "bad", one: host, all: "/?held=true" },
  unsettled_host: {
    title: "Hosts with no verdict",
    tone: "bad",
    one: host,
    all: "/?unsettled=true",
  },
  overdue_ticket: { title: "Overdue tickets", tone: "bad", one: ticket, all: "/tickets" },
  unacknowledged_ticket: {
    title: "Tickets to acknowledge",
    tone: "warn",
    one: ticket,
    all: "/tickets",
  },
  paused_campaign: {
    title: "Paused campaigns",
    tone: "warn",
    one: (it) => `/campaigns/${it.id}`,
    all: "/campaigns",
  },
  quarantined_host: {
    title: "Quarantined hosts",
    tone: "bad",
    one: host,
    all: "/?state=quarantined",
  },
};

function ago(atMs: number): string {
  const minutes = Math.floor((Date.now() - atMs) / 60_000);
  return minutes > 0 ? `${duration(60 * minutes)} ago` : "just now";
}

function NeedCard({ need }: { need: Need }) {
  const { title, tone, one, all } = KINDS[need.kind];
  return (
    <li class={`need ${tone}`}>
      <div class="heading">
        <h3>
          <Sign tone={tone} /> {title}: {count(need.total)}
        </h3>
        {need.total > need.matters.length && (
          <a class="actions" href={all}>
            See all<span class="unseen"> {title}</span>
          </a>
        )}
      </div>
      <ul>
        {need.matters.map((it) => (
          <li key={`${it.id} ${it.subject}`}>
            <a href={one(it)}>{it.subject}</a>{" "}
            {it.since_ms > 0 && <small>{ago(it.since_ms)}</small>}
            <p title={it.text}>{it.text}</p>
          </li>
        ))}
      </ul>
    </li>
  );
}

export function Needs() {
  const live = useLive("/v1/fleet/needs", {});
  return (
    <Section title="Needs a person">
      <Loaded from={live}>
        {({ needs }) =>
          needs.length === 0 ? (
            <p>
              <Sign tone="good" /> Nothing needs a person now.
            </p>
          ) : (
            <ul class="needs">
              {needs.map((need) => (
                <NeedCard key={need.kind} need={need} />
              ))}
            </ul>
          )
        }
      </Loaded>
    </Section>
  );
}
