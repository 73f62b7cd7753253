import { Registry } from "prom-client";
import type { Kind } from "../api/kind.js";
import type { KubeObject } from "../api/object.js";
import type { Selection, Store } from "../store/store.js";
import { type Clock, MINUTE, SECOND, sleep, systemClock } from "../time/clock.js";
import { watchClockJumps } from "../time/clock-jumps.js";
import { formatDuration } from "../time/duration.js";
import { sharedAbortController, unlessAborted } from "./abort.js";
import type { Cache } from "./cache.js";
import { Caches } from "./caches.js";
import { Controller, type ControllerSpec } from "./controller.js";
import { type RuntimeEvents, StoredEvents } from "./events.js";
import { guardedStore } from "./guarded-store.js";
import { type ElectionOptions, LeaderElection } from "./leader-election.js";
import type { Logger } from "./log.js";
import { type SyncMetrics, sampledGauge, syncMetrics } from "./metrics.js";
import type { Predecessor } from "./predecessor.js";
import { queueMetrics } from "./queue-metrics.js";
import type { Reader } from "./reader.js";
import { findStuckWork } from "./watchdog.js";

/** What a runtime runs on. */
export interface RuntimeOptions {
  readonly store: Store;
  readonly log: Logger;
  readonly clock?: Clock;
  /** The only namespace to look at. */
  readonly namespace?: string;
  /** Whether a controller, by name, is switched on. All are unless given. */
  readonly enabled?: (controller: string) => boolean;
  /** The Lease that replicas share. Without one, this process leads. */
  readonly election?: ElectionOptions;
  /** A program that must have stopped before any replica leads. */
  readonly predecessor?: Predecessor;
  /** How long due work may stand still before it counts as stuck, in milliseconds. 5 minutes unless given. */
  readonly stallTimeout?: number;
}

/** Long work that is no controller, such as a server. It runs until its signal aborts. */
export interface Task {
  readonly everyReplica?: boolean;
  /** If it rejects, the runtime stops with that error. */
  run(signal: AbortSignal): Promise<void>;
}

/** How long a stop waits for work in hand. With the release of the Lease, a stop takes under 10 seconds. */
const STOP_GRACE = 6 * SECOND;
const SETTLE_POLL = 20;

/** Runs controllers on a store. Add caches, controllers and tasks first, then call `run`. */
export class Runtime {
  /** Writes through this store reach the caches at once, and fail while another replica leads. */
  readonly store: Store;
  readonly log: Logger;
  readonly clock: Clock;
  readonly namespace: string | undefined;
  readonly enabled: (controller: string) => boolean;
  readonly metrics = new Registry();

  readonly #caches: Caches;
  readonly #events: StoredEvents;
  readonly #election: LeaderElection | undefined;
  readonly #predecessor: Predecessor | undefined;
  readonly #syncMetrics: SyncMetrics = syncMetrics(this.metrics);
  readonly #controllers: Controller[] = [];
  readonly #controllerNames = new Set<string>();
  readonly #tasks: Task[] = [];
  readonly #stopping = sharedAbortController();
  #stalled: string | undefined;
  #failure: { readonly error: unknown } | undefined;

