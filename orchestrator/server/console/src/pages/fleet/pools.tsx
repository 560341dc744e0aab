// How many hosts each pool has in each state. A count leads to its hosts.
import type { Answer } from "../../api/types";
import { Badge } from "../../components/badge";
import { Section } from "../../components/page";
import { count, counted } from "../../format";

export type Counts = Answer<"/v1/fleet">;
type Count = Counts["counts"][number];

export const STATES: Count["state"][] = [
  "available",
  "allocated",
  "validating",
  "unverified",
  "quarantined",
  "retired",
];
const MOST_POOLS = 12;

export const total = (counts: Count[]) => counts.reduce((sum, it) => sum + it.hosts, 0);
export const poolsIn = (counts: Count[]) => [...new Set(counts.map((it) => it.pool))];

/** With no pool, or no state, it is of all. */
function Cell({ counts, pool, state }: { counts: Count[]; pool: string; state: string }) {
  const hosts = total(
    counts.filter((it) => (!pool || it.pool === pool) && (!state || it.state === state)),
  );
  const query = new URLSearchParams({ ...(pool && { pool }), ...(state && { state }) });
  return (
    <td class="number">
      {hosts > 0 ? <a href={`/?${query}`}>{count(hosts)}</a> : <span class="faint">0</span>}
    </td>
  );
}

export function Pools({ counts }: { counts: Count[] }) {
  const pools = poolsIn(counts);
  const unlisted = pools.length - MOST_POOLS;
  return (
    <Section title="Pools">
      <div class="scrolls">
        <table class="pools" aria-label="Hosts by pool and state">
          <thead>
            <tr>
              <th scope="col">Pool</th>
              {STATES.map((state) => (
                <th key={state} scope="col" class="number">
                  <Badge is={state} />
                </th>
              ))}
              <th scope="col" class="number">
                Hosts
              </th>
            </tr>
          </thead>
          <tbody>
            {[...pools.slice(0, MOST_POOLS), ...(pools.length > 1 ? [""] : [])].map((pool) => (
              <tr key={pool} class={pool ? undefined : "sum"}>
                <th scope="row">
                  <span class="name">{pool || "All pools"}</span>
                  {!pool && unlisted > 0 && <small> with {counted(unlisted, "other")}</small>}
                </th>
                {[...STATES, ""].map((state) => (
                  <Cell key={state} counts={counts} pool={pool} state={state} />
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </Section>
  );
}
