import { setImmediate as nextTurn } from "node:timers/promises";

const SLICE = 500;

/** Does `work` for each item, and lets other work run after every few hundred. */
export async function forEachInSlices<T>(items: Iterable<T>, work: (item: T) => void): Promise<void> {
  let count = 0;
  for (const item of items) {
    work(item);
    if (++count % SLICE === 0) await nextTurn();
  }
}
