// The drawing, and the facts and trend of the part that is chosen in it.
import { useRef } from "preact/hooks";
import { useLive } from "../../api/live";
import type { Answer } from "../../api/types";
import { Badge } from "../../components/badge";
import { Chart, type Line } from "../../components/chart";
import { TicketLink } from "../../components/links";
import { Empty, Loaded } from "../../components/loaded";
import { Facts, Section } from "../../components/page";
import { counted, words } from "../../format";
import { useQuery } from "../../query";
import { CONDITION_TONES, Drawing, labelOf, type Part } from "./drawing";

type Figure = Answer<"/v1/trends/{name}">["parts"][number]["figures"][number];

const DAY_S = 86_400;

const keyOf = (part: Part) => `${part.name} ${part.serial}`.trim();

function size(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

function linesOf({ points, limit, fleet, usual }: Figure): Line[] {
  const measured = points.map(({ at_ms, value }): [number, number] => [at_ms / 1000, value]);
  const times = [...new Set([measured[0]?.[0] ?? 0, measured.at(-1)?.[0] ?? 0])];
  // A line needs two ends, even beside a single run.
  const span = times.length > 1 ? times : times.flatMap((at) => [at - DAY_S, at + DAY_S]);
  const levels = Object.entries({ limit, fleet, usual }).flatMap(([name, level]): Line[] =>
    level === null ? [] : [{ name, isReference: true, points: span.map((at) => [at, level]) }],
  );
  return [{ name: "measured", points: measured }, ...levels];
}

function FigureChart({ figure, hasTwin }: { figure: Figure; hasTwin: boolean }) {
  const { check, unit, load, points, days_to_limit: days } = figure;
  const last = points.at(-1)?.value.toLocaleString("en-US", { maximumSignificantDigits: 4 });
  return (
    <div>
      <Chart
        title={`${check}: ${words(figure.figure)}`}
        unit={unit}
        lines={linesOf(figure)}
        across="date"
        height={180}
      />
      <small>
        {counted(points.length, "run")}
        {hasTwin && ` under the load ${load}`}, the last at {last} {unit}.
        {days !== null && (
          <b> At this drift it meets its limit in {counted(Math.round(days), "day")}.</b>
        )}
      </small>
    </div>
  );
}

function Trend({ host, part }: { host: string; part: Part }) {
  const live = useLive("/v1/trends/{name}", { name: host });
  return (
    <Loaded from={live}>
      {({ parts }) => {
        const figures = parts.find((it) => it.name === part.trend)?.figures ?? [];
        const nameOf = (it: Figure) => `${it.check} ${it.figure}`;
        return (
          <div class="charts">
            {figures.map((figure) => (
              <FigureChart
                key={`${part.trend} ${nameOf(figure)} ${figure.load}`}
                figure={figure}
                hasTwin={figures.some((it) => it !== figure && nameOf(it) === nameOf(figure))}
              />
            ))}
          </div>
        );
      }}
    </Loaded>
  );
}

function Chosen({ host, part }: { host: string; part: Part }) {
  const link = [
    part.link_speed_gts && `${part.link_speed_gts} GT/s`,
    part.link_width && `${part.link_width} lanes`,
  ];
  return (
    <div class="chosen-part">
      <h3 aria-live="polite">
        <small>{labelOf(part)}</small> {part.name}
      </h3>
      <Facts
        of={{
          Model: part.model,
          Serial: part.serial,
          UUID: part.uuid,
          Position: [part.slot, part.position].filter(Boolean).join(", "),
          Firmware: part.firmware,
          "PCIe link": link.filter(Boolean).join(", "),
          Capacity: part.capacity_bytes ? size(part.capacity_bytes) : "",
        }}
      />
      {part.trend ? (
        <Trend host={host} part={part} />
      ) : (
        <p class="faint">It has no trend, as no run has measured its speed.</p>
      )}
    </div>
  );
}

function Remarks({ parts }: { parts: Part[] }) {
  return (
    <ul class="remarks">
      {parts.flatMap((part) =>
        part.remarks.map(({ condition, text, ticket }, place) => (
          <li key={`${keyOf(part)} ${place}`}>
            <Badge is={condition} tone={CONDITION_TONES[condition]} /> <b>{part.name}:</b> {text}{" "}
            <TicketLink to={ticket} />
          </li>
        )),
      )}
    </ul>
  );
}

export function Parts({ host }: { host: string }) {
  const query = useQuery();
  const live = useLive("/v1/hosts/{host}/parts", { host });
  const details = useRef<HTMLDivElement>(null);
  const choose = (part: Part) => {
    query.set({ part: keyOf(part) });
    details.current?.scrollIntoView({ block: "nearest" });
  };
  const draw = (parts: Part[]) => {
    const troubled = ["bad", "warn"].flatMap((tone) =>
      parts.filter((it) => CONDITION_TONES[it.condition] === tone),
    );
    const chosen =
      parts.find((it) => keyOf(it) === query.get("part")) ??
      troubled[0] ??
      parts.find((it) => it.trend) ??
      parts[0];
    return chosen ? (
      <>
        {troubled.length > 0 && <Remarks parts={troubled} />}
        <Drawing parts={parts} chosen={chosen} onChoose={choose} />
        <div ref={details}>
          <Chosen host={host} part={chosen} />
        </div>
      </>
    ) : (
      <Empty>
        Its parts are not known yet. A run surveys them, and so does <code>requal host adopt</code>.
      </Empty>
    );
  };
  return (
    <Section
      title="Parts"
      mark={live.data?.parts.length ? <small>Choose one for its facts and trend.</small> : null}
    >
      <Loaded from={live}>{({ parts }) => draw(parts)}</Loaded>
    </Section>
  );
}
