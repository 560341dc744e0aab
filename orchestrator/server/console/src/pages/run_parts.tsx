// What the page of a run and that of a comparison both show.
import { useLocation } from "preact-iso/router";
import { useLive } from "../api/live";
import type { Answer } from "../api/types";
import { Badge } from "../components/badge";
import { Table } from "../components/table";
import { localTime } from "../format";

export type Progress = Answer<"/v1/runs/{id}/view">;
export type View = Progress["view"];
export type Summary = View["run"];
export type Finding = View["findings"][number];

const MOST_RUNS_OFFERED = 50;

export function Note({ children }: { children: string }) {
  return children ? <small class="note">{children}</small> : null;
}

export function diffPath(before: string, after: string): string {
  return `/runs/${encodeURIComponent(before)}/diff/${encodeURIComponent(after)}`;
}

function whereIs({ serial, position, slot }: Finding): string {
  return [serial && `serial ${serial}`, position, slot].filter(Boolean).join(", ");
}

export function Findings(props: { label: string; of: Finding[]; empty?: string }) {
  return (
    <div class="run-findings">
      <Table
        label={props.label}
        rows={props.of}
        empty={props.empty}
        columns={{
          Result: (it) => <Badge is={it.verdict === "pass" ? "marginal" : it.verdict} />,
          Part: (it) => (
            <>
              <b>{it.part}</b>
              <Note>{whereIs(it)}</Note>
            </>
          ),
          Check: (it) => it.check,
          Finding: (it) => (
            <>
              {it.summary}
              <Note>{it.measured && `Measured ${it.measured}; expected ${it.expected}`}</Note>
            </>
          ),
        }}
      />
    </div>
  );
}

/** Offers the host's other runs that have ended. The earlier of the two is the one before. */
export function CompareWith({ run }: { run: Summary }) {
  const { route } = useLocation();
  const { data } = useLive("/v1/hosts/{host}/runs", { host: run.host, limit: MOST_RUNS_OFFERED });
  const others = data?.runs.filter(({ id, verdict }) => id !== run.id && verdict) ?? [];
  const compare = (event: SubmitEvent) => {
    event.preventDefault();
    const id = new FormData(event.currentTarget as HTMLFormElement).get("other");
    const other = others.find((each) => each.id === id);
    if (other) {
      const isEarlier = other.started_ms < run.started_ms;
      route(isEarlier ? diffPath(other.id, run.id) : diffPath(run.id, other.id));
    }
  };
  return others.length === 0 ? null : (
    <form class="actions" onSubmit={compare}>
      <select name="other" aria-label="Run to compare with">
        {others.map(({ id, started_ms, plan, verdict }) => (
          <option key={id} value={id}>
            {`${localTime(new Date(started_ms)).slice(0, 16)}, ${plan.slice(0, 24)}: ${verdict}`}
          </option>
        ))}
      </select>
      <button type="submit">Compare</button>
    </form>
  );
}
