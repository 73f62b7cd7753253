import { keyOf, type ObjectRef, refOf } from "../api/object.js";
import { failedWith } from "../store/store-error.js";
import { type Backoff, backoffDelay } from "../time/backoff.js";
import { type Clock, later, MINUTE } from "../time/clock.js";
import { unlessAborted } from "./abort.js";
import type { Logger } from "./log.js";
import type { SyncMetrics } from "./metrics.js";
import type { Watch } from "./watch.js";
import { WorkQueue } from "./work-queue.js";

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
  /** Brings one object, which may be gone, to what it should be. What it throws is retried with backoff. */
  reconcile(ref: ObjectRef, signal: AbortSignal): Promise<Outcome> | Promise<void>;
  /** How many objects it works on at once. 16 unless given. */
  readonly concurrency?: number;
  /** It runs on replicas that don't hold the Lease too, where it cannot write. */
  readonly everyReplica?: boolean;
}

const RETRY: Backoff = { first: 50, longest: 2 * MINUTE };

/** Up to this many failures in a row are taken for a race, and after that for trouble. */
const PASSING_FAILURES = 5;

/** Runs one `ControllerSpec`. */
export class Controller {
  readonly spec: ControllerSpec;

  readonly #clock: Clock;
  readonly #log: Logger;
  readonly #metrics: SyncMetrics;
  readonly #failures = new Map<string, number>();
  readonly #busy = new Set<string>();
  #queue: WorkQueue | undefined;

  constructor(spec: ControllerSpec, clock: Clock, log: Logger, metrics: SyncMetrics) {
    this.spec = spec;
    this.#clock = clock;
    this.#log = log.child({ controller: spec.name });
    this.#metrics = metrics;
  }

  /** Whether it has nothing to do before a change or a distant timer. */
  get settled(): boolean {
    if (!this.#queue) return this.spec.watches.some((watch) => watch.blocked?.());
    return this.#queue.depth === 0 && this.#busy.size === 0;
  }

  /** How many objects are in line or being worked on. */
  get backlog(): number {
    return this.#queue?.depth ?? 0;
  }

  /** Asks for an object to be reconciled. Before the controller runs, its watches see to that. */
  wake(ref: ObjectRef, urgent = false): void {
    this.#queue?.add(keyOf(ref), urgent);
  }

  /** Resolves once all that it watches is known. */
  async loaded(): Promise<void> {
    await Promise.all(this.spec.watches.map((watch) => watch.loaded()));
  }

  /** Works until `signal` aborts, then waits for the reconciles in hand. */
  async run(signal: AbortSignal): Promise<void> {
    await unlessAborted(signal, this.loaded());
    if (signal.aborted) return;

    const queue: WorkQueue = new WorkQueue(this.#clock, this.spec.concurrency ?? 16, async (key) => {
      const outcome = await this.#reconcile(key, signal);
      if (outcome?.busy) this.#busy.add(key);
      else this.#busy.delete(key);
      queue.schedule(key, outcome?.againAt);
    });
    this.#queue = queue;
    const followers = this.spec.watches.map((watch) => watch.follow((ref, urgent) => this.wake(ref, urgent)));
    this.#log.debug("started");

    await unlessAborted(signal);
    for (const stopFollowing of followers) stopFollowing();
    await queue.stop();
    this.#queue = undefined;
    this.#failures.clear();
    this.#busy.clear();
  }

  async #reconcile(key: string, signal: AbortSignal): Promise<Outcome> {
    this.#metrics.calls.inc({ controller: this.spec.name });
    try {
      const outcome = (await this.spec.reconcile(refOf(key), signal)) as Outcome;
      this.#failures.delete(key);
      return outcome;
    } catch (error) {
      return signal.aborted ? undefined : this.#retry(key, error);
    }
  }

  #retry(key: string, error: unknown): Outcome {
    const failures = (this.#failures.get(key) ?? 0) + 1;
    const passing = failures <= PASSING_FAILURES;

    if (passing && failedWith(error, "Conflict", "AlreadyExists", "NotFound")) {
      this.#log.debug({ object: key, err: error }, "the object changed meanwhile; trying again");
    } else {
      this.#metrics.errors.inc({ controller: this.spec.name });
      this.#log.error({ object: key, err: error }, "reconcile failed; trying again");
    }

    this.#failures.set(key, failures);
    return { againAt: later(this.#clock.now(), backoffDelay(RETRY, failures)), busy: passing };
  }
}
