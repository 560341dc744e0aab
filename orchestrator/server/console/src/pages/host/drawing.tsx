// A host's parts in its PCIe tree. A line stands only for a link that a survey has seen.
import type { Answer } from "../../api/types";
import { Sign, type Tone } from "../../components/badge";

export type Part = Answer<"/v1/hosts/{host}/parts">["parts"][number];

export const CONDITION_TONES: Record<Part["condition"], Tone> = {
  no_fault: "idle",
  slow: "warn",
  alerting: "warn",
  missing: "bad",
  faulty: "bad",
};
const KIND_LABELS: Record<string, string> = {
  gpu: "GPU",
  hca: "HCA",
  drive: "Drive",
  nvswitch: "NVSwitch",
  host: "Machine",
  filesystem: "Filesystem",
};
const PARTS_A_ROW = 4;

export const labelOf = (part: Part) => KIND_LABELS[part.kind] ?? part.kind;

interface Props {
  parts: Part[];
  chosen?: Part;
  onChoose: (part: Part) => void;
}

/** What the part hangs from. A switch shows as two bridges or more below a root port. */
function junctionOf({ place }: Part): string {
  const [rootPort, upstreamPort] = place?.bridges ?? [];
  return upstreamPort ? `PCIe switch ${upstreamPort}` : rootPort ? "Root ports" : "Root bus";
}

function grouped<Key>(parts: Part[], keyOf: (part: Part) => Key): [Key, Part[]][] {
  return [...new Set(parts.map(keyOf))].map((key) => [
    key,
    parts.filter((it) => keyOf(it) === key),
  ]);
}

function Chips({ parts, chosen, onChoose }: Props) {
  return (
    <ul class="chips">
      {parts.map((part) => {
        const tone = CONDITION_TONES[part.condition];
        return (
          <li key={`${part.name} ${part.serial}`}>
            <button
              type="button"
              class={`chip ${tone} is-${part.condition}`}
              aria-pressed={part === chosen}
              onClick={() => onChoose(part)}
            >
              <span>
                {!part.name.startsWith(part.kind) && <small>{labelOf(part)} </small>}
                <b>{part.name.replace(`@${part.position}`, "")}</b>
              </span>
              <small>{part.slot || part.position || part.model || part.serial}</small>
              {part.condition !== "no_fault" && (
                <strong>
                  <Sign tone={tone} /> {part.condition}
                </strong>
              )}
            </button>
          </li>
        );
      })}
    </ul>
  );
}

function Cpu({ node, parts, ...choice }: Props & { node: number | null | undefined }) {
  // A survey lists GPUs first, so their switches come first too.
  const rows = grouped(parts, junctionOf).flatMap(([junction, below]) =>
    Array.from({ length: Math.ceil(below.length / PARTS_A_ROW) }, (_, row) => ({
      key: `${junction} ${row}`,
      title: row === 0 ? junction : `${junction}, continued`,
      parts: below.slice(row * PARTS_A_ROW, (row + 1) * PARTS_A_ROW),
    })),
  );
  return (
    <div class="cpu">
      <h3>CPU {typeof node === "number" && <span>NUMA node {node}</span>}</h3>
      <ul>
        {rows.map((row) => (
          <li key={row.key} class="branch">
            <h4>{row.title}</h4>
            <Chips parts={row.parts} {...choice} />
          </li>
        ))}
      </ul>
    </div>
  );
}

export function Drawing({ parts, ...choice }: Props) {
  const placed = parts.filter((it) => it.place);
  const machine = parts.filter((it) => !it.place && it.kind === "host");
  const loose = parts.filter((it) => !it.place && it.kind !== "host");
  const cpus = grouped(placed, (it) => it.place?.numa_node);
  return (
    <div class="drawing">
      {machine.length > 0 && <Chips parts={machine} {...choice} />}
      {cpus.length > 0 && (
        <div class="cpus">
          {cpus
            .sort(([one], [other]) => (one ?? -1) - (other ?? -1))
            .map(([node, own]) => (
              <Cpu key={node} node={node} parts={own} {...choice} />
            ))}
        </div>
      )}
      {loose.length > 0 && (
        <div class="loose">
          <h3>
            Connection not known <small>No survey has seen where these are in the PCIe tree.</small>
          </h3>
          <Chips parts={loose} {...choice} />
        </div>
      )}
      {placed.some((it) => it.kind === "nvswitch") && (
        <small>Lines are PCIe. No survey sees NVLinks, so they are not drawn.</small>
      )}
    </div>
  );
}
