import { timestamp } from "../time/clock.js";
import type { KubeObject } from "./object.js";

/** One entry of `status.conditions`. */
export interface Condition {
  type: string;
  status: "True" | "False" | "Unknown";
  reason?: string;
  message?: string;
  observedGeneration?: number;
  lastTransitionTime?: string;
}

/** Any object that may have conditions. */
export interface WithConditions {
  readonly status?: { readonly conditions?: readonly Condition[] };
}

/** The condition of one type. */
export function conditionOf(object: WithConditions | undefined, type: string): Condition | undefined {
  return object?.status?.conditions?.find((condition) => condition.type === type);
}

/** Whether the condition of one type is there and `True`. */
export function isTrue(object: WithConditions | undefined, type: string): boolean {
  return conditionOf(object, type)?.status === "True";
}

/** `next` with its transition time: the existing time if the status is unchanged, otherwise `now`. */
export function transition(object: WithConditions | undefined, next: Condition, now: Date): Condition {
  const current = conditionOf(object, next.type);
  const since = current?.status === next.status ? current.lastTransitionTime : undefined;
  return { ...next, lastTransitionTime: since ?? timestamp(now) };
}

/** `conditions` with `next` in the place of its type, or at the end. */
export function withCondition(conditions: readonly Condition[] = [], next: Condition): Condition[] {
  const index = conditions.findIndex(({ type }) => type === next.type);
  return index < 0 ? [...conditions, next] : conditions.with(index, next);
}

/**
 * The status patch that sets one condition. It replaces the whole list, so it requires this resource version.
 */
export function conditionPatch(
  object: KubeObject & WithConditions,
  next: Condition,
  now: Date,
): { metadata: { resourceVersion?: string }; status: { conditions: Condition[] } } {
  return {
    metadata: { resourceVersion: object.metadata.resourceVersion },
    status: { conditions: withCondition(object.status?.conditions, transition(object, next, now)) },
  };
}

/** Whether `object` already has a condition that says the same. */
export function alreadySays(object: WithConditions, condition: Condition): boolean {
  const current = conditionOf(object, condition.type);
  return (
    current?.status === condition.status &&
    current.reason === condition.reason &&
    (current.message ?? "") === (condition.message ?? "") &&
    current.observedGeneration === condition.observedGeneration
  );
}
