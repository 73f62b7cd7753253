import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { Lease } from "../api/kubernetes/core.js";
import { keyOf, type ObjectRef } from "../api/object.js";
import type { Store } from "../store/store.js";
import { failedWith } from "../store/store-error.js";
import { SECOND, sleep, systemClock } from "../time/clock.js";
import { sharedAbortController, unlessAborted } from "./abort.js";
import type { Logger } from "./log.js";

/** Which Lease to hold, and its times in milliseconds. */
export interface ElectionOptions {
  readonly lease: Required<ObjectRef>;
  /** How long after the last renewal another replica may take over. 15 seconds unless given. */
  readonly leaseDuration?: number;
  /** How long after the last renewal the leader stops writing. Two thirds of the duration unless given. */
  readonly renewDeadline?: number;
  /** How often the leader renews. A fifth of the deadline unless given. */
  readonly retryPeriod?: number;
}

/**
 * How long a leader that gave up waits before it runs again, in Lease durations. A single replica that nothing
 * restarts then leads again.
 */
const PAUSE_AFTER_RESIGNING = 4;

/**
 * Lets one replica at a time lead. Replicas' clocks need not agree: each measures on its own
 * monotonic clock how long the Lease has gone unchanged.
 */
export class LeaderElection {
  readonly #store: Store;
  readonly #log: Logger;
  readonly #ref: Required<ObjectRef>;
  readonly #leaseDuration: number;
  readonly #renewDeadline: number;
  readonly #retryPeriod: number;
  readonly #identity = `${hostname()}_${randomUUID()}`;

  #lease: Lease | undefined;
  #changedAt = 0;
  #heldUntil = 0;
  /** Ends the pause between two tries. */
  #changed = new AbortController();
  /** Ends the present term of our own accord. */
  #resigning = new AbortController();

  constructor(store: Store, log: Logger, options: ElectionOptions) {
    this.#store = store;
    this.#log = log.child({ lease: keyOf(options.lease) });
    this.#ref = options.lease;
    this.#leaseDuration = options.leaseDuration ?? 15 * SECOND;
    this.#renewDeadline = options.renewDeadline ?? (this.#leaseDuration * 2) / 3;
    this.#retryPeriod = options.retryPeriod ?? this.#renewDeadline / 5;
  }

  /** It depends only on the monotonic time, so a process that was frozen knows at once that it no longer leads. */
  get leading(): boolean {
    return performance.now() < this.#heldUntil;
  }

