import { Lease } from "../api/kubernetes/core.js";
import { keyOf, type ObjectRef } from "../api/object.js";
import type { Store } from "../store/store.js";
import { failedWith } from "../store/store-error.js";
import { type Clock, MINUTE, SECOND, sleep } from "../time/clock.js";
import { sharedAbortController, unlessAborted } from "./abort.js";
import { type Logger, messageOf } from "./log.js";

const POLL_PERIOD = 2 * SECOND;

/** A Lease that has not been seen to change goes by its holder's clock, which may be this far behind ours. */
const CLOCK_SKEW = MINUTE;

/** Another program that does our work, such as cert-manager. While it holds its Lease, we write nothing. */
export class Predecessor {
  readonly #log: Logger;
  #state: "unknown" | "active" | "gone" = "unknown";
  #version: string | undefined;
  #heldUntil = 0;
  #saidForbidden = false;
  /** Aborts when the state changes. */
  #changed = new AbortController();
  readonly #name: string;
  readonly #lease: Required<ObjectRef>;
  readonly #store: Pick<Store, "get">;
  readonly #clock: Clock;

  constructor(
    name: string,
    lease: Required<ObjectRef>,
    store: Pick<Store, "get">,
    clock: Clock,
    log: Logger,
  ) {
    this.#name = name;
    this.#lease = lease;
    this.#store = store;
    this.#clock = clock;
    this.#log = log.child({ lease: keyOf(lease) });
  }

  /** Whether its Lease has been looked at yet. */
  get known(): boolean {
    return this.#state !== "unknown";
  }

  /** Whether it is known not to be at work. */
  get gone(): boolean {
    return this.#state === "gone";
  }

  /** Follows its Lease until `signal` aborts. It polls, since a watch would not tell of a missing right. */
  async follow(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      await unlessAborted(signal, this.#look());
      await sleep(this.#clock, POLL_PERIOD, signal);
    }
  }

  /** Until `signal` aborts, runs `work` whenever it is gone. The work's signal aborts when it comes back. */
  async whileGone(signal: AbortSignal, work: (signal: AbortSignal) => Promise<void>): Promise<void> {
    while (!signal.aborted) {
      const spell = sharedAbortController();
      const ending = unlessAborted(signal, unlessAborted(this.#changed.signal)).then(() => spell.abort());
      await Promise.all([ending, this.gone ? work(spell.signal) : undefined]);
    }
  }

  async #look(): Promise<void> {
    try {
      const lease = await this.#store.get(Lease, this.#lease);
      this.#enter(this.#isHeld(lease) ? "active" : "gone", lease?.spec?.holderIdentity);
    } catch (error) {
      if (!failedWith(error, "Forbidden")) {
        this.#log.warn({ error: messageOf(error) }, `cannot read ${this.#name}'s Lease; trying again`);
        return;
      }
      if (!this.#saidForbidden) {
        this.#log.warn(`may not read ${this.#name}'s Lease, so cannot tell whether ${this.#name} runs`);
      }
      this.#saidForbidden = true;
      // If we have seen it hold its Lease, a failure to read the Lease does not mean that it has stopped.
      if (this.#state === "unknown") this.#enter("gone");
    }
  }

  #isHeld(lease: Lease | undefined): boolean {
    const { holderIdentity, leaseDurationSeconds = 0, renewTime } = lease?.spec ?? {};
    // On the monotonic clock, so that a jump of the time of day cannot end its Lease.
    const now = performance.now();
    if (lease?.metadata.resourceVersion !== this.#version) {
      const isFirstSight = this.#state === "unknown" && renewTime;
      const age = isFirstSight ? this.#clock.now().getTime() - Date.parse(renewTime) - CLOCK_SKEW : 0;
      const renewedAt = now - Math.max(0, age);
      this.#heldUntil = renewedAt + leaseDurationSeconds * SECOND;
      this.#version = lease?.metadata.resourceVersion;
    }
    return Boolean(holderIdentity) && now < this.#heldUntil;
  }

  #enter(state: "active" | "gone", holder?: string): void {
    if (state === this.#state) return;
    if (state === "active") {
      this.#log.warn({ holder }, `${this.#name} holds its Lease; waiting, with no writes, until it stops`);
    } else if (this.#state === "active") {
      this.#log.info(`${this.#name} has stopped; taking over`);
    }
    this.#state = state;
    this.#changed.abort();
    this.#changed = new AbortController();
  }
}
