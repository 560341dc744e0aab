// A page of hosts as tiles, by pool and rack.
import type { Answer } from "../../api/types";
import { Sign, toneOf } from "../../components/badge";
import { counted } from "../../format";

type Host = Answer<"/v1/fleet/hosts">["hosts"][number];

type Order = (one: string, other: string) => number;

// People expect r2 before r10. The API cuts pages by a name's bytes, though, and one of several
// pages would then seem to lack racks.
const inNaturalOrder: Order = new Intl.Collator("en", { numeric: true }).compare;
const asGiven: Order = () => 0;

function grouped(hosts: Host[], by: "pool" | "rack", order: Order): [string, Host[]][] {
  const groups = new Map<string, Host[]>();
  for (const host of hosts) {
    groups.set(host[by], [...(groups.get(host[by]) ?? []), host]);
  }
  return [...groups].sort(([one], [other]) => order(one, other));
}

function Tile({ host }: { host: Host }) {
  const tone = toneOf(host.state);
  const flags = [
    host.is_held && "held",
    host.alerts > 0 && counted(host.alerts, "alert"),
    host.ticket && `ticket ${host.ticket}`,
  ].filter(Boolean);
  const aside = host.found_by || host.tenant;
  return (
    <li>
      <a class={`tile ${tone}`} href={`/hosts/${encodeURIComponent(host.name)}`}>
        <b>{host.name}</b>
        <span class="state">
          <Sign tone={tone} /> {host.state}
        </span>
        {flags.length > 0 && <strong>{flags.join(", ")}</strong>}
        {aside && <small title={aside}>{aside}</small>}
      </a>
    </li>
  );
}

export function Racks({ hosts, isWhole }: { hosts: Host[]; isWhole: boolean }) {
  const order = isWhole ? inNaturalOrder : asGiven;
  const sorted = hosts.toSorted((one, other) => order(one.name, other.name));
  return (
    <>
      {!isWhole && <p class="faint">Pages go letter by letter, so rack 10 comes before rack 2.</p>}
      {grouped(sorted, "pool", order).map(([pool, inPool]) => (
        <div key={pool} class="pool">
          <h3>
            <small>Pool</small> {pool}
          </h3>
          {grouped(inPool, "rack", order).map(([rack, inRack]) => (
            <div key={rack} class="rack">
              <h4>
                <small>{rack ? "Rack" : "No rack"}</small> {rack}
              </h4>
              <ul class="tiles">
                {inRack.map((host) => (
                  <Tile key={host.name} host={host} />
                ))}
              </ul>
            </div>
          ))}
        </div>
      ))}
    </>
  );
}
