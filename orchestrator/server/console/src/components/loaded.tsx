// What a page says in place of data: loading, empty, refused or cut off.
import type { ComponentChildren } from "preact";
import type { ApiError } from "../api/client";
import type { Live } from "../api/live";
import { sentence } from "../format";
import { Sign, type Tone } from "./badge";

export function Notice({ tone, children }: { tone: Tone; children: ComponentChildren }) {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : undefined}>
      <Sign tone={tone} />
      <div>{children}</div>
    </div>
  );
}

export function Empty({ children }: { children: ComponentChildren }) {
  return <p class="empty">{children}</p>;
}

const HEADLINES: Record<number, string> = { 0: "Cut off.", 404: "Not found." };

export function Trouble({ error }: { error: ApiError }) {
  return (
    <Notice tone="bad">
      <b>{HEADLINES[error.status] ?? (error.status < 500 ? "Refused." : "The server failed.")}</b>{" "}
      {sentence(error.message)}
    </Notice>
  );
}

interface Props<T> {
  from: Live<T>;
  children: (data: T) => ComponentChildren;
}

export function Loaded<T>({ from: { data, error }, children }: Props<T>) {
  if (data === undefined) {
    return error ? (
      <Trouble error={error} />
    ) : (
      <p class="empty loading" role="status">
        Loading…
      </p>
    );
  }
  return (
    <>
      {error && <p class="stale">Out of date: {error.message}.</p>}
      {children(data)}
    </>
  );
}
