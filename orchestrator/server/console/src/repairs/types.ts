import type { Answer } from "../api/types";

export type Repair = Answer<"/v1/repairs/{id}">;
export type Remedy = Repair["action"];
export type Alert = Repair["evidence"][number];
export type Cluster = Answer<"/v1/clusters">["clusters"][number];

const BY_THE_DRAIN = "running jobs, their emptyDir data on Kubernetes, and";
const DISKS_TOO = `${BY_THE_DRAIN} all on the node's root and scratch disks and on the drives of a host that it leaves`;

/** For an action that is only being weighed. A repair says for itself what it loses. */
export const LOSES: Record<Remedy, string> = {
  none: "nothing",
  withdraw: "nothing",
  reboot: `${BY_THE_DRAIN} memory; its disks are kept`,
  reprovision: DISKS_TOO,
  migrate: DISKS_TOO,
  remove: DISKS_TOO,
};

export function needsApproval(repair: Repair): boolean {
  return !repair.is_approved_by_person && ["consent", "breaker"].includes(repair.held_by);
}
