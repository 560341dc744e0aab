// What people can do to repairs and breakers.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Action } from "../components/action";
import { Choice, Field, Tick } from "../components/fields";
import { Notice } from "../components/loaded";
import { useHasRole } from "../session";
import { type Cluster, LOSES, needsApproval, type Remedy, type Repair } from "./types";

const CHOICES: Remedy[] = ["reboot", "reprovision", "migrate", "remove"];

function RemedyField({ first, lost = LOSES[first] }: { first: Remedy; lost?: string }) {
  const [chosen, setChosen] = useState(first);
  return (
    <>
      <label class="field">
        Action
        <select
          name="action"
          value={chosen}
          onChange={(event) => setChosen(event.currentTarget.value as Remedy)}
        >
          {(CHOICES.includes(first) ? CHOICES : [first, ...CHOICES]).map((it) => (
            <option key={it}>{it}</option>
          ))}
        </select>
      </label>
      <div aria-live="polite">
        <Notice tone={chosen === "withdraw" ? "idle" : "warn"}>
          It loses {chosen === first ? lost : LOSES[chosen]}.
          {chosen === "migrate" &&
            first !== "migrate" &&
            " With no recent critical alert on its host, it becomes reprovision."}
        </Notice>
      </div>
    </>
  );
}

// An answer is to the repair as it was when the dialog opened, whatever updates come.
function AsShown(props: { repair: Repair; children: (shown: Repair) => ComponentChildren }) {
  const { repair, children } = props;
  const [shown] = useState(repair);
  return (
    <>
      <input type="hidden" name="expected_action" value={shown.action} />
      <p>For {shown.summary}.</p>
      {children(shown)}
      <Field name="reason" label="Reason" hint="optional, for the audit log" maxLength={1000} />
      {repair.action !== shown.action && (
        <Notice tone="bad">
          This repair has changed to {repair.action}, for {repair.summary}. Go back and look at it
          again.
        </Notice>
      )}
    </>
  );
}

function Approve({ repair }: { repair: Repair }) {
  const isAwaited = needsApproval(repair);
  return (
    <Action
      label={isAwaited ? "Approve" : "Change"}
      title={`${isAwaited ? "Approve" : "Change and approve"} repair ${repair.id} of ${repair.node}`}
      needs="approver"
      look={isAwaited ? "primary" : undefined}
      run={async (client, filled) => {
        const approved = await client.post(
          "/v1/repairs/{id}/approve",
          { id: repair.id },
          {
            action: filled("action") as Remedy,
            expected_action: filled("expected_action") as Remedy,
            skip_wait: filled("skip_wait") !== "",
            reason: filled("reason"),
          },
        );
        return `Repair ${repair.id} is approved: ${approved.action} ${repair.node}.`;
      }}
    >
      <AsShown repair={repair}>
        {(shown) => (
          <>
            <RemedyField first={shown.action} lost={shown.data_lost} />
            <Tick name="skip_wait" label="Skip the wait for running jobs to end" />
          </>
        )}
      </AsShown>
    </Action>
  );
}

function End({ repair, how }: { repair: Repair; how: "reject" | "cancel" }) {
  const label = how === "reject" ? "Reject" : "Cancel repair";
  return (
    <Action
      label={label}
      title={`${how === "reject" ? "Reject" : "Cancel"} repair ${repair.id} of ${repair.node}`}
      needs={how === "reject" ? "approver" : "operator"}
      look="danger"
      run={async (client, filled) => {
        const body = {
          expected_action: filled("expected_action") as Remedy,
          reason: filled("reason"),
        };
        const { phase } = await client.post(`/v1/repairs/{id}/${how}`, { id: repair.id }, body);
        return `Repair ${repair.id} is ${phase}.`;
      }}
    >
      <AsShown repair={repair}>
        {(shown) => (
          <p>
            There will be no {shown.action}. If the repair cordoned the node, it takes jobs again.
            Its present alerts open no other repair while they stand.
          </p>
        )}
      </AsShown>
    </Action>
  );
}

export function RepairActions({ repair }: { repair: Repair }) {
  const [isOperator, isApprover] = [useHasRole("operator"), useHasRole("approver")];
  const rejects = needsApproval(repair) && (isApprover || !isOperator);
  return repair.ended_ms || repair.acted_ms ? null : (
    <>
      <Approve repair={repair} />
      <End repair={repair} how={rejects ? "reject" : "cancel"} />
    </>
  );
}

// A dialog is one request, so sending it again after a lost answer opens no second repair.
function RequestId() {
  const [id] = useState(() => crypto.getRandomValues(new Uint32Array(2)).join("-"));
  return <input type="hidden" name="request_id" value={`console-${id}`} />;
}

export function OpenRepair({ clusters }: { clusters: Cluster[] }) {
  return (
    <Action
      label="Open a repair"
      title="Open a repair by hand"
      needs="operator"
      run={async (client, filled) => {
        const repair = await client.post(
          "/v1/clusters/{cluster}/repairs",
          { cluster: filled("cluster") },
          {
            node: filled("node"),
            action: filled("action") as Remedy,
            request_id: filled("request_id"),
            evidence: filled("evidence"),
          },
        );
        return `Repair ${repair.id} is open: ${repair.action} ${repair.node}.`;
      }}
    >
      <RequestId />
      <div class="fields">
        <Choice name="cluster" label="Cluster" options={clusters.map((it) => [it.name, it.name])} />
        <Field name="node" label="Node" required maxLength={253} />
      </div>
      <RemedyField first="reboot" />
      <Field name="evidence" label="Evidence" hint="what you saw" required maxLength={1000} />
      <p class="faint">It then waits for approval, and passes the same guards as any other.</p>
    </Action>
  );
}

export function ResetBreaker({ cluster }: { cluster: Cluster }) {
  return (
    <Action
      label="Reset the breaker"
      title={`Reset the breaker of ${cluster.name}`}
      needs="approver"
      look="danger"
      run={async (client) => {
        await client.post("/v1/clusters/{cluster}/breaker/reset", { cluster: cluster.name });
        return `The breaker of ${cluster.name} is closed.`;
      }}
    >
      <p>It opened because {cluster.breaker.reason}.</p>
      <Notice tone="warn">
        Repairs that the policy consents to then go ahead, and nodes with a critical alert may be
        cordoned. Mend or rule out a shared cause first.
      </Notice>
    </Action>
  );
}
