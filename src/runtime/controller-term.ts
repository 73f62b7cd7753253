import { keyOf, type ObjectRef, refOf } from "../api/object.js";
import { failedWith } from "../store/store-error.js";
import { type Backoff, backoffDelay } from "../time/backoff.js";
import { type Clock, later, MINUTE } from "../time/clock.js";
import { sharedAbortController } from "./abort.js";
import type { ControllerSpec, Outcome } from "./controller-spec.js";
import type { Logger } from "./log.js";
import type { SyncMetrics } from "./metrics.js";
import { WorkQueue } from "./work-queue.js";

/** What every term of one controller works with. */
export interface ControllerDependencies {
  readonly spec: ControllerSpec;
  readonly clock: Clock;
  readonly log: Logger;
  readonly metrics: SyncMetrics;
}

const RETRY: Backoff = { first: 50, longest: 2 * MINUTE };

/** Up to this many failures in a row are assumed to be harmless conflicts. More are reported. */
const PASSING_FAILURES = 5;

/**
 * One controller during one term. It owns its queue, its timers and its counts of failures, and knows
 * no other term. So however late its last reconcile ends, it cannot harm the next one.
 */
export class ControllerTerm {
  readonly queue: WorkQueue;

  readonly #dependencies: ControllerDependencies;
  readonly #ending = sharedAbortController();
  readonly #failures = new Map<string, number>();
  readonly #busy = new Set<string>();
  readonly #unfinished: Map<string, Promise<void>>;
  readonly #followers: (() => void)[];
  #begun = 0;

  /** Starts work. `unfinished` has the reconciles that earlier terms left running: their objects wait for them. */
  constructor(dependencies: ControllerDependencies, unfinished: ReadonlyMap<string, Promise<void>>) {
    const { spec, clock } = dependencies;
    this.#dependencies = dependencies;
    this.#unfinished = new Map(unfinished);
    for (const [key, work] of unfinished) void work.then(() => this.#takeOver(key));

    this.queue = new WorkQueue(
      clock,
      spec.concurrency ?? 16,
      (key) => this.#work(key),
      (key) => spec.isExpiring?.(refOf(key)) ?? false,
    );
    this.#followers = spec.watches.map((watch) => watch.follow((ref, urgent) => this.wake(ref, urgent)));
  }

  /** Whether it has nothing to do before a change or a distant timer. */
  get settled(): boolean {
    return this.queue.depth + this.#busy.size + this.#unfinished.size === 0;
  }

  /** The reconciles that are running, by key, those left by earlier terms included. */
  get running(): Map<string, Promise<void>> {
    return new Map([...this.queue.active, ...this.#unfinished]);
  }

  /** How many reconciles it has begun. */
  get begun(): number {
    return this.#begun;
  }

  wake(ref: ObjectRef, urgent = false): void {
    this.queue.add(keyOf(ref), urgent);
  }

  /** Takes no more work from this moment, and resolves when the reconciles in hand have ended. */
  end(): Promise<void> {
    this.#ending.abort();
    for (const stopFollowing of this.#followers.splice(0)) stopFollowing();
    return this.queue.stop();
  }

  #takeOver(key: string): void {
    this.#unfinished.delete(key);
    this.queue.add(key);
  }

  async #work(key: string): Promise<void> {
    this.#begun += 1;
    if (this.#unfinished.has(key)) return;

    const outcome = await this.#reconcile(key);
    if (outcome?.busy) this.#busy.add(key);
    else this.#busy.delete(key);
    this.queue.schedule(key, outcome?.againAt);
  }

  async #reconcile(key: string): Promise<Outcome> {
    const { spec, metrics } = this.#dependencies;
    const { signal } = this.#ending;
    metrics.calls.inc({ controller: spec.name });
    try {
      const outcome = (await spec.reconcile(refOf(key), signal)) as Outcome;
      this.#failures.delete(key);
      return outcome;
    } catch (error) {
      return signal.aborted ? undefined : this.#retry(key, error);
    }
  }

  #retry(key: string, error: unknown): Outcome {
    const { spec, clock, log, metrics } = this.#dependencies;
    const failures = (this.#failures.get(key) ?? 0) + 1;
    const passing = failures <= PASSING_FAILURES;

    if (passing && failedWith(error, "Conflict", "AlreadyExists", "NotFound")) {
      log.debug({ object: key, err: error }, "the object changed meanwhile; trying again");
    } else {
      metrics.errors.inc({ controller: spec.name });
      log.error({ object: key, err: error }, "reconcile failed; trying again");
    }

    this.#failures.set(key, failures);
    return { againAt: later(clock.now(), backoffDelay(RETRY, failures)), busy: passing };
  }
}
