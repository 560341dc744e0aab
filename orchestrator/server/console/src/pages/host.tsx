import { useEffect, useRef, useState } from "preact/hooks";
import { useLive } from "../api/live";
import type { Answer } from "../api/types";
import { Action } from "../components/action";
import { Badge } from "../components/badge";
import { Choice, Tick } from "../components/fields";
import { RepairLink, RunLink, TicketLink, Time } from "../components/links";
import { Loaded, Notice } from "../components/loaded";
import { Facts, Page, Section } from "../components/page";
import { sentence, words } from "../format";
import { useSession } from "../session";
import { OfTheSite } from "./fleet";
import { Parts } from "./host/parts";
import { Runs, Timeline } from "./host/past";

type Standing = Answer<"/v1/hosts/{host}">;

// No event tells of a run's start or of its steps.
const PERIOD_MS = 2000;

function whyNoRun(host: Standing): string | undefined {
  if (host.run || host.validation) {
    return "It is being validated already";
  }
  if (host.holds.length > 0) {
    return "It is held";
  }
  return host.state === "allocated" || host.state === "retired"
    ? `It is ${host.state}, and only a vacant host is validated`
    : undefined;
}

// What is aborted is the run that had the host when the dialog opened.
function RunAsShown({ host }: { host: Standing }) {
  const [{ run, peer_of }] = useState(host);
  return (
    <>
      <input type="hidden" name="run" value={run?.id} />
      {peer_of && (
        <Notice tone="warn">This host is only a peer. It ends the run of {peer_of}.</Notice>
      )}
    </>
  );
}

function Actions({ host }: { host: Standing }) {
  const others = host.plans.filter((plan) => plan !== host.required_plan);
  return (
    <>
      <Action
        label="Qualify"
        title={`Qualify ${host.name}`}
        needs="operator"
        look="primary"
        obstacle={whyNoRun(host)}
        run={async (client, filled) => {
          const body = { plan: filled("plan"), no_peer: filled("no_peer") !== "" };
          await client.post("/v1/hosts/{host}/qualify", { host: host.name }, body);
          return `${host.name} will be validated.`;
        }}
      >
        <p>
          A test VM takes the parts that the host's record permits, and may overwrite the permitted
          drives. A failure quarantines the host, with a ticket.
        </p>
        <Choice
          name="plan"
          label="Plan"
          options={[
            ["", `${host.required_plan}, which the pool requires`],
            ...others.map((plan): [string, string] => [plan, plan]),
          ]}
        />
        <Tick name="no_peer" label="Take no second host as a peer" />
      </Action>
      <Action
        label="Abort"
        title={`Abort the run on ${host.name}`}
        needs="operator"
        look="danger"
        obstacle={host.run ? undefined : "It has no run"}
        run={async (client, filled) => {
          await client.post("/v1/hosts/{host}/abort", { host: host.name }, { run: filled("run") });
          return "The run is being aborted.";
        }}
      >
        <RunAsShown host={host} />
        <p>
          The test VM is removed, and the host goes back to the state it had. A failure that is
          already confirmed stands.
        </p>
      </Action>
    </>
  );
}

function Notices({ host }: { host: Standing }) {
  const { run } = host;
  return (
    <>
      {run && (
        <Notice tone={run.step === "held" ? "bad" : "busy"}>
          Run <RunLink to={run.id} /> of the plan {run.plan} is <b>{words(run.step)}</b>.{" "}
          {host.peer_of && `This host is in it as the peer of ${host.peer_of}. `}
          {run.step === "held" ? (
            <>
              Once the cause is gone, <code>requal host recover</code> ends it.
            </>
          ) : (
            host.is_aborting && "It is being aborted."
          )}
        </Notice>
      )}
      {!run && host.validation > 0 && <Notice tone="busy">A validation waits for its turn.</Notice>}
      {host.holds.map((hold) => (
        <Notice key={hold.owner} tone="warn">
          <b>Held by {hold.owner}</b> since <Time at={hold.placed_ms} />: {hold.reason}
        </Notice>
      ))}
    </>
  );
}

function Summary({ host }: { host: Standing }) {
  const filtered = (name: "pool" | "rack") =>
    host[name] && <a href={`/?${new URLSearchParams({ [name]: host[name] })}`}>{host[name]}</a>;
  return (
    <div class="card">
      <Facts
        of={{
          Pool: filtered("pool"),
          Rack: filtered("rack"),
          Profile: host.profile + (host.emulated ? " (emulated)" : ""),
          Tenant: host.tenant,
          Nodes: host.nodes.join(", "),
          Open: (host.ticket || host.repairs.length > 0) && (
            <span class="list">
              <TicketLink to={host.ticket} />
              {host.repairs.map((id) => (
                <RepairLink key={id} to={id} />
              ))}
            </span>
          ),
          "Must pass again": host.must_pass.join(", "),
          "In this state since": host.since_ms > 0 && <Time at={host.since_ms} />,
          Why: host.reason && sentence(host.reason),
        }}
      />
    </div>
  );
}

function Alerts({ alerts }: { alerts: Standing["alerts"] }) {
  return (
    <Section title="Alerts">
      <ul class="remarks">
        {alerts.map(({ node, alert }) => (
          <li key={`${node} ${alert.summary}`}>
            <Badge is={alert.severity} /> <b>{alert.summary}</b>
            {node && ` in the node ${node}`}: {alert.description}
            {alert.line && <pre>{alert.line}</pre>}
          </li>
        ))}
      </ul>
    </Section>
  );
}

function Details({ host }: { host: Standing }) {
  const { pulse } = useSession();
  const stage = `${host.state} ${host.run?.id} ${host.run?.step}`;
  const shownStage = useRef(stage);
  useEffect(() => {
    if (shownStage.current !== stage) {
      shownStage.current = stage;
      pulse.beat();
    }
  }, [stage, pulse]);
  return (
    <>
      <Notices host={host} />
      <Summary host={host} />
      {host.alerts.length > 0 && <Alerts alerts={host.alerts} />}
      <Parts host={host.name} />
      <div class="columns">
        <Timeline host={host.name} />
        <Runs host={host.name} />
      </div>
    </>
  );
}

function OneHost({ name }: { name: string }) {
  const live = useLive("/v1/hosts/{host}", { host: name }, { periodMs: PERIOD_MS });
  const host = live.data;
  return (
    <Page
      title={host?.name ?? name}
      mark={host && <Badge is={host.state} />}
      actions={host && <Actions host={host} />}
    >
      <Loaded from={live}>{(it) => <Details host={it} />}</Loaded>
    </Page>
  );
}

export function Host({ name }: { name: string }) {
  return useSession().token.cluster ? (
    <OfTheSite title={name} />
  ) : (
    <OneHost key={name} name={name} />
  );
}
