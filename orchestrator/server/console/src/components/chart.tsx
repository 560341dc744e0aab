import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { THEME_EVENT } from "../theme";

export interface Line {
  name: string;
  /** [x, y], in order of x. */
  points: [number, number][];
  /** A limit or a fleet's figure, drawn apart from what was measured. */
  isReference?: boolean;
}

interface Props {
  title: string;
  unit: string;
  lines: Line[];
  /** Seconds since 1970, seconds since a start, or bytes on a logarithmic axis. */
  across: "date" | "seconds" | "bytes";
  height?: number;
}

const DASHES = [[], [7, 3], [2, 3], [9, 3, 2, 3], [4, 5], [14, 2], [6, 2, 1, 2, 1, 2], [1, 5]];
const COLOURS = 8;
const MOST_MARKED_POINTS = 40;

const figure = (value: number) => value.toLocaleString("en-US", { maximumSignificantDigits: 4 });

function bytes(value: number): string {
  const power = Math.min(4, Math.max(0, Math.floor(Math.log2(value) / 10)));
  return `${figure(value / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

const day = (seconds: number) => new Date(seconds * 1000).toLocaleDateString("sv");

const ACROSS = {
  date: { label: "time", show: undefined },
  seconds: { label: "after", show: (value: number) => `${figure(value)} s` },
  bytes: { label: "size", show: bytes },
};

function colour(host: HTMLElement, name: string): string {
  host.style.color = `var(--${name})`;
  const resolved = getComputedStyle(host).color;
  host.style.color = "";
  return resolved;
}

function optionsFor(host: HTMLElement, { lines, across, height = 170 }: Props): uPlot.Options {
  const rule = { stroke: colour(host, "rule"), width: 1 };
  const axis = { stroke: colour(host, "faint"), font: "11px system-ui", grid: rule, ticks: rule };
  const { label, show } = ACROSS[across];
  const shown = (how: (value: number) => string) => (value: number | null) =>
    value === null ? "" : how(value);
  return {
    width: host.clientWidth,
    height,
    cursor: { drag: { x: false }, y: false },
    scales: {
      x: { time: across === "date", ...(across === "bytes" && { distr: 3, log: 2 }) },
      y: { range: (_, least, most) => [Math.min(0, least ?? 0), most > 0 ? most * 1.08 : 1] },
    },
    axes: [
      { ...axis, space: 64, ...(show && { size: 28, values: (_, at) => at.map(shown(show)) }) },
      { ...axis, values: (_, at) => at.map(shown(figure)) },
    ],
    series: [
      { label, value: (_, at) => shown(show ?? day)(at) },
      ...lines.map(
        (line, place): uPlot.Series => ({
          label: line.name,
          stroke: colour(host, line.isReference ? "faint" : `line${place % COLOURS}`),
          dash: DASHES[place % DASHES.length]?.map((length) => length * devicePixelRatio),
          width: 1.5,
          spanGaps: true,
          points: { show: !line.isReference && line.points.length <= MOST_MARKED_POINTS, size: 4 },
          value: (_, at) => shown(figure)(at),
        }),
      ),
    ],
  };
}

// Gives a legend's marker its line's dashes.
function maskOf(dashes: number[]): string {
  let endPx = 0;
  const stops = dashes.map((lengthPx, place) => {
    endPx += lengthPx;
    return `${place % 2 === 0 ? "#000" : "#0000"} 0 ${endPx}px`;
  });
  return stops.length > 0 ? `repeating-linear-gradient(90deg, ${stops.join(", ")})` : "none";
}

function inWords({ title, unit, lines }: Props): string {
  const spans = lines.map(({ name, points }) => {
    const values = points.map(([, value]) => value).sort((one, other) => one - other);
    return `${name} from ${figure(values[0] ?? 0)} to ${figure(values.at(-1) ?? 0)} ${unit}`;
  });
  return `${title}: ${spans.join("; ")}`;
}

export function Chart(props: Props) {
  const host = useRef<HTMLDivElement>(null);
  const [theme, setTheme] = useState({});
  useEffect(() => {
    const stop = new AbortController();
    const repaint = () => setTheme({});
    addEventListener(THEME_EVENT, repaint, { signal: stop.signal });
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint, stop);
    return () => stop.abort();
  }, []);

  // A refresh that changed nothing draws nothing.
  useEffect(() => {
    const element = host.current;
    if (!element || props.lines.length === 0) {
      return;
    }
    const tables = props.lines.map(
      ({ points }): uPlot.AlignedData => [points.map(([x]) => x), points.map(([, y]) => y)],
    );
    const plot = new uPlot(optionsFor(element, props), uPlot.join(tables), element);
    plot.root.querySelectorAll<HTMLElement>(".u-marker").forEach((marker, place) => {
      marker.style.mask = maskOf(DASHES[(place + DASHES.length - 1) % DASHES.length] ?? []);
    });
    const sizes = new ResizeObserver(() =>
      plot.setSize({ width: element.clientWidth, height: plot.height }),
    );
    sizes.observe(element);
    return () => {
      sizes.disconnect();
      plot.destroy();
    };
  }, [JSON.stringify(props), theme]);

  return (
    <figure class="chart">
      <figcaption>
        {props.title} {props.unit && <small>{props.unit}</small>}
      </figcaption>
      <div ref={host} role="img" aria-label={inWords(props)} />
    </figure>
  );
}
