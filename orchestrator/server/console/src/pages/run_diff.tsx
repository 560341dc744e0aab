import { useLive } from "../api/live";
import type { Answer } from "../api/types";
import { Badge, type Tone } from "../components/badge";
import { ChoiceFilter } from "../components/filters";
import { HostLink, RunLink, Time } from "../components/links";
import { Empty, Loaded, Notice } from "../components/loaded";
import { Facts, Page, Section } from "../components/page";
import { Table } from "../components/table";
import { count } from "../format";
import { useQuery } from "../query";
import { diffPath, Findings, Note, type Summary } from "./run_parts";

type Diff = Answer<"/v1/runs/{id}/diff/{other}">;
type Change = Diff["figures"][number];

const TONES: Record<Change["movement"], Tone> = {
  worse: "bad",
  better: "good",
  changed: "warn",
  same: "idle",
};

function Side({ title, run }: { title: string; run: Summary }) {
  return (
    <Section title={title} mark={<Badge is={run.verdict ?? "running"} />}>
      <Facts
        of={{
          Run: <RunLink to={run.id} />,
          Host: <HostLink to={run.host} />,
          Plan: run.plan,
          Started: <Time at={run.started_ms} />,
          Hardware: run.emulated && "emulated",
        }}
      />
    </Section>
  );
}

function PartChanges({ diff }: { diff: Diff }) {
  const nothing = <span class="faint">nothing</span>;
  return (
    <Section title="Parts">
      <Table
        label="Parts that changed"
        rows={diff.parts}
        empty="No part is known to have changed."
        columns={{
          Change: (it) => <Badge is={it.change} />,
          Part: (it) => (
            <>
              <b>{it.part}</b>
              <Note>{it.position}</Note>
            </>
          ),
          Before: (it) => it.before || nothing,
          After: (it) => it.after || nothing,
        }}
      />
    </Section>
  );
}

function FindingChanges({ diff }: { diff: Diff }) {
  const groups = Object.entries({
    New: diff.findings_new,
    "In both": diff.findings_kept,
    "Not checked again": diff.findings_not_rechecked,
    Gone: diff.findings_gone,
  }).filter(([, findings]) => findings.length > 0);
  return (
    <Section title="Findings">
      {groups.length === 0 && <Empty>Neither run has a finding.</Empty>}
      {groups.map(([name, findings]) => (
        <div key={name} class="run-group">
          <h3>{name}</h3>
          <Findings label={name} of={findings} />
        </div>
      ))}
    </Section>
  );
}

function Value({ of }: { of: Change["before"] }) {
  if (!of) {
    return <span class="faint">not measured</span>;
  }
  return (
    <>
      {of.text} {of.grade !== "met" && of.grade !== "unjudged" && <Badge is={of.grade} />}
    </>
  );
}

function FigureChanges({ figures }: { figures: Change[] }) {
  const moved = figures.filter((it) => it.movement !== "same" && it.before && it.after);
  const showsAll = useQuery().get("figures") === "all";
  const options: [string, string][] = [
    ["", `those that moved (${count(moved.length)})`],
    ["all", `all (${count(figures.length)})`],
  ];
  return (
    <Section
      title="Figures"
      actions={<ChoiceFilter name="figures" label="Show " options={options} />}
    >
      <Table
        label="Figures"
        rows={showsAll ? figures : moved}
        empty={
          figures.length > 0
            ? "No figure of both runs moved by 3% or more."
            : "The runs have no figure in common."
        }
        columns={{
          Check: (it) => (
            <>
              {it.check}
              <Note>{it.is_alike ? "" : "under another load"}</Note>
            </>
          ),
          Part: (it) => it.part,
          Figure: (it) => it.figure,
          Before: (it) => <Value of={it.before} />,
          After: (it) => <Value of={it.after} />,
          "Change #": ({ percent }) =>
            percent !== null && `${percent > 0 ? "+" : ""}${percent.toFixed(1)}%`,
          Result: (it) => <Badge is={it.movement} tone={TONES[it.movement]} />,
        }}
      />
    </Section>
  );
}

export function RunDiff({ id, other }: { id: string; other: string }) {
  const live = useLive("/v1/runs/{id}/diff/{other}", { id, other });
  return (
    <Page title="Two runs compared" actions={<a href={diffPath(other, id)}>The other way round</a>}>
      <Loaded from={live}>
        {(diff) => (
          <>
            <div class="columns">
              <Side title="Before" run={diff.before} />
              <Side title="After" run={diff.after} />
            </div>
            {diff.warnings.length > 0 && (
              <Notice tone="warn">
                <b>Compare with care.</b>
                <ul class="run-list">
                  {diff.warnings.map((warning) => (
                    <li key={warning}>{warning}</li>
                  ))}
                </ul>
              </Notice>
            )}
            <PartChanges diff={diff} />
            <FindingChanges diff={diff} />
            <FigureChanges figures={diff.figures} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
