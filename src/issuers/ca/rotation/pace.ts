import type { Again } from "../../../runtime/controller.js";
import { later, MINUTE, SECOND } from "../../../time/clock.js";

const SHORTEST_PAUSE = SECOND;
const LONGEST_PAUSE = 30 * SECOND;
/** `certloom local --once` waits for a step that has moved within this time. */
const LIVELY = 10 * SECOND;
const STALLED = MINUTE;

/**
 * When to look at one rotation. A look covers every leaf, so it is taken on a timer and not for each
 * change: once a second while things move, and more rarely the longer they stand still.
 */
export class Pace {
  #lookedAt = new Date(0);
  #movedAt = new Date(0);
  #progress = "";
  #warned = false;

  /** The earliest time for another look. It bounds the rate of re-issues, and of status writes. */
  get earliest(): Date {
    return later(this.#lookedAt, SHORTEST_PAUSE);
  }

  /** Notes what a look found, and tells when to take the next. */
  looked(progress: string, now: Date): Again {
    if (progress !== this.#progress) {
      this.#progress = progress;
      this.#movedAt = now;
      this.#warned = false;
    }
    this.#lookedAt = now;
    const still = now.getTime() - this.#movedAt.getTime();
    const pause = Math.min(LONGEST_PAUSE, Math.max(SHORTEST_PAUSE, still / 4));
    return { againAt: later(now, pause), busy: still < LIVELY };
  }

  /** True once for each time that a rotation stands still for long. */
  hasJustStalled(now: Date): boolean {
    if (this.#warned || now < later(this.#movedAt, STALLED)) return false;
    this.#warned = true;
    return true;
  }
}
