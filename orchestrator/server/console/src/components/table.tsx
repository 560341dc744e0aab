import type { ComponentChildren } from "preact";
import { useQuery } from "../query";
import { Empty } from "./loaded";

interface Props<Row> {
  /** For screen readers. */
  label: string;
  rows: Row[];
  /** Keeps a row's dialog and focus with it as others come and go. By default, its place. */
  keyOf?: (row: Row) => string | number;
  /** By heading. One that ends in " #" holds numbers, and "Actions" holds buttons. */
  columns: Record<string, (row: Row) => ComponentChildren>;
  empty: ComponentChildren;
}

function classOf(heading: string): string | undefined {
  return heading.endsWith(" #") ? "number" : heading === "Actions" ? "row-actions" : undefined;
}

export function Table<Row>({ label, rows, keyOf, columns, empty }: Props<Row>) {
  if (rows.length === 0) {
    return <Empty>{empty}</Empty>;
  }
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
    <div class="scrolls" tabIndex={0}>
      <table aria-label={label}>
        <thead>
          <tr>
            {Object.keys(columns).map((heading) => (
              <th key={heading} scope="col" class={classOf(heading)}>
                {heading.replace(/ #$/, "")}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, place) => (
            <tr key={keyOf?.(row) ?? place}>
              {Object.entries(columns).map(([heading, cell]) => (
                <td key={heading} class={classOf(heading)}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** Keeps the API's `after` in the URL. */
export function Pager({ next }: { next: string }) {
  const query = useQuery();
  return next || query.get("after") ? (
    <p class="pager">
      {query.get("after") && <a href={query.hrefWith({})}>← First page</a>}
      {next && <a href={query.hrefWith({ after: next })}>Next page →</a>}
    </p>
  ) : null;
}