  /** Until `signal` aborts, runs `lead` for each term of office. Its own signal aborts when the term ends. */
  async run(signal: AbortSignal, lead: (term: AbortSignal) => Promise<void>): Promise<void> {
    const selection = { namespace: this.#ref.namespace, fields: { "metadata.name": this.#ref.name } };
    const watching = this.#store.watch(
      Lease,
      selection,
      (event) => {
        if (event.type === "listed" || event.type === "changed") this.#observe(event.object);
      },
      signal,
    );

    while (await this.#acquire(signal)) {
      this.#log.info("leading");
      const term = sharedAbortController();
      const ended = new AbortController();
      const renewing = this.#renew(ended.signal);
      const leading = lead(term.signal);
      this.#resigning = new AbortController();

      await unlessAborted(signal, unlessAborted(this.#resigning.signal, renewing));
      const resigned = this.#resigning.signal.aborted;
      if (!signal.aborted && !resigned)
        this.#log.warn("lost the Lease; no more writes until it is won again");
      term.abort();
      await leading;
      ended.abort();
      await renewing;
      if (resigned) {
        await this.#release();
        await sleep(systemClock, PAUSE_AFTER_RESIGNING * this.#leaseDuration, signal);
      }
    }
    await Promise.all([this.#release(), watching]);
  }

  /** Ends the present term, releases the Lease, and leaves it to the other replicas for a while. */
  resign(): void {
    this.#resigning.abort();
  }

  async #acquire(signal: AbortSignal): Promise<boolean> {
    let reported: string | undefined;
    while (!signal.aborted) {
      this.#changed = new AbortController();
      await unlessAborted(signal, this.#tryToHold({ fetch: true }));
      if (this.leading) return !signal.aborted;

      const holder = this.#lease?.spec?.holderIdentity;
      if (holder && holder !== reported) this.#log.info({ holder }, "standing by");
      reported = holder;

      const remaining = this.#remaining();
      const pause = remaining > 0 ? remaining : this.#retryPeriod;
      await unlessAborted(signal, sleep(systemClock, pause, this.#changed.signal));
      this.#changed.abort();
    }
    return false;
  }

  /** Resolves when the Lease is lost, or `signal` aborts. */
  async #renew(signal: AbortSignal): Promise<void> {
    let renewed = true;
    while (this.leading) {
      await sleep(systemClock, this.#retryPeriod, signal);
      if (signal.aborted || !this.leading) return;
      const heldUntil = this.#heldUntil;
      const deadline = AbortSignal.timeout(Math.ceil(Math.max(0, heldUntil - performance.now())));
      await unlessAborted(deadline, this.#tryToHold({ fetch: !renewed }));
      renewed = this.#heldUntil > heldUntil;
    }
  }

  async #tryToHold({ fetch }: { fetch: boolean }): Promise<void> {
    try {
      if (fetch) {
        const lease = await this.#store.get(Lease, this.#ref);
        if (lease) this.#observe(lease);
        else this.#lease = undefined;
      }
      if (this.#remaining() > 0) return;

      // We count from before the write. Other replicas count from when they see it, so our time always runs out first.
      const startedAt = performance.now();
      this.#observe(await this.#claim());
      if (this.#isOurs()) this.#heldUntil = startedAt + this.#renewDeadline;
    } catch (error) {
      if (!failedWith(error, "Conflict", "AlreadyExists"))
        this.#log.warn({ err: error }, "cannot hold the Lease");
    }
  }

  #claim(): Promise<Lease> {
    const now = systemClock.now().toISOString().replace("Z", "000Z");
    const renewal = {
      holderIdentity: this.#identity,
      leaseDurationSeconds: Math.ceil(this.#leaseDuration / SECOND),
      renewTime: now,
    };
    if (!this.#lease)
      return this.#store.create(Lease, { metadata: this.#ref, spec: { ...renewal, acquireTime: now } });

    const { metadata, spec } = this.#lease;
    const takeover = this.#isOurs()
      ? {}
      : { acquireTime: now, leaseTransitions: (spec?.leaseTransitions ?? 0) + 1 };
    return this.#store.patch(Lease, this.#ref, {
      metadata: { resourceVersion: metadata.resourceVersion },
      spec: { ...renewal, ...takeover },
    });
  }

  /** Lets a standby take over at once. */
  async #release(): Promise<void> {
    if (!this.leading) return;
    this.#heldUntil = 0;
    const released = this.#store
      .patch(Lease, this.#ref, {
        metadata: { resourceVersion: this.#lease?.metadata.resourceVersion },
        spec: { holderIdentity: null },
      })
      .catch((error: unknown) => this.#log.warn({ err: error }, "cannot release the Lease"));
    await unlessAborted(AbortSignal.timeout(2 * SECOND), released);
  }

  #observe(lease: Lease): void {
    const known = this.#lease?.metadata.resourceVersion;
    const version = lease.metadata.resourceVersion;
    const isEcho = Number(version) < Number(known) && this.leading;
    if (version === known || isEcho) return;

    this.#lease = lease;
    this.#changedAt = performance.now();
    if (!this.#isOurs()) this.#heldUntil = 0;
    if (!lease.spec?.holderIdentity) this.#changed.abort();
  }

  #isOurs(): boolean {
    return this.#lease?.spec?.holderIdentity === this.#identity;
  }

  /** How much longer somebody else holds the Lease. */
  #remaining(): number {
    const { holderIdentity, leaseDurationSeconds = 0 } = this.#lease?.spec ?? {};
    if (!holderIdentity || this.#isOurs()) return 0;
    return this.#changedAt + leaseDurationSeconds * SECOND - performance.now();
  }
}
