import { unlessAborted } from "../../runtime/abort.js";
import { messageOf } from "../../runtime/log.js";
import { SECOND, sleep, systemClock } from "../../time/clock.js";

const PAUSE = 3 * SECOND;
const PATIENCE = 5 * SECOND;

/** Finds out whether a store still answers. Watches cannot tell, as they outlast any outage in silence. */
export class Pulse {
  /** Why the last question went unanswered, if it did. */
  outage: string | undefined;

  readonly #stopping = new AbortController();

  constructor(ask: () => Promise<unknown>) {
    void this.#follow(ask, this.#stopping.signal);
  }

  stop(): void {
    this.#stopping.abort();
  }

  async #follow(ask: () => Promise<unknown>, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const overdue = setTimeout(() => {
        this.outage ??= `no answer within ${PATIENCE / SECOND}s`;
      }, PATIENCE);
      try {
        await unlessAborted(signal, ask());
        this.outage = undefined;
      } catch (error) {
        this.outage = messageOf(error);
      }
      clearTimeout(overdue);
      await sleep(systemClock, PAUSE, signal);
    }
  }
}
