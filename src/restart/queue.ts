import { keyOf, type ObjectRef } from "../api/object.js";
import { later, SECOND } from "../time/clock.js";

/** The least time between two restarts, however quickly rollouts end. */
const SHORTEST_GAP = SECOND;

/**
 * Decides which workload restarts next. A namespace has one rollout at a time, and namespaces take turns. So
 * a namespace whose rollouts never end blocks only one slot.
 */
export class RestartQueue {
  readonly #concurrency: number;
  /** By namespace, in the order of their turns. */
  readonly #waiting = new Map<string | undefined, Map<string, ObjectRef>>();
  readonly #rolling = new Map<string, ObjectRef>();
  #lastStart = new Date(0);

  constructor(concurrency: number) {
    this.#concurrency = concurrency;
  }

  isWaiting(workload: ObjectRef): boolean {
    return this.#waiting.get(workload.namespace)?.has(keyOf(workload)) ?? false;
  }

  isRolling(workload: ObjectRef): boolean {
    return this.#rolling.has(keyOf(workload));
  }

  /** The workload that may restart next, if there is room for one. */
  get next(): ObjectRef | undefined {
    if (this.#rolling.size >= this.#concurrency) return undefined;
    const busy = new Set([...this.#rolling.values()].map(({ namespace }) => namespace));
    for (const [namespace, [first]] of this.#waiting) {
      if (!busy.has(namespace)) return first?.[1];
    }
    return undefined;
  }

  /** Puts a workload in line, unless it is there. Gives the time from which it may restart, if it is the next. */
  join(workload: ObjectRef): Date | undefined {
    const line = this.#waiting.get(workload.namespace) ?? new Map<string, ObjectRef>();
    this.#waiting.set(workload.namespace, line.set(keyOf(workload), workload));
    const { next } = this;
    return next && keyOf(next) === keyOf(workload) ? later(this.#lastStart, SHORTEST_GAP) : undefined;
  }

  /** Notes a rollout that began at `time`. Its namespace goes to the back of the line. */
  start(workload: ObjectRef, time: Date): void {
    this.leave(workload);
    this.#rolling.set(keyOf(workload), workload);
    if (time > this.#lastStart) this.#lastStart = time;

    const line = this.#waiting.get(workload.namespace);
    this.#waiting.delete(workload.namespace);
    if (line) this.#waiting.set(workload.namespace, line);
  }

  /** For a workload whose rollout has ended, or that needs none any more. */
  leave(workload: ObjectRef): void {
    const line = this.#waiting.get(workload.namespace);
    line?.delete(keyOf(workload));
    if (line?.size === 0) this.#waiting.delete(workload.namespace);
    this.#rolling.delete(keyOf(workload));
  }
}
