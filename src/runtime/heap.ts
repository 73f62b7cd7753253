import { PerformanceObserver } from "node:perf_hooks";
import { getHeapSpaceStatistics, setFlagsFromString } from "node:v8";
import { unlessAborted } from "./abort.js";

/** Both halves of the young generation. At its least, collections take a fifth of the time of a rush. */
const LARGEST_YOUNG = 8 * 2 ** 20;

/**
 * Keeps the heap close to what is in use. V8 sizes it by the machine's memory: on a large node it lets
 * garbage grow to three times the caches, and the young generation to 48 MiB, or to 192 MiB on Node 24.
 * V8 reads both settings at each collection, so they hold however the program was started.
 * Call it before the operator's modules load, since loading them grows the young generation.
 */
export function keepHeapSmall(): void {
  setFlagsFromString("--heap-growing-percent=10");
  letYoungGrow(false);
}

/** Until `signal` aborts, trades some memory for speed whenever `isRush`. V8 takes it back when idle. */
export async function widenHeapInRushes(isRush: () => boolean, signal: AbortSignal): Promise<void> {
  let growing = false;
  const collections = new PerformanceObserver(() => {
    const wanted = isRush() && youngSize() < LARGEST_YOUNG;
    if (wanted !== growing) letYoungGrow(wanted);
    growing = wanted;
  });
  collections.observe({ type: "gc" });
  await unlessAborted(signal);
  collections.disconnect();
}

function letYoungGrow(allowed: boolean): void {
  setFlagsFromString(`--semi-space-growth-factor=${allowed ? 2 : 1}`);
}

function youngSize(): number {
  return getHeapSpaceStatistics().find((space) => space.space_name === "new_space")?.space_size ?? 0;
}
