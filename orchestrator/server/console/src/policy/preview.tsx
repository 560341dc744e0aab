// What the present and the proposed policy would have done in the cluster's past.
import { useEffect, useState } from "preact/hooks";
import { toApiError } from "../api/client";
import type { Live } from "../api/live";
import type { Answer } from "../api/types";
import { Time } from "../components/links";
import { Empty, Notice } from "../components/loaded";
import { Table } from "../components/table";
import { count, counted, duration, sentence } from "../format";
import { useSession } from "../session";
import { nameOf } from "./checklist";
import type { Edit } from "./draft";

export type Preview = Answer<"/v1/clusters/{cluster}/policy/preview", "post">;
type Comparison = Preview["comparison"];
type Replayed = NonNullable<Comparison["present"]>;

const TICKING_PAUSE_MS = 250;
const RETRY_MS = 3000;
const REFRESH_MS = 60_000;
const MOST_FAULTS_NAMED = 8;

const FIGURES: [string, Exclude<keyof Replayed, "actions">][] = [
  ["Repairs", "repairs"],
  ["Repairs with no person", "automatic"],
  ["Approvals", "approvals"],
  ["Jobs interrupted", "jobs_interrupted"],
  ["Breaker openings", "breaker_openings"],
  ["Most nodes out at once", "most_out"],
  ["Node-hours cordoned", "node_hours_out"],
  ["Node-hours faulty, taking jobs", "node_hours_exposed"],
];

/** A replay is dear, so this asks when the edit or the policy changes and once a minute, and not at each event. */
export function usePreview(cluster: string, edit: Edit, revision: string) {
  const { client } = useSession();
  const key = JSON.stringify([cluster, edit, revision]);
  const [state, setState] = useState<Live<Preview> & { key?: string }>({});
  useEffect(() => {
    let isWanted = true;
    const ask = async () => {
      const answer: Live<Preview> = await client
        .post("/v1/clusters/{cluster}/policy/preview", { cluster }, edit)
        .then(
          (data) => ({ data }),
          (error) => ({ error: toApiError(error) }),
        );
      if (isWanted) {
        setState({ key, ...answer });
        timer = setTimeout(
          ask,
          answer.error && answer.error.status !== 400 ? RETRY_MS : REFRESH_MS,
        );
      }
    };
    let timer = setTimeout(ask, TICKING_PAUSE_MS);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [key, client]);
  return { ...state, isCurrent: state.key === key };
}

export function Cautions({ of }: { of: Preview }) {
  return (
    <>
      {[...of.warnings, ...of.notices].map((text) => (
        <Notice key={text} tone="warn">
          {sentence(text)}
        </Notice>
      ))}
    </>
  );
}

export function HandOvers({ of }: { of: Comparison }) {
  return (
    <>
      {[true, false].map((becomesAutomatic) => {
        const faults = of.hand_overs.filter((it) => it.becomes_automatic === becomesAutomatic);
        const named = faults
          .slice(0, MOST_FAULTS_NAMED)
          .map((it) => nameOf(it.fault) + (it.times ? ` (came ${counted(it.times, "time")})` : ""));
        const unnamed = faults.length - named.length;
        return (
          faults.length > 0 && (
            <p key={becomesAutomatic}>
              <b>{becomesAutomatic ? "Goes ahead by itself" : "Waits for a person"} from now on:</b>{" "}
              {named.join(", ")}
              {unnamed > 0 && ` and ${count(unnamed)} more`}.
            </p>
          )
        );
      })}
    </>
  );
}

function Figures({ present, proposed }: { present: Replayed; proposed?: Replayed }) {
  type Row = (typeof FIGURES)[number];
  const shown = (number: number, [, key]: Row) =>
    key.startsWith("node_hours")
      ? number.toLocaleString("en-US", { minimumFractionDigits: 1, maximumFractionDigits: 1 })
      : count(number);
  const change = (by: number, row: Row) =>
    Math.abs(by) < 0.05 ? "" : <b>{(by > 0 ? "+" : "−") + shown(Math.abs(by), row)}</b>;
  return (
    <Table
      label="What each policy would have done"
      rows={FIGURES}
      empty=""
      columns={{
        "Would have had": ([name]) => name,
        "Present #": (row) => shown(present[row[1]], row),
        ...(proposed && {
          "Proposed #": (row: Row) => shown(proposed[row[1]], row),
          "Change #": (row: Row) => change(proposed[row[1]] - present[row[1]], row),
        }),
      }}
    />
  );
}

export function Replay({ of, isChanged }: { of: Preview; isChanged: boolean }) {
  const { present, proposed, since_ms, is_cut_short, assumptions } = of.comparison;
  if (!present || !proposed) {
    return (
      <Notice tone="warn">
        The history took too long to replay here. Use <code>requal replay</code>.
      </Notice>
    );
  }
  if (present.faults === 0) {
    return <Empty>This cluster has no {is_cut_short && "recent "}fault to replay.</Empty>;
  }
  const time = (ms: number) => duration(ms / 1000);
  return (
    <>
      <p>
        A replay of {counted(present.faults, "fault")} since <Time at={since_ms} />
        {present.unmapped > 0 && `, of which no repair mends ${count(present.unmapped)}`}.
        {is_cut_short && " Older history is left out."}
      </p>
      <Figures present={present} proposed={isChanged ? proposed : undefined} />
      <p>
        <small>
          It assumes that a person approves or resets the breaker after{" "}
          {time(assumptions.answer_ms)}, that a cordoned node is idle after{" "}
          {time(assumptions.job_ms)}, that an action takes {time(assumptions.action_ms)} and works,
          and that spares never run out. Requests by people and detectors are not replayed.
        </small>
      </p>
    </>
  );
}
