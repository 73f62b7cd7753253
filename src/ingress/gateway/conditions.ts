import { type Condition, transition } from "../../api/condition.js";

/** Why something is not as it was asked for, with a reason that the Gateway API defines where it has one. */
export interface Fault {
  readonly reason: string;
  readonly message: string;
}

/** Every type of condition that we write. Those of other types belong to somebody else. */
const OUR_TYPES = [
  "Accepted",
  "Programmed",
  "ResolvedRefs",
  "Conflicted",
  "OverlappingTLSConfig",
  "PartiallyInvalid",
  "InsecureFrontendValidationMode",
];

/** A condition that is `True` unless there are faults. It has the first one's reason, and every message. */
export function unless(type: string, faults: readonly (Fault | undefined)[], message = ""): Condition {
  const found = faults.filter((fault) => fault !== undefined);
  if (!found[0]) return { type, status: "True", reason: type, message };
  return { type, status: "False", reason: found[0].reason, message: joinedMessages(found) };
}

/** The messages of faults as one, within the length that the CRDs allow. */
export function joinedMessages(faults: readonly Pick<Fault, "message">[]): string {
  return [...new Set(faults.map(({ message }) => message))].join("; ").slice(0, 4096);
}

/**
 * The conditions to store: `wanted` with generation and transition times, then other controllers' from
 * `current`.
 */
export function stamped(
  current: readonly Condition[] = [],
  wanted: readonly Condition[],
  { generation, now }: { readonly generation: number | undefined; readonly now: Date },
): Condition[] {
  const holder = { status: { conditions: current } };
  return [
    ...wanted.map((condition) =>
      transition(holder, { ...condition, observedGeneration: generation ?? 0 }, now),
    ),
    ...current.filter(({ type }) => !OUR_TYPES.includes(type)),
  ];
}
