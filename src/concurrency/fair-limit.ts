import pLimit, { type LimitFunction } from "p-limit";
import { FairLine, type QueuePosition } from "./fair-line.js";

/** Lets a fixed number of tasks run at once. The others wait in a `FairLine`. */
export class FairLimit {
  readonly #limit: LimitFunction;
  readonly #line = new FairLine<() => Promise<void>>();

  constructor(concurrency: number) {
    this.#limit = pLimit(concurrency);
  }

  /** Settles as `task` does. If `signal` aborts before its turn, it leaves the line and rejects at once. */
  run<T>(place: QueuePosition, task: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const leave = (): void => {
        this.#line.delete(start);
        reject(signal?.reason);
      };
      const start = (): Promise<void> => {
        signal?.removeEventListener("abort", leave);
        return Promise.resolve().then(task).then(resolve, reject);
      };
      signal?.addEventListener("abort", leave, { once: true });
      this.#line.add(start, place);
      // Each task asks for one slot. The slot goes to whichever task's turn it is by then.
      void this.#limit(() => this.#line.take()?.());
    });
  }
}
