import type { KubeObject } from "../api/object.js";
import { type Clock, later, SECOND } from "../time/clock.js";

/** So many objects of a burst get an Event of their own. */
const TOLD_ALONE = 10;
/** A burst is over after so long without an Event. */
const BURST_PAUSE = 10 * SECOND;
const LONGEST_WAIT = 3 * SECOND;
/** With one more name of the greatest length, a list still fits an Event's message. */
const LONGEST_LIST = 600;

/** A Normal Event. */
export interface Occurrence {
  readonly object: KubeObject;
  readonly reason: string;
  readonly message: string;
}

interface Burst {
  count: number;
  waiting: Occurrence[];
  cancelWait?: () => void;
  cancelEnd?: () => void;
}

/** Lets one Event tell of many objects, when many of one kind and namespace have the same news. */
export class EventGroups {
  readonly #clock: Clock;
  readonly #write: (event: Occurrence) => void;
  readonly #bursts = new Map<string, Burst>();

  constructor(clock: Clock, write: (event: Occurrence) => void) {
    this.#clock = clock;
    this.#write = write;
  }

  add(event: Occurrence): void {
    // A namespace's Events are its tenant's to read, so they name nothing of another.
    const key = JSON.stringify([event.object.kind, event.object.metadata.namespace, event.reason]);
    const burst = this.#bursts.get(key) ?? { count: 0, waiting: [] };
    const now = this.#clock.now();
    this.#bursts.set(key, burst);
    burst.cancelEnd?.();
    burst.cancelEnd = this.#clock.at(later(now, BURST_PAUSE), () => this.#end(key, burst));

    burst.waiting.push(event);
    if (++burst.count <= TOLD_ALONE || namesOf(burst.waiting).length > LONGEST_LIST) this.#release(burst);
    else burst.cancelWait ??= this.#clock.at(later(now, LONGEST_WAIT), () => this.#release(burst));
  }

  /** Writes what waits, and ends every burst. */
  flush(): void {
    for (const [key, burst] of this.#bursts) this.#end(key, burst);
  }

  #end(key: string, burst: Burst): void {
    burst.cancelEnd?.();
    this.#bursts.delete(key);
    this.#release(burst);
  }

  #release(burst: Burst): void {
    burst.cancelWait?.();
    burst.cancelWait = undefined;
    const [first, ...others] = burst.waiting.splice(0);
    if (!first) return;
    const more = `. Likewise for ${others.length} more: ${namesOf(others)}`;
    this.#write(others.length === 0 ? first : { ...first, message: first.message.slice(0, 130) + more });
  }
}

function namesOf(events: readonly Occurrence[]): string {
  return events.map(({ object }) => object.metadata.name).join(", ");
}
