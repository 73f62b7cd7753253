import { controllerOf, type KubeObject } from "../../api/object.js";

interface WithState {
  readonly status?: { readonly state?: string };
}

/** Whether an Order or a Challenge has ended badly. */
export function hasFailed({ status }: WithState): boolean {
  return status?.state === "invalid" || status?.state === "expired" || status?.state === "errored";
}

/** Whether an Order or a Challenge has ended, well or badly. */
export function hasEnded(object: WithState): boolean {
  return object.status?.state === "valid" || hasFailed(object);
}

/** Whether all that is left to do for a Challenge is to clean up. */
export function isOver(challenge: WithState & KubeObject): boolean {
  return hasEnded(challenge) || challenge.metadata.deletionTimestamp !== undefined;
}

/** For an index of objects by the uid of their controlling owner. */
export function ownerUids(object: KubeObject): string[] {
  const owner = controllerOf(object);
  return owner ? [owner.uid] : [];
}

/** For counting each namespace's open Orders or Challenges. */
export function namespaceIfOpen(object: WithState & KubeObject): string[] {
  return isOver(object) ? [] : [object.metadata.namespace ?? ""];
}

/** For a watch that wakes an object's controlling owner, if that is of one kind. */
export function ownerOfKind(kind: string): (object: KubeObject) => { name: string; namespace?: string }[] {
  return (object) => {
    const owner = controllerOf(object);
    return owner?.kind === kind ? [{ name: owner.name, namespace: object.metadata.namespace }] : [];
  };
}

/** Holds a Challenge until its record or route is gone. */
export const FINALIZER = "acme.cert-manager.io/finalizer";

/** Ours, and the one of cert-manager's older releases. */
export const FINALIZERS = [FINALIZER, "finalizer.acme.cert-manager.io"];

/** Whether a Challenge's record or route may still be there. */
export function isHeld({ metadata }: KubeObject): boolean {
  return metadata.finalizers?.some((finalizer) => FINALIZERS.includes(finalizer)) ?? false;
}

/** The reason of a Challenge with which nothing is wrong. */
export const UNDER_WAY = "The answer is in place; waiting for it to be validated";
