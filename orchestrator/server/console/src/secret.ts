// The token is in no cookie, so the browser never sends it unasked. It is kept by each tab, which
// hands it to new tabs of the same origin, and is gone with the last of them.
import { useCallback, useEffect, useMemo, useState } from "preact/hooks";

const KEY = "requal-token";
// When any tab last signed in or out. A tab that was away meanwhile learns of it from this.
const LAST_CHANGE_KEY = "requal-signed-ms";

type Kept = { secret: string; atMs: number };
type Message = { asks: true } | Kept;

const lastChangeMs = () => Number(localStorage.getItem(LAST_CHANGE_KEY));

function kept(): Kept {
  const found: Kept | null = JSON.parse(sessionStorage.getItem(KEY) ?? "null");
  if (found && found.atMs >= lastChangeMs()) {
    return found;
  }
  sessionStorage.removeItem(KEY);
  return { secret: "", atMs: lastChangeMs() };
}

/** The secret is empty while nobody is signed in. Setting it holds for every tab. */
export function useSecret(): [string, (secret: string) => void] {
  const [secret, setSecret] = useState(() => kept().secret);
  const tabs = useMemo(() => new BroadcastChannel(KEY), []);
  const keep = useCallback((given: Kept) => {
    sessionStorage.setItem(KEY, JSON.stringify(given));
    setSecret(given.secret);
  }, []);

  useEffect(() => {
    tabs.onmessage = ({ data }: MessageEvent<Message>) => {
      const own = kept();
      if ("asks" in data) {
        own.secret && tabs.postMessage(own);
      } else if (data.atMs >= own.atMs) {
        keep(data);
      }
    };
    const catchUp = () => {
      setSecret(kept().secret);
      kept().secret || tabs.postMessage({ asks: true });
    };
    catchUp();
    addEventListener("pageshow", catchUp);
    return () => removeEventListener("pageshow", catchUp);
  }, [tabs, keep]);

  const share = useCallback(
    (given: string) => {
      const change = { secret: given, atMs: Math.max(Date.now(), lastChangeMs() + 1) };
      localStorage.setItem(LAST_CHANGE_KEY, String(change.atMs));
      keep(change);
      tabs.postMessage(change);
    },
    [tabs, keep],
  );
  return [secret, share];
}
