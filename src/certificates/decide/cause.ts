/** Why something is so: a reason for programs, and a sentence for someone on call. */
export interface Cause {
  readonly reason: string;
  readonly message: string;
}

/** A rule that gives a cause when it applies. */
export type Check<Facts> = (facts: Facts, now: Date) => Cause | undefined;

/** The cause that the first check to apply gives. */
export function firstCause<Facts>(
  checks: readonly Check<Facts>[],
  facts: Facts,
  now: Date,
): Cause | undefined {
  for (const check of checks) {
    const cause = check(facts, now);
    if (cause) return cause;
  }
  return undefined;
}
