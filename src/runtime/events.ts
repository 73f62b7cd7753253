import { generatedName } from "../api/generated-name.js";
import { Event } from "../api/kubernetes/core.js";
import { type KubeObject, keyOf } from "../api/object.js";
import type { Draft, Store } from "../store/store.js";
import { failedWith } from "../store/store-error.js";
import { type Clock, later, MINUTE, SECOND, timestamp } from "../time/clock.js";
import { EventGroups } from "./event-groups.js";
import type { Logger } from "./log.js";
import { WorkQueue } from "./work-queue.js";

/** Tells people what happened to an object. Recording never waits and never fails. */
export interface EventRecorder {
  normal(object: KubeObject, reason: string, message: string): void;
  warning(object: KubeObject, reason: string, message: string): void;
}

/** The recorder of a runtime. */
export interface RuntimeEvents extends EventRecorder {
  /** Like `normal`, for news that thousands of objects may have at once. In a burst, one Event tells of many. */
  routine(object: KubeObject, reason: string, message: string): void;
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
export class StoredEvents implements RuntimeEvents {
  readonly #store: Store;
  readonly #clock: Clock;
  readonly #log: Logger;
  /** Events are written one at a time, so that in a burst they do not slow down other writes. */
  readonly #trickle: WorkQueue;
  /** For warnings, and for what would otherwise pile up and be dropped. */
  readonly #express: WorkQueue;
  readonly #groups: EventGroups;
  readonly #unwritten = new Map<string, Draft<Event>>();
  /** When each Event was last recorded, oldest first. */
  readonly #recorded = new Map<string, number>();

  constructor(store: Store, clock: Clock, log: Logger) {
    this.#store = store;
    this.#clock = clock;
    this.#log = log;
    this.#trickle = new WorkQueue(clock, 1, (identity) => this.#write(identity));
    this.#express = new WorkQueue(clock, 16, (identity) => this.#write(identity));
    this.#groups = new EventGroups(clock, ({ object, reason, message }) =>
      this.#enqueue(object, "Normal", reason, message),
    );
  }

  /** Whether no Event is on its way. Those that wait for others to join them count only after `flush`. */
  get settled(): boolean {
    return this.#trickle.depth + this.#express.depth === 0;
  }

  normal(object: KubeObject, reason: string, message: string): void {
    if (this.#logIfNews(object, "info", reason, message)) this.#enqueue(object, "Normal", reason, message);
  }

  warning(object: KubeObject, reason: string, message: string): void {
    if (this.#logIfNews(object, "warn", reason, message)) this.#enqueue(object, "Warning", reason, message);
  }

  routine(object: KubeObject, reason: string, message: string): void {
    if (this.#logIfNews(object, "info", reason, message)) this.#groups.add({ object, reason, message });
  }

  /** Sends the Events that wait for others to join them. */
  flush(): void {
    this.#groups.flush();
  }

  async stop(): Promise<void> {
    this.flush();
    await Promise.all([this.#trickle.stop(), this.#express.stop()]);
  }

  #logIfNews(object: KubeObject, level: "info" | "warn", reason: string, message: string): boolean {
    if (!this.#isNews(identityOf(object, reason, message), this.#clock.now())) return false;
    this.#log[level]({ kind: object.kind, object: keyOf(object.metadata), reason }, message);
    return true;
  }

  #enqueue(object: KubeObject, type: Event["type"], reason: string, message: string): void {
    // Warnings are never dropped for their number.
    if (type === "Normal" && this.#unwritten.size >= MOST_REMEMBERED) return;
    const { apiVersion, kind, metadata } = object;
    const { name, namespace, uid } = metadata;
    const now = this.#clock.now();
    const identity = identityOf(object, reason, message);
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

function identityOf({ kind, metadata }: KubeObject, reason: string, message: string): string {
  return generatedName(kind, [metadata.uid ?? keyOf(metadata), metadata.generation ?? 0, reason, message]);
}
