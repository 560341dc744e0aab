// A run's heat maps and charts. A section with nothing to draw is left out.
import { Chart } from "../components/chart";
import { Section } from "../components/page";
import type { View } from "./run_parts";

type HeatMap = View["pair_maps"][number];
type RunChart = View["over_time"][number];

const SHADES = {
  usual: "under 3%",
  a_little_behind: "3 to 10%",
  behind: "10 to 25%",
  far_behind: "more, or beyond its limit",
};

function Heat({ map }: { map: HeatMap }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
    <div class="scrolls" tabIndex={0}>
      <table>
        <caption>{map.title}</caption>
        <thead>
          <tr>
            {[map.corner, ...map.columns].map((name) => (
              <th key={name} scope="col">
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {map.rows.map(({ name, cells }) => (
            <tr key={name}>
              <th scope="row">{name}</th>
              {cells.map(({ text, shade }, place) => (
                <td key={map.columns[place]} class={`shade-${shade}`}>
                  {text}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function HeatMaps({ title, maps }: { title: string; maps: HeatMap[] }) {
  return maps.length === 0 ? null : (
    <Section title={title}>
      <div class="heat-maps">
        {maps.map((map) => (
          <Heat key={map.title} map={map} />
        ))}
      </div>
      <p class="list shades">
        <small>Worse than the median by:</small>
        {Object.entries(SHADES).map(([shade, meaning]) => (
          <span key={shade} class={`shade-${shade}`}>
            {meaning}
          </span>
        ))}
      </p>
    </Section>
  );
}

function linesOf({ places, lines }: RunChart) {
  return lines.map(({ name, values }) => ({
    name,
    points: places.flatMap((place, index): [number, number][] => {
      const value = values[index];
      return typeof value === "number" ? [[place, value]] : [];
    }),
  }));
}

export function BySize({ charts }: { charts: RunChart[] }) {
  return charts.length === 0 ? null : (
    <Section title="Bandwidth by message size">
      <div class="columns">
        {charts.map((chart, place) => (
          <Chart
            key={`${place} ${chart.attempt}`}
            title={chart.attempt}
            unit={chart.unit}
            lines={linesOf(chart)}
            across="bytes"
            height={220}
          />
        ))}
      </div>
    </Section>
  );
}

export function OverTime({ charts }: { charts: RunChart[] }) {
  const attempts = [...new Set(charts.map(({ attempt }) => attempt))];
  return charts.length === 0 ? null : (
    <Section title="Over time">
      {attempts.map((attempt) => (
        <div key={attempt} class="run-group">
          <h3>{attempt}</h3>
          <div class="charts">
            {charts
              .filter((chart) => chart.attempt === attempt)
              .map((chart, place) => (
                <Chart
                  key={`${place} ${chart.title}`}
                  title={chart.title}
                  unit={chart.unit}
                  lines={linesOf(chart)}
                  across="seconds"
                />
              ))}
          </div>
        </div>
      ))}
    </Section>
  );
}
