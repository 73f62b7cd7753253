import type { Challenge } from "../../api/acme/challenge.js";
import type { Backoff } from "../../time/backoff.js";

/** A time before which the CA should not be asked. */
export interface Hold {
  readonly until: Date;
  /** Follows "Waiting until TIME, " in the Challenge's status. */
  readonly why: string;
}

/** Proves control of a name in one way: by HTTP or by DNS. */
export interface ChallengeSolver {
  /** How often the self-check is repeated. */
  readonly checks: Backoff;
  /** How long a failing self-check counts as work under way, in milliseconds. */
  readonly patience: number;

  /** Reserves the place of the answer. If another Challenge has it, resolves to a sentence that says so. */
  reserve?(challenge: Challenge, signal: AbortSignal): Promise<string | undefined>;

  /** Puts the answer in place, or back in place. */
  present(challenge: Challenge, signal: AbortSignal): Promise<void>;

  /**
   * Looks for the answer as the CA will, and throws what it finds wrong.
   * Resolves to a hold if the answer is there but the CA should not be asked yet.
   */
  check(challenge: Challenge, signal: AbortSignal): Promise<Hold | undefined>;

  /** Takes away whatever `present` made, in this process or an earlier one. */
  cleanUp(challenge: Challenge, signal: AbortSignal): Promise<void>;
}
