// Why a repair was opened, and what holds it.
import { Badge } from "../components/badge";
import { HostLink, Time } from "../components/links";
import { count } from "../format";
import type { Alert, Repair } from "./types";

function AlertEvidence({ alert }: { alert: Alert }) {
  const others = alert.signals.slice(1).map((it) => it.name);
  return (
    <li>
      <span class="list">
        <Badge is={alert.severity} />
        <b>{alert.summary}</b>
        <span class="faint">
          since <Time at={alert.since_ms} />
          {alert.count > 1 && ` · seen ${count(alert.count)} times`}
          {alert.serial && ` · serial ${alert.serial}`}
          {others.length > 0 && ` · with ${[...new Set(others)].join(", ")}`}
        </span>
      </span>
      <div>{alert.description}</div>
      {alert.line && <pre>{alert.line}</pre>}
    </li>
  );
}

export function Evidence({ of }: { of: Repair }) {
  return (
    <ul class="evidence">
      {of.evidence.map((alert) => (
        <AlertEvidence key={alert.summary} alert={alert} />
      ))}
      {of.requests.map((it) => (
        <li key={`${it.requester} ${it.request_id}`}>
          <b>{it.requester}</b>
          {it.is_external && " (named only by a label)"} asked for {it.action}
          <pre>{it.evidence}</pre>
        </li>
      ))}
    </ul>
  );
}

export function heldBy(repair: Repair, rule = 0): string {
  const guard = rule ? `${repair.held_by} (rule ${rule})` : repair.held_by;
  return repair.held_by && `${guard}: ${repair.held_because}`;
}

export function NodeAndHost({ of }: { of: { cluster: string; node: string; host: string } }) {
  return (
    <span class="list">
      {of.node && (
        <span class="name">
          <span class="faint">{of.cluster} / </span>
          {of.node}
        </span>
      )}
      <HostLink to={of.host} />
    </span>
  );
}
