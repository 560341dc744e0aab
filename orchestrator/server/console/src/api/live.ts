import { useEffect, useState } from "preact/hooks";
import { useSession } from "../session";
import { type ApiError, toApiError } from "./client";
import type { Answer, Arguments, Path } from "./types";

// Not every change is an event: a command on the server's machine writes straight to the store.
const USUAL_PERIOD_MS = 10_000;

export interface Live<T> {
  /** Kept while the server is out of reach. Undefined until it has come, or once it is refused. */
  data?: T;
  error?: ApiError;
}

interface Options {
  /** How often to ask with no event. */
  periodMs?: number;
  /** Shows the old answer until that to new arguments comes, as while a search is typed. */
  keepsOld?: boolean;
}

/** Asks now, after each event or action, and by the clock, with one request under way at a time. */
export function useLive<P extends Path<"get">>(
  path: P,
  given: Arguments<P>,
  { periodMs = USUAL_PERIOD_MS, keepsOld = false }: Options = {},
): Live<Answer<P>> {
  const { client, pulse } = useSession();
  const key = JSON.stringify([path, given]);
  const [state, setState] = useState<Live<Answer<P>> & { key: string }>({ key });

  // The key stands for the path and the arguments.
  useEffect(() => {
    let phase: "idle" | "asking" | "stale" | "over" = "idle";
    const settle = (next: (old: typeof state) => typeof state) => {
      if (phase === "over") {
        return;
      }
      const asksAgain = phase === "stale";
      phase = "idle";
      setState(next);
      if (asksAgain) {
        ask();
      }
    };
    const fail = (error: ApiError) => {
      const mayPass = error.status === 0 || error.status === 429 || error.status >= 500;
      settle((old) => ({ key, error, data: mayPass && old.key === key ? old.data : undefined }));
    };
    const ask = () => {
      if (phase !== "idle") {
        phase = "stale";
        return;
      }
      phase = "asking";
      client.get(path, given).then(
        (data) => settle(() => ({ key, data })),
        (error) => fail(toApiError(error)),
      );
    };
    ask();
    const stopListening = pulse.listen(ask);
    const timer = setInterval(() => document.hidden || phase !== "idle" || ask(), periodMs);
    return () => {
      phase = "over";
      stopListening();
      clearInterval(timer);
    };
  }, [key, periodMs, client, pulse]);

  return state.key === key || keepsOld ? state : {};
}
