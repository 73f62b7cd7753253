import type { ObjectRef } from "../api/object.js";
import type { Watch } from "./watch.js";

/** Asks for another look at a set time, unless a change brings one sooner. */
export interface Again {
  readonly againAt: Date;
  /** Work is under way, as when polling a server, so `certloom local --once` waits for it. */
  readonly busy?: boolean;
}

/** Nothing: done until something changes. */
export type Outcome = Again | undefined;

/** A controller: what it watches, and one function. */
export interface ControllerSpec {
  /** As `--controllers`, the log and the metrics know it. */
  readonly name: string;
  /** Every cache that `reconcile` reads must be among these, or it may be read half loaded. */
  readonly watches: readonly Watch[];
  /**
   * Brings one object, which may be gone, to what it should be. What it throws is retried with backoff.
   * `signal` aborts when the term ends. Keep what is remembered between reconciles in `perTerm`.
   */
  reconcile(ref: ObjectRef, signal: AbortSignal): Promise<Outcome> | Promise<void>;
  /** How many objects it works on at once. 16 unless given. */
  readonly concurrency?: number;
  /** It runs on replicas that don't hold the Lease too, where it cannot write. */
  readonly everyReplica?: boolean;
  /** Whether an object is close to its expiry, and so goes ahead of ordinary work. It must not throw. */
  isExpiring?(ref: ObjectRef): boolean;
  /** A reconcile may rightly take many minutes, as when it waits for a CA. It is then not taken for stuck. */
  readonly longRunning?: boolean;
}
