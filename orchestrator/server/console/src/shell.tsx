// What surrounds every page: the bar, the state of the connection, and word of what was done.
import type { AnyComponent, ComponentChildren } from "preact";
import { useEffect, useErrorBoundary, useMemo, useRef, useState } from "preact/hooks";
import { Route, Router, useLocation } from "preact-iso/router";
import type { Client } from "./api/client";
import { Pulse } from "./api/pulse";
import { Empty, Notice } from "./components/loaded";
import { Page } from "./components/page";
import { PAGES, SECTIONS } from "./routes";
import { SessionContext, type Token } from "./session";
import { applyTheme, savedTheme, THEMES } from "./theme";

const ANNOUNCEMENT_MS = 6000;

function Bar({ token, signOut }: { token: Token; signOut: () => void }) {
  const { path } = useLocation();
  return (
    <header class="bar">
      <span class="brand">
        <img src="/assets/icon.svg" alt="" width="22" height="22" /> requal
      </span>
      <nav aria-label="Sections">
        {SECTIONS.map(({ name, path: href, has }) => (
          <a key={name} href={href} aria-current={has.test(path) ? "page" : undefined}>
            {name}
          </a>
        ))}
      </nav>
      <span class="who">
        {token.name} · {token.role}
        {token.cluster && ` of ${token.cluster}`}
      </span>
      <select aria-label="Theme" onChange={(event) => applyTheme(event.currentTarget.value)}>
        {THEMES.map((theme) => (
          <option key={theme} value={theme} selected={theme === savedTheme()}>
            {theme} theme
          </option>
        ))}
      </select>
      <button type="button" onClick={signOut}>
        Sign out
      </button>
    </header>
  );
}

function NoSuchPage() {
  return (
    <Page title="No such page">
      <Empty>
        Nothing is at this address. Go to the <a href="/">fleet</a>.
      </Empty>
    </Page>
  );
}

// A page that cannot be drawn must not go on showing what it drew before.
function Guarded({ children }: { children: ComponentChildren }) {
  const [error] = useErrorBoundary(reportError);
  return error ? (
    <Notice tone="bad">This page cannot be shown: {String(error)}</Notice>
  ) : (
    // biome-ignore lint/complexity/noUselessFragments: a component returns an element
    <>{children}</>
  );
}

export function Shell(props: { token: Token; client: Client; signOut: () => void }) {
  const { token, client } = props;
  const { path } = useLocation();
  const main = useRef<HTMLElement>(null);
  const [cutOffAt, setCutOffAt] = useState<Date>();
  const [announcement, setAnnouncement] = useState({ words: "" });
  const session = useMemo(() => {
    const onContact = (has: boolean) => setCutOffAt((at) => (has ? undefined : (at ?? new Date())));
    const announce = (words: string) => setAnnouncement({ words });
    return { token, client, pulse: new Pulse(client, onContact), announce };
  }, [token, client]);

  useEffect(() => {
    const stop = new AbortController();
    session.pulse.follow(stop.signal);
    return () => stop.abort();
  }, [session]);
  useEffect(() => {
    const timer = announcement.words && setTimeout(() => session.announce(""), ANNOUNCEMENT_MS);
    return () => clearTimeout(timer);
  }, [announcement, session]);
  const shownPath = useRef(path);
  useEffect(() => {
    if (shownPath.current !== path) {
      shownPath.current = path;
      main.current?.focus({ preventScroll: true });
      scrollTo(0, 0);
    }
  }, [path]);

  return (
    <SessionContext.Provider value={session}>
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        Skip to the page
      </button>
      <Bar token={token} signOut={props.signOut} />
      <main ref={main} tabIndex={-1}>
        {cutOffAt && (
          <div class="cut-off">
            <Notice tone="bad">
              <b>Cut off from the server</b> since {cutOffAt.toLocaleTimeString("en-GB")}. What you
              see may be out of date. Trying again…
            </Notice>
          </div>
        )}
        <Guarded key={path}>
          <Router>
            {[
              ...PAGES.map((it) => (
                <Route key={it.path} path={it.path} component={it.page as AnyComponent} />
              )),
              <Route key="" default component={NoSuchPage} />,
            ]}
          </Router>
        </Guarded>
      </main>
      <div role="status" class="announcement">
        {announcement.words && <p>{announcement.words}</p>}
      </div>
    </SessionContext.Provider>
  );
}
