import type { Challenge } from "../../api/acme/challenge.js";
import type { Backoff } from "../../time/backoff.js";

/** Proves control of a name in one way: by HTTP or by DNS. */
export interface ChallengeSolver {
  /** How often the self-check is repeated. */
  readonly checks: Backoff;
  /** How long a failing self-check counts as work under way, in milliseconds. */
  readonly patience: number;

  /** Puts the answer in place, or back in place. */
  present(challenge: Challenge, signal: AbortSignal): Promise<void>;

  /**
   * Looks for the answer as the CA will, and throws what it finds wrong.
   * Resolves to a time if the answer is there but the CA should not be asked before then.
   */
  check(challenge: Challenge, signal: AbortSignal): Promise<Date | undefined>;

  /** Takes away whatever `present` made, in this process or an earlier one. */
  cleanUp(challenge: Challenge, signal: AbortSignal): Promise<void>;
}
