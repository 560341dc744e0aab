import { useEffect, useState } from "preact/hooks";
import { type ApiError, toApiError } from "../api/client";
import { useLive } from "../api/live";
import { Action } from "../components/action";
import { Badge } from "../components/badge";
import { HostLink, Time } from "../components/links";
import { Loaded, Notice, Trouble } from "../components/loaded";
import { Facts, Page, Section } from "../components/page";
import { Table } from "../components/table";
import { duration, sentence } from "../format";
import { useSession } from "../session";
import { Figures } from "./run_figures";
import { CompareWith, Findings, Note, type Progress, type View } from "./run_parts";
import { BySize, HeatMaps, OverTime } from "./run_pictures";

// A result is no event, so a run that goes on is asked for by the clock.
const RUNNING_PERIOD_MS = 1500;
const ENDED_PERIOD_MS = 60_000;

const STEPS: Record<Progress["step"], string> = {
  recording: "Surveying the host",
  booting: "Starting",
  checking: "Running checks",
  tearing_down: "Removing the test VM",
  held: "Held until its test VM is seen gone",
  judging: "Judging",
  finished: "Finished",
};

function Abort({ host, run }: { host: string; run: string }) {
  return (
    <Action
      label="Abort"
      title={`Abort the run on ${host}?`}
      needs="operator"
      look="danger"
      run={async (client) => {
        await client.post("/v1/hosts/{host}/abort", { host }, { run });
        return "The run was told to end.";
      }}
    >
      <p>The host goes back to the state that it had. A failure that is confirmed stands.</p>
    </Action>
  );
}

function Download({ id, onError }: { id: string; onError: (error?: ApiError) => void }) {
  const { client } = useSession();
  const download = () =>
    client.download("/v1/runs/{id}/report", { id }, `requal-${id}.html`).then(
      () => onError(),
      (error) => onError(toApiError(error)),
    );
  return (
    <button type="button" onClick={download}>
      Download report
    </button>
  );
}

function Underway({ progress: { step, left_s, view } }: { progress: Progress }) {
  const checks = view.checks.filter((check) => check.is_planned && check.state !== "skipped");
  const done = checks.filter(({ state }) => state !== "waiting" && state !== "running").length;
  return (
    <div class="run-progress">
      <p>
        <b role="status">{STEPS[step]}</b>
        <span class="faint">
          {` · ${done} of ${checks.length} checks done`}
          {left_s !== null && left_s >= 1 && ` · about ${duration(left_s)} left`}
        </span>
      </p>
      <progress aria-label="Checks done" max={checks.length} value={done} />
    </div>
  );
}

function Overview({ progress }: { progress: Progress }) {
  const { run } = progress.view;
  return (
    <Section title="Overview">
      {!progress.is_over && <Underway progress={progress} />}
      {progress.stuck_reason && <Notice tone="bad">{sentence(progress.stuck_reason)}</Notice>}
      {!progress.is_over && progress.abort_reason && (
        <Notice tone="warn">It is ending, because {progress.abort_reason}.</Notice>
      )}
      {run.emulated && (
        <Notice tone="warn">
          <b>Emulated hardware.</b> These figures say nothing about a real machine.
        </Notice>
      )}
      <Facts
        of={{
          Host: <HostLink to={run.host} />,
          Peer: run.peer && <HostLink to={run.peer} />,
          Plan: run.plan,
          Profile: run.profile || "none",
          Started: <Time at={run.started_ms} />,
          Took: run.verdict && duration((run.ended_ms - run.started_ms) / 1000),
          Where: run.in_vm ? "in a test VM" : "with no VM",
          Image: run.image,
        }}
      />
    </Section>
  );
}

function Checks({ view }: { view: View }) {
  const idle = view.checks.filter(({ state, verdict }) => state === "skipped" && !verdict);
  const shown = view.checks.filter((it) => !idle.includes(it) && (it.is_planned || it.verdict));
  return (
    <Section title="Checks">
      <ul class="run-checks">
        {shown.map(({ name, state, verdict, parts, parts_done, duration_s }) => (
          <li key={name}>
            <span>{name}</span>
            <Badge is={verdict ?? state} />
            <small>
              {parts.length > 0 && `${parts_done.length} of ${parts.length} parts`}
              {state === "done" && ` in ${duration(duration_s)}`}
            </small>
          </li>
        ))}
      </ul>
      {idle.length > 0 && (
        <p class="faint">With no part to run on: {idle.map(({ name }) => name).join(", ")}</p>
      )}
    </Section>
  );
}

function Parts({ view }: { view: View }) {
  return (
    <Section title="Parts">
      <Table
        label="Parts"
        rows={view.parts}
        empty="No survey of the host is in this run."
        columns={{
          Part: (it) => it.name,
          Model: (it) => it.model,
          Serial: (it) => (
            <>
              {it.serial}
              <Note>{it.uuid}</Note>
            </>
          ),
          Position: (it) => [it.position, it.slot].filter(Boolean).join(", "),
          Firmware: (it) => it.firmware,
        }}
      />
    </Section>
  );
}

function Results({ progress }: { progress: Progress }) {
  const { view } = progress;
  const findings = [...view.findings, ...view.marginal];
  return (
    <>
      <Overview progress={progress} />
      {findings.length > 0 && (
        <Section title={view.run.verdict ? "Findings" : "Findings so far"}>
          <Findings label="Findings" of={findings} />
        </Section>
      )}
      <Checks view={view} />
      {view.not_checked.length > 0 && (
        <Section title="Not checked">
          <ul class="run-list">
            {view.not_checked.map((item) => (
              <li key={item}>{item}</li>
            ))}
          </ul>
        </Section>
      )}
      <Figures view={view} />
      <HeatMaps title="Between GPUs" maps={view.pair_maps} />
      <HeatMaps title="Rails" maps={view.rail_maps} />
      <BySize charts={view.by_size} />
      <OverTime charts={view.over_time} />
      <Parts view={view} />
    </>
  );
}

export function Run({ id }: { id: string }) {
  const [endedId, setEndedId] = useState("");
  const [downloadError, setDownloadError] = useState<ApiError>();
  const periodMs = endedId === id ? ENDED_PERIOD_MS : RUNNING_PERIOD_MS;
  const live = useLive("/v1/runs/{id}/view", { id }, { periodMs });
  const run = live.data?.view.run;
  const isOver = live.data?.is_over;
  useEffect(() => setEndedId(isOver ? id : ""), [id, isOver]);
  return (
    <Page
      title={`Run ${id}`}
      mark={run && <Badge is={(isOver && run.verdict) || "running"} />}
      actions={
        run &&
        (isOver ? (
          <>
            <CompareWith run={run} />
            <Download id={id} onError={setDownloadError} />
          </>
        ) : (
          <Abort host={run.host} run={run.id} />
        ))
      }
    >
      {downloadError && <Trouble error={downloadError} />}
      <Loaded from={live}>{(progress) => <Results progress={progress} />}</Loaded>
    </Page>
  );
}
