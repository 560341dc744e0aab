import { words } from "../format";

export type Tone = "good" | "bad" | "warn" | "busy" | "used" | "idle";

// Each tone has a shape of its own, so that none rests on colour.
const SHAPES: Record<Tone, string> = {
  good: "M2 6.5l2.8 2.8L10 3",
  bad: "M2.5 2.5l7 7m0-7l-7 7",
  warn: "M6 1.5v5.5m0 3.2v.1",
  busy: "M3.5 2.2v7.6L9.8 6z",
  used: "M3 3h6v6H3zm2 2h2v2H5z",
  idle: "M6 2.2a3.8 3.8 0 1 0 .01 0z",
};

const NAMES: Record<Exclude<Tone, "idle">, string> = {
  good: "available pass passed met done finished healthy ready sound",
  bad: "quarantined fail failed missed critical outage faulty missing overdue",
  warn: `unverified inconclusive marginal unreadable warning degraded degradation recommended paused
         open held low untested`,
  busy: "validating running draining acting rejoining cancelling voiding",
  used: "allocated",
};

/** Of any state, phase, verdict or severity of the API's. */
export function toneOf(name: string): Tone {
  const found = Object.entries(NAMES).find(([, names]) => names.split(/\s+/).includes(name));
  return (found?.[0] as Tone | undefined) ?? "idle";
}

export function Sign({ tone }: { tone: Tone }) {
  return (
    <svg class={`sign ${tone}`} viewBox="0 0 12 12" aria-hidden="true">
      <path d={SHAPES[tone]} />
    </svg>
  );
}

export function Badge({ is, tone = toneOf(is) }: { is: string; tone?: Tone }) {
  return (
    <span class={`badge ${tone}`}>
      <Sign tone={tone} />
      {words(is)}
    </span>
  );
}
