import type { ObjectRef } from "../../api/object.js";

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
  readonly children: readonly Link[];
}

/** How a link stands. */
export type Finding = Pick<Link, "state" | "summary" | "cause" | "next">;

/** Makes a link. Children that are absent are left out. */
export function link(
  kind: string,
  { namespace, name }: ObjectRef,
  finding: Finding,
  children: readonly (Link | undefined)[] = [],
): Link {
  return { kind, namespace, name, ...finding, children: children.flatMap((child) => child ?? []) };
}

/** Nothing is amiss. */
export function ok(summary: string): Finding {
  return { state: "ok", summary };
}

/** It will not mend by itself. */
export function broken(summary: string, cause: string, next: string): Finding {
  return { state: "broken", summary, cause, next };
}

/** Work is under way. */
export function waiting(summary: string, cause: string, next: string): Finding {
  return { state: "waiting", summary, cause, next };
}

/** Nothing can be said for or against it. */
export function unknown(summary: string): Finding {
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

/**
 * The link to look at: the first that is broken, else the first that waits. Children come in the order
 * of issuance and before their parent, whose trouble follows from theirs.
 */
export function firstFault(links: readonly Link[]): Link | undefined {
  const inOrder = (each: Link): Link[] => [...each.children.flatMap(inOrder), each];
  const all = links.flatMap(inOrder);
  // An issuer that is Ready signs whatever stands in the way of its rotation.
  const asides = all.flatMap(({ state, children }) =>
    state === "ok" ? children.filter(({ kind }) => kind === "Rotation") : [],
  );
  const faults = all.filter(({ state }) => state === "broken");
  return (
    faults.find((each) => !asides.includes(each)) ?? faults[0] ?? all.find(({ state }) => state === "waiting")
  );
}
