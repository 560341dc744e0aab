// What has happened to a host.
import { useState } from "preact/hooks";
import { useLive } from "../../api/live";
import type { Answer } from "../../api/types";
import { Badge, Sign, type Tone, toneOf } from "../../components/badge";
import { RepairLink, RunLink, TicketLink, Time } from "../../components/links";
import { Empty, Loaded } from "../../components/loaded";
import { Section } from "../../components/page";
import { Table } from "../../components/table";
import { duration } from "../../format";

type Moment = Answer<"/v1/hosts/{host}/timeline">["moments"][number];

const ROWS_A_PAGE = 15;

/** The places are kept here and not in the URL, since the page has two lists. */
function usePaging() {
  const [places, setPlaces] = useState<string[]>([]);
  const buttons = (next: string) =>
    (next || places.length > 0) && (
      <p class="actions">
        <button
          type="button"
          disabled={places.length === 0}
          onClick={() => setPlaces(places.slice(0, -1))}
        >
          Newer
        </button>
        <button
          type="button"
          disabled={!next || next === places.at(-1)}
          onClick={() => setPlaces([...places, next])}
        >
          Older
        </button>
      </p>
    );
  return { page: { after: places.at(-1) ?? "", limit: ROWS_A_PAGE }, buttons };
}

function toneOfMoment({ what }: Moment): Tone {
  if (/^alert (raised|changed|unmapped)|^ticket (re)?opened|^hold placed/.test(what)) {
    return "warn";
  }
  return what === "run started" ? "busy" : toneOf(what.split(" ").at(-1) ?? "");
}

function Entry({ moment }: { moment: Moment }) {
  return (
    <li>
      <Sign tone={toneOfMoment(moment)} />
      <div>
        <span class="list">
          <b>{moment.what}</b>
          {moment.node && <span>node {moment.node}</span>}
          <RepairLink to={moment.repair} />
          <TicketLink to={moment.ticket} />
          <RunLink to={moment.run} />
        </span>
        <p>
          {moment.text.replace(
            moment.run ? `run ${moment.run}: ` : `ticket ${moment.ticket}: `,
            "",
          )}
        </p>
        <small>
          <Time at={moment.at_ms} /> · {moment.actor}
        </small>
      </div>
    </li>
  );
}

export function Timeline({ host }: { host: string }) {
  const { page, buttons } = usePaging();
  const live = useLive("/v1/hosts/{host}/timeline", { host, ...page }, { keepsOld: true });
  return (
    <Section title="Timeline">
      <Loaded from={live}>
        {({ moments, next }) => (
          <>
            {moments.length === 0 ? (
              <Empty>{page.after ? "Nothing is older." : "Nothing has happened yet."}</Empty>
            ) : (
              <ol class="timeline">
                {moments.map((it) => (
                  <Entry key={`${it.at_ms} ${it.what} ${it.text}`} moment={it} />
                ))}
              </ol>
            )}
            {buttons(next)}
          </>
        )}
      </Loaded>
    </Section>
  );
}

export function Runs({ host }: { host: string }) {
  const { page, buttons } = usePaging();
  const live = useLive("/v1/hosts/{host}/runs", { host, ...page }, { keepsOld: true });
  return (
    <Section title="Runs">
      <Loaded from={live}>
        {({ runs, next }) => (
          <>
            <Table
              label="Runs"
              rows={runs}
              keyOf={(it) => it.id}
              empty={page.after ? "None is older." : "It has had no run."}
              columns={{
                Run: (it) => <RunLink to={it.id} />,
                Plan: (it) => it.plan,
                Verdict: (it) =>
                  it.verdict ? (
                    <Badge is={it.verdict} />
                  ) : (
                    <Badge is={it.step} tone={it.step === "held" ? "bad" : "busy"} />
                  ),
                Began: (it) => <Time at={it.started_ms} />,
                "Took #": (it) => it.ended_ms > 0 && duration((it.ended_ms - it.started_ms) / 1000),
              }}
            />
            {buttons(next)}
          </>
        )}
      </Loaded>
    </Section>
  );
}
