import type { ObjectRef } from "../../api/object.js";
import type { VerdictJson } from "../health/judge.js";

/** `waiting` may pass by itself. `unknown` could not be seen, and counts as no fault. */
export type LinkState = "ok" | "waiting" | "broken" | "unknown";

/** One object in the life of a certificate, and those that it depends on or feeds. */
export interface Link {
  readonly kind: string;
  readonly namespace?: string;
  readonly name: string;
  readonly state: LinkState;
  /** A few words, for its line in the tree. */
  readonly summary: string;
  readonly cause?: string;
  /** What to do about the cause. */
  readonly next?: string;
  /** Of a Certificate. */
  readonly verdict?: VerdictJson;
  readonly children: readonly Link[];
}

/** How a link stands. */
export type LinkStatus = Pick<Link, "state" | "summary" | "cause" | "next">;

/** Makes a link. Children that are absent are left out. */
export function link(
  kind: string,
  { namespace, name }: ObjectRef,
  status: LinkStatus,
  children: readonly (Link | undefined)[] = [],
): Link {
  return { kind, namespace, name, ...status, children: children.flatMap((child) => child ?? []) };
}

/** Nothing is amiss. */
export function ok(summary: string): LinkStatus {
  return { state: "ok", summary };
}

/** It will not mend by itself. */
export function broken(summary: string, cause: string, next: string): LinkStatus {
  return { state: "broken", summary, cause, next };
}

/** Work is under way. */
export function waiting(summary: string, cause: string, next: string): LinkStatus {
  return { state: "waiting", summary, cause, next };
}

/** Nothing can be said for or against it. */
export function unknown(summary: string): LinkStatus {
  return { state: "unknown", summary };
}

/** For an object that the user has no right to get. */
export const NOT_VISIBLE = unknown("you may not read it");

/** For an object without a status. */
export const UNATTENDED = waiting(
  "no status",
  "No controller has looked at it yet",
  "If this lasts, check that Certloom is running.",
);

/** A link and all below it, children first. */
function inOrder(each: Link): Link[] {
  return [...each.children.flatMap(inOrder), each];
}

/**
 * The link to look at: the first that is broken, else the first that waits. Children come in the order
 * of issuance and before their parent, whose trouble follows from theirs.
 */
export function firstFault(links: readonly Link[]): Link | undefined {
  const all = links.flatMap(inOrder);
  // An issuer that is Ready signs whatever stands in the way of its rotation.
  const asides = all.flatMap(({ state, children }) =>
    state === "ok" ? children.filter(({ kind }) => kind === "Rotation") : [],
  );
  const faults = all.filter(({ state }) => state === "broken");
  const isAside = (each: Link): boolean =>
    asides.includes(each) || each.verdict?.findings[0]?.reason === "RotationBlocked";
  return faults.find((each) => !isAside(each)) ?? faults[0] ?? all.find(({ state }) => state === "waiting");
}
