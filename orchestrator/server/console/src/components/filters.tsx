// Controls whose values live in the URL.
import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { useQuery } from "../query";

const TYPING_PAUSE_MS = 120;

export function Filters({ children }: { children: ComponentChildren }) {
  return <div class="filters">{children}</div>;
}

export function TextFilter(props: { name: string; label: string; hint?: string }) {
  const query = useQuery();
  const [typed, setTyped] = useState<string>();
  const latest = useRef(query);
  latest.current = query;
  useEffect(() => {
    if (typed === undefined) {
      return;
    }
    const timer = setTimeout(() => {
      latest.current.set({ [props.name]: typed });
      setTyped(undefined);
    }, TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed, props.name]);
  return (
    <label>
      {props.label}
      <input
        type="search"
        placeholder={props.hint}
        maxLength={200}
        value={typed ?? query.get(props.name)}
        onInput={(event) => setTyped(event.currentTarget.value)}
      />
    </label>
  );
}

/** `options` gives each value's words. The value "" is the default. */
export function ChoiceFilter(props: { name: string; label: string; options: [string, string][] }) {
  const query = useQuery();
  return (
    <label>
      {props.label}
      <select
        value={query.get(props.name)}
        onChange={(event) => query.set({ [props.name]: event.currentTarget.value })}
      >
        {props.options.map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}
