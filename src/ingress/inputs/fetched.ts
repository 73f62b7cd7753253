import { type Logger, messageOf } from "../../runtime/log.js";
import { type Backoff, backoffDelay } from "../../time/backoff.js";
import { type Clock, later, SECOND } from "../../time/clock.js";

const RETRY: Backoff = { first: 200, longest: 30 * SECOND };
const MOST_AT_ONCE = 16;

/** How to get one value. */
export interface Fetch<T> {
  get(last: T | undefined): Promise<T | undefined>;
  /** How often to fetch the value again, if no watch reports its changes. */
  readonly every?: number;
  /** How many failures in a row make a value that was never read count as missing. 1 unless given. */
  readonly tries?: number;
  /** Called when nothing needs the value any more. */
  dropped?(): void;
}

interface Entry {
  readonly fetch: Fetch<unknown>;
  known: boolean;
  value: unknown;
  failures: number;
  cancelTimer?: () => void;
}

/**
 * A cache of values that must be fetched. Each keeps its last value while a new fetch runs, or if that fails.
 */
export class FetchedValues {
  readonly #entries = new Map<string, Entry>();
  readonly #waiting = new Set<string>();
  readonly #active = new Set<string>();
  readonly #clock: Clock;
  readonly #log: Logger;
  readonly #changed: (topic: string) => void;

  constructor(clock: Clock, log: Logger, changed: (topic: string) => void) {
    this.#clock = clock;
    this.#log = log;
    this.#changed = changed;
  }

  /** The value under `topic`, once it has been fetched or given up on. */
  read<T>(topic: string, fetch: () => Fetch<T>): { known: boolean; value: T | undefined } {
    let entry = this.#entries.get(topic);
    if (!entry) {
      entry = { fetch: fetch(), known: false, value: undefined, failures: 0 };
      this.#entries.set(topic, entry);
      this.refresh(topic);
    }
    return { known: entry.known, value: entry.value as T | undefined };
  }

  /** Fetches a value again, if it is in use. */
  refresh(topic: string): void {
    if (!this.#entries.has(topic)) return;
    this.#waiting.add(topic);
    this.#startWaiting();
  }

  drop(topic: string): void {
    const entry = this.#entries.get(topic);
    entry?.cancelTimer?.();
    entry?.fetch.dropped?.();
    this.#entries.delete(topic);
    this.#waiting.delete(topic);
  }

  stop(): void {
    for (const topic of this.#entries.keys()) this.drop(topic);
  }

  #startWaiting(): void {
    for (const topic of this.#waiting) {
      if (this.#active.size >= MOST_AT_ONCE) return;
      const entry = this.#entries.get(topic);
      if (!entry || this.#active.has(topic)) continue;
      this.#waiting.delete(topic);
      this.#active.add(topic);
      void this.#fetch(topic, entry).finally(() => {
        this.#active.delete(topic);
        this.#startWaiting();
      });
    }
  }

  async #fetch(topic: string, entry: Entry): Promise<void> {
    const { known, value } = entry;
    let again = entry.fetch.every;
    entry.cancelTimer?.();
    try {
      entry.value = await entry.fetch.get(value);
      entry.failures = 0;
    } catch (error) {
      if (entry.failures === 0) this.#log.warn(`cannot read ${topic}: ${messageOf(error)}`);
      again = backoffDelay(RETRY, ++entry.failures);
    }
    if (this.#entries.get(topic) !== entry) return;

    entry.known ||= entry.failures === 0 || entry.failures >= (entry.fetch.tries ?? 1);
    if (again) entry.cancelTimer = this.#clock.at(later(this.#clock.now(), again), () => this.refresh(topic));
    if (entry.known !== known || entry.value !== value) this.#changed(topic);
  }
}
