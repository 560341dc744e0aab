// A campaign in brief, for the list and for its own page.
import type { Answer } from "../../api/types";
import { Badge, toneOf } from "../../components/badge";
import { count } from "../../format";

export type CampaignView = Answer<"/v1/campaigns/{id}">;

/** What needs a person comes first. */
export const RESULTS = [
  "failed",
  "inconclusive",
  "marginal",
  "passed",
  "not_reached",
  "running",
  "waiting",
];

export function scopeOf({ pool, rack, hosts, cluster }: CampaignView["spec"]): string {
  const terms = Object.entries({ cluster, pool, rack, hosts }).filter(([, value]) => value);
  return terms.map((term) => term.join(" ")).join(", ") || "every host";
}

export function planOf({ kind, plan, only }: CampaignView["spec"]): string {
  if (kind !== "validation") {
    return { fabric: "fabric rounds", groups: "groups", image_trial: "trial of an image" }[kind];
  }
  return (plan || "each pool's own") + (only.length > 0 ? `, only ${only.join(", ")}` : "");
}

export function Tally({ counts }: { counts: Record<string, number> }) {
  const seen = RESULTS.flatMap((name) => (counts[name] ? [{ name, hosts: counts[name] }] : []));
  return (
    <div class="tally">
      <div class="shares" aria-hidden="true">
        {seen.map(({ name, hosts }) => (
          <span key={name} class={`${toneOf(name)} ${name}`} style={{ flexGrow: String(hosts) }} />
        ))}
      </div>
      <span class="list">
        {seen.map(({ name, hosts }) => (
          <Badge key={name} is={`${count(hosts)} ${name}`} tone={toneOf(name)} />
        ))}
      </span>
    </div>
  );
}