  constructor({
    store,
    log,
    clock = systemClock,
    namespace,
    enabled = () => true,
    election,
    predecessor,
    stallTimeout = 5 * MINUTE,
  }: RuntimeOptions) {
    this.log = log;
    this.clock = clock;
    this.namespace = namespace;
    this.enabled = enabled;
    this.#caches = new Caches(store, log);
    this.#election = election && new LeaderElection(store, log, election);
    this.#predecessor = predecessor;
    this.store = guardedStore(store, {
      mayWrite: () => this.leading,
      wrote: (kind, object) => this.#caches.wrote(kind, object),
      deleting: (kind, ref) => this.#caches.deleting(kind, ref),
    });
    this.#events = new StoredEvents(this.store, clock, log);

    queueMetrics(this.metrics, this.#controllers);
    sampledGauge(this.metrics, "certloom_stalled", "1 once this replica has found its work stuck.", () => [
      { labels: {}, value: this.#stalled ? 1 : 0 },
    ]);
    this.task({ run: (term) => this.#resignIfStuck(stallTimeout, term) });
    this.task({
      everyReplica: true,
      run: (signal) => watchClockJumps((by) => this.#clockJumped(by), signal),
    });
  }

  /** What was found stuck, if anything ever was. It stays, so that a liveness probe restarts the process. */
  get stalled(): string | undefined {
    return this.#stalled;
  }

  get events(): RuntimeEvents {
    return this.#events;
  }

  /** Whether this process may write. */
  get leading(): boolean {
    return (this.#predecessor?.gone ?? true) && (this.#election?.leading ?? true);
  }

  /** How many objects the controllers have in line or in hand. */
  get backlog(): number {
    return this.#controllers.reduce((sum, controller) => sum + controller.backlog, 0);
  }

  /** The names of all controllers that were added, switched on or not. */
  get controllerNames(): string[] {
    return [...this.#controllerNames];
  }

  /** The shared cache of a kind. It loads once a controller that is switched on watches it. */
  cache<T extends KubeObject>(kind: Kind<T>, selection: Selection = {}): Cache<T> {
    return this.#caches.cache(kind, { namespace: this.namespace, ...selection });
  }

  /** A reader of a kind too large to cache. It remembers only what `digest` makes of an object. */
  reader<T extends KubeObject, D>(
    kind: Kind<T>,
    digest: (object: T) => D,
    selection: Selection = {},
  ): Reader<T, D> {
    return this.#caches.reader(kind, digest, { namespace: this.namespace, ...selection });
  }

  /** Adds a controller. It runs only if it is switched on. */
  controller(spec: ControllerSpec): Pick<Controller, "wake"> {
    const controller = new Controller(spec, this.clock, this.log, this.#syncMetrics);
    this.#controllerNames.add(spec.name);
    if (this.enabled(spec.name)) {
      this.#controllers.push(controller);
      this.task({ everyReplica: spec.everyReplica, run: (signal) => controller.run(signal) });
    }
    return controller;
  }

  /** Adds a task. One that needs the Lease is run anew for each term. */
  task(task: Task): void {
    this.#tasks.push(task);
  }

  /** What keeps this replica from being ready to lead; empty once it is. */
  notReady(): string[] {
    if (this.#stopping.signal.aborted) return ["stopping"];
    if (this.#predecessor?.known === false) return ["loading the predecessor's Lease"];
    return this.#caches.loading().map((api) => `loading ${api}`);
  }

  /** Resolves when no controller has anything to do before a change or a distant timer, or `signal` aborts. */
  async settled(signal: AbortSignal): Promise<void> {
    for (let calm = 0; calm < 3 && !signal.aborted && !this.#stopping.signal.aborted; ) {
      await sleep(systemClock, SETTLE_POLL, signal);
      const idle = this.#controllers.every((controller) => controller.settled);
      if (idle) this.#events.flush();
      calm = idle && this.#events.settled ? calm + 1 : 0;
    }
  }

  /** Runs until `signal` aborts or a task fails, then lets work in hand end and releases the Lease. */
  async run(signal: AbortSignal): Promise<void> {
    const stopping = this.#stopping.signal;
    // A standby loads its caches too, so that it takes over without delay.
    for (const controller of this.#controllers) void controller.loaded();

    const lead = async (term: AbortSignal): Promise<void> => {
      const working = this.#runTasks(term, { everyReplica: false });
      await unlessAborted(term);
      const grace = AbortSignal.timeout(STOP_GRACE);
      await unlessAborted(grace, working);
      this.#events.flush();
      while (this.leading && !this.#events.settled && !grace.aborted) await sleep(systemClock, SETTLE_POLL);
    };
    const stand = (signal: AbortSignal): Promise<void> => this.#election?.run(signal, lead) ?? lead(signal);
    const running = Promise.all([
      this.#runTasks(stopping, { everyReplica: true }),
      this.#predecessor?.follow(stopping),
      this.#predecessor?.whileGone(stopping, stand) ?? stand(stopping),
    ]);

    await unlessAborted(signal, unlessAborted(stopping));
    this.#stopping.abort();
    await running;
    await Promise.all([this.#caches.stop(), unlessAborted(AbortSignal.timeout(SECOND), this.#events.stop())]);
    if (this.#failure) throw this.#failure.error;
  }

  async #resignIfStuck(timeout: number, term: AbortSignal): Promise<void> {
    const stuck = await findStuckWork(
      {
        dueWork: () => this.#controllers.flatMap((controller) => controller.dueWork()),
        timeout,
        store: this.store,
        namespace: this.namespace ?? "default",
      },
      term,
    );
    if (!stuck) return;
    this.#stalled = `no progress for ${formatDuration(timeout)}: ${stuck}`;
    this.log.error(
      `${this.#stalled}; this replica gives up any Lease that it holds, and should be restarted`,
    );
    this.#election?.resign();
  }

  /** All timers and validity checks were based on the old time, so every object is reconciled again. */
  #clockJumped(by: number): void {
    this.log.warn(
      { seconds: Math.round(by / SECOND) },
      "the clock has jumped; looking at every object again",
    );
    for (const controller of this.#controllers) controller.restart();
  }

  async #runTasks(signal: AbortSignal, { everyReplica }: { everyReplica: boolean }): Promise<void> {
    const tasks = this.#tasks.filter((task) => (task.everyReplica ?? false) === everyReplica);
    const fail = (error: unknown): void => {
      this.#failure ??= { error };
      this.#stopping.abort();
    };
    await Promise.all(tasks.map((task) => task.run(signal).catch(fail)));
  }
}
