// Unsaved edits. They are kept as changes, so they apply to whatever policy is in effect.
import { useState } from "preact/hooks";
import type { Answer, Body } from "../api/types";
import { useSession } from "../session";

export type Checklist = Answer<"/v1/clusters/{cluster}/policy/checklist">;
export type Fault = Checklist["faults"][number];
export type Settings = Checklist["in_effect"]["policy"];
export type Edit = Body<"/v1/clusters/{cluster}/policy/preview", "post">;

export const MINUTE_MS = 60_000;

export interface Draft {
  automatic?: Record<string, boolean>;
  mode?: Settings["mode"];
  neverInterrupts?: boolean;
  /** As typed. */
  waitMinutes?: string;
  checkpointMinutes?: string;
}

/** It lasts as long as the tab, so a look at another page loses nothing. */
export function useDraft(cluster: string): [Draft, (draft: Draft) => void] {
  const key = `policy-draft ${cluster} ${useSession().token.name}`;
  const [draft, setDraft] = useState<Draft>(() => JSON.parse(sessionStorage.getItem(key) ?? "{}"));
  const keep = (next: Draft) => {
    setDraft(next);
    sessionStorage.setItem(key, JSON.stringify(next));
  };
  return [draft, keep];
}

function differing<T>(wanted: T | undefined, present: T): T | undefined {
  return wanted === present ? undefined : wanted;
}

// What is no number is sent as -1, for the server to refuse with the range that it takes.
function toMs(minutes: string | undefined): number | undefined {
  const ms = Math.round(Number.parseFloat(minutes ?? "") * MINUTE_MS);
  return minutes === undefined ? undefined : Number.isSafeInteger(ms) ? ms : -1;
}

/** Just what differs from the policy in effect. */
export function editOf(draft: Draft, { in_effect: { policy }, faults }: Checklist) {
  const flipped = faults.filter((it) => draft.automatic?.[it.name] === !it.is_automatic);
  const settings = {
    mode: differing(draft.mode, policy.mode),
    never_interrupts: differing(draft.neverInterrupts, policy.never_interrupts),
    wait_ms: differing(toMs(draft.waitMinutes), policy.wait_ms),
    checkpoint_ms: differing(toMs(draft.checkpointMinutes), policy.checkpoint_ms),
  };
  const automatic = Object.fromEntries(flipped.map((it) => [it.name, !it.is_automatic]));
  const edit: Edit = { automatic, ...settings };
  const changedSettings = Object.values(settings).filter((it) => it !== undefined);
  return { edit, automatic, changes: flipped.length + changedSettings.length };
}

/** Without what was ticked and unticked again, which would later undo a colleague's change. */
export function withoutUndone(draft: Draft, checklist: Checklist): Draft {
  const { edit, automatic } = editOf(draft, checklist);
  return {
    ...draft,
    automatic,
    mode: edit.mode ?? undefined,
    neverInterrupts: edit.never_interrupts ?? undefined,
  };
}

/** The same for the numbers, once their field is left: until then, "30." must stay as typed. */
export function withoutRetyped(draft: Draft, checklist: Checklist): Draft {
  const { edit } = editOf(draft, checklist);
  return {
    ...draft,
    waitMinutes: edit.wait_ms === undefined ? undefined : draft.waitMinutes,
    checkpointMinutes: edit.checkpoint_ms === undefined ? undefined : draft.checkpointMinutes,
  };
}
