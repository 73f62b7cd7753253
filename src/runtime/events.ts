import { generatedName } from "../api/generated-name.js";
import { Event } from "../api/kubernetes/core.js";
import { type KubeObject, keyOf } from "../api/object.js";
import type { Draft, Store } from "../store/store.js";
import { failedWith } from "../store/store-error.js";
import { type Clock, later, MINUTE, SECOND, timestamp } from "../time/clock.js";
import type { Logger } from "./log.js";
import { WorkQueue } from "./work-queue.js";

/** Tells people what happened to an object. Recording never waits and never fails. */
export interface EventRecorder {
  normal(object: KubeObject, reason: string, message: string): void;
  warning(object: KubeObject, reason: string, message: string): void;
}

/** The same Event is not recorded again for this long. The API server keeps one for an hour. */
const REPEAT_AFTER = 30 * MINUTE;
/** An Event that cannot be written, as on a replica without the Lease, is given up after this long. */
const KEEP_TRYING_FOR = MINUTE;
const MOST_REMEMBERED = 4096;
/** Few enough to be written within the grace of a stop. */
const MOST_WAITING = 1000;
const LONGEST_MESSAGE = 1024;

/** Logs Events, and writes them to the store behind the controllers' backs. */
export class StoredEvents implements EventRecorder {
  readonly #store: Store;
  readonly #clock: Clock;
  readonly #log: Logger;
  /** One write at a time, so that during a burst the real work goes first. */
  readonly #trickle: WorkQueue;
  /** For warnings, and for what would otherwise pile up and be dropped. */
  readonly #express: WorkQueue;
  readonly #unwritten = new Map<string, Draft<Event>>();
  /** When each Event was last recorded, oldest first. */
  readonly #recorded = new Map<string, number>();

  constructor(store: Store, clock: Clock, log: Logger) {
    this.#store = store;
    this.#clock = clock;
    this.#log = log;
    this.#trickle = new WorkQueue(clock, 1, (identity) => this.#write(identity));
    this.#express = new WorkQueue(clock, 16, (identity) => this.#write(identity));
  }

  /** Whether no Event is on its way. */
  get settled(): boolean {
    return this.#trickle.depth + this.#express.depth === 0;
  }

  normal(object: KubeObject, reason: string, message: string): void {
    this.#record(object, "Normal", reason, message);
  }

  warning(object: KubeObject, reason: string, message: string): void {
    this.#record(object, "Warning", reason, message);
  }

  async stop(): Promise<void> {
    await Promise.all([this.#trickle.stop(), this.#express.stop()]);
  }

  #record(object: KubeObject, type: Event["type"], reason: string, message: string): void {
    const { apiVersion, kind, metadata } = object;
    const { name, namespace, uid, generation = 0 } = metadata;
    const now = this.#clock.now();
    const identity = generatedName(kind, [uid ?? keyOf(metadata), generation, reason, message]);
    if (!this.#isNews(identity, now)) return;

    this.#log[type === "Normal" ? "info" : "warn"]({ kind, object: keyOf(metadata), reason }, message);
    if (this.#unwritten.size >= MOST_REMEMBERED) return;
    this.#unwritten.set(identity, {
      metadata: {
        name: generatedName(name.toLowerCase().replace(/[^a-z0-9]+/g, "-"), [identity, now.getTime()]),
        namespace: namespace ?? "default",
      },
      involvedObject: { apiVersion, kind, name, namespace, uid },
      type,
      reason,
      message: message.slice(0, LONGEST_MESSAGE),
      source: { component: "certloom" },
      count: 1,
      firstTimestamp: timestamp(now),
      lastTimestamp: timestamp(now),
    });
    const canWait = type === "Normal" && this.#trickle.depth < MOST_WAITING;
    (canWait ? this.#trickle : this.#express).add(identity);
  }

  #isNews(identity: string, now: Date): boolean {
    const last = this.#recorded.get(identity);
    if (last !== undefined && Math.abs(now.getTime() - last) < REPEAT_AFTER) return false;

    this.#recorded.delete(identity);
    this.#recorded.set(identity, now.getTime());
    const [oldest] = this.#recorded.keys();
    if (oldest && this.#recorded.size > MOST_REMEMBERED) this.#recorded.delete(oldest);
    return true;
  }

  async #write(identity: string): Promise<void> {
    const event = this.#unwritten.get(identity);
    if (!event) return;
    try {
      await this.#store.create(Event, event);
    } catch (error) {
      const now = this.#clock.now();
      const age = now.getTime() - Date.parse(event.firstTimestamp ?? "");
      if (failedWith(error, "Unavailable") && age < KEEP_TRYING_FOR) {
        this.#express.schedule(identity, later(now, SECOND));
        return;
      }
      this.#log.debug({ err: error }, "an Event was not written");
    }
    this.#unwritten.delete(identity);
  }
}
