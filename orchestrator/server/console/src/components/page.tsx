import type { ComponentChildren } from "preact";
import { useEffect, useId } from "preact/hooks";

interface Props {
  title: string;
  /** Beside the title, such as a state. */
  mark?: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · requal`;
  }, [title]);
}

export function Page({ title, mark, actions, children }: Props) {
  useTitle(title);
  return (
    <>
      <div class="heading">
        <h1>{title}</h1>
        {mark}
        <div class="actions">{actions}</div>
      </div>
      {children}
    </>
  );
}

export function Section({ title, mark, actions, children }: Props) {
  const id = useId();
  return (
    <section class="card" aria-labelledby={id}>
      <div class="heading">
        <h2 id={id}>{title}</h2>
        {mark}
        <div class="actions">{actions}</div>
      </div>
      {children}
    </section>
  );
}

/** Named values. One that is empty is left out. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }) {
  const given = Object.entries(of).filter(([, value]) => value || value === 0);
  return (
    <dl class="facts">
      {given.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
