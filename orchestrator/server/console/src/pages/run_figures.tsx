// Each check's figures, against their limits and the fleet.
import { useState } from "preact/hooks";
import { Badge, toneOf } from "../components/badge";
import { Empty } from "../components/loaded";
import { Section } from "../components/page";
import { Table } from "../components/table";
import { Note, type View } from "./run_parts";

type Check = View["checks"][number];
type Figure = Check["figures"][number];
type PartFigure = Figure["parts"][number];

const GAUGE_WIDTH = 160;

const isAmiss = ({ grade }: { grade: string }) => grade !== "unjudged" && grade !== "met";

function Gauge({ figure: { floor, ceiling, scale, fleet, parts } }: { figure: Figure }) {
  const xOf = (value: number) => 6 + (GAUGE_WIDTH - 22) * Math.min(1, Math.max(0, value / scale));
  const ruledOut = (limit: number | null, edge: number) =>
    limit !== null && (
      <>
        <path class="out" d={`M${xOf(limit)} 7H${edge}v10H${xOf(limit)}z`} />
        <path class="limit" d={`M${xOf(limit)} 4v16`} />
      </>
    );
  return floor === null && ceiling === null && !fleet ? null : (
    <svg class="gauge" viewBox={`0 0 ${GAUGE_WIDTH} 20`} aria-hidden="true">
      <path class="track" d={`M0 12H${GAUGE_WIDTH}`} />
      {ruledOut(floor, 0)}
      {ruledOut(ceiling, GAUGE_WIDTH)}
      {parts.map(({ part, value, grade, fleet: usual }) => (
        <g key={part}>
          {usual && <path class="usual" d={`M${xOf(usual.median)} 7l-4 -7h8z`} />}
          {value !== null && <circle class={toneOf(grade)} cx={xOf(value)} cy="12" r="3.5" />}
        </g>
      ))}
    </svg>
  );
}

function Measured({ figure }: { figure: Figure }) {
  const amiss = figure.parts.filter(isAmiss);
  const end = figure.aim === "higher" ? "lowest" : "highest";
  return (
    <>
      {figure.measured}
      {amiss.map(({ part, text, grade }) => (
        <small key={part} class={`note ${toneOf(grade)}`}>
          <b>{part}</b> {text}
        </small>
      ))}
      {amiss.length === 0 && <Note>{figure.worst && `${end}: ${figure.worst}`}</Note>}
    </>
  );
}

function Value({ of }: { of: PartFigure | undefined }) {
  return (
    <>
      {of?.text} {of && isAmiss(of) && <Badge is={of.grade} />}
    </>
  );
}

function EveryValue({ check }: { check: Check }) {
  const [isOpen, setOpen] = useState(false);
  const names = new Set(check.figures.flatMap(({ parts }) => parts.map(({ part }) => part)));
  const ofParts = [...names].map((name) => [
    `${name} `, // so that no name is taken for another heading
    ({ parts }: Figure) => <Value of={parts.find(({ part }) => part === name)} />,
  ]);
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>Every value</summary>
      {isOpen && (
        <Table<Figure>
          label={`Every value of ${check.name}`}
          rows={check.figures}
          empty=""
          columns={{
            Figure: (it) => it.name,
            Expected: (it) => it.expected,
            ...Object.fromEntries(ofParts),
          }}
        />
      )}
      {check.has_more_figures && <p class="faint">The rest is in the run's ocp.jsonl.</p>}
    </details>
  );
}

function KeyFigures({ check }: { check: Check }) {
  const none = <span class="faint">none</span>;
  const figures = check.figures.filter(({ is_key }) => is_key);
  return figures.length === 0 ? null : (
    <div class="run-figures">
      <Table
        label={`Figures of ${check.name}`}
        rows={figures}
        empty=""
        columns={{
          Figure: (it) => it.name,
          Measured: (it) => <Measured figure={it} />,
          "From 0": (it) => <Gauge figure={it} />,
          Limit: (it) => (
            <>
              {it.expected || none}
              <Note>{it.source}</Note>
            </>
          ),
          Fleet: (it) => it.fleet || none,
          Result: (it) => it.grade !== "unjudged" && <Badge is={it.grade} />,
        }}
      />
    </div>
  );
}

export function Figures({ view }: { view: View }) {
  const checks = view.checks.filter(({ figures }) => figures.length > 0);
  return (
    <Section title="Figures">
      {checks.length === 0 ? (
        <Empty>{view.run.verdict ? "Nothing was measured." : "Nothing is measured yet."}</Empty>
      ) : (
        checks.some(({ figures }) => figures.some(({ is_key }) => is_key)) && (
          <p class="faint">
            A dot is a part, the shaded side of a line is beyond its limit, and a triangle is the
            fleet. {view.fleet_note}
          </p>
        )
      )}
      {checks.map((check) => (
        <div key={check.name} class="run-group">
          <h3>{check.name}</h3>
          <KeyFigures check={check} />
          <EveryValue check={check} />
        </div>
      ))}
    </Section>
  );
}
