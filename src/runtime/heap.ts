import { PerformanceObserver } from "node:perf_hooks";
import { getHeapSpaceStatistics, setFlagsFromString } from "node:v8";
import { unlessAborted } from "./abort.js";

const MIB = 2 ** 20;
/** Both halves of the young generation. At its least, collections take a fifth of the time of a burst. */
const LARGEST_YOUNG = 16 * MIB;
/** An old generation of this size is worth compacting: left alone, a burst leaves it half empty. */
const LARGE_OLD = 64 * MIB;
/** From here on the caches are most of the process, so the garbage that may gather beside them is halved. */
const HUGE_OLD = 192 * MIB;

/** V8 reads these at each collection, so they hold however the program was started. */
const SETTINGS = {
  steady: "--heap-growing-percent=20 --semi-space-growth-factor=1 --no-optimize-for-size",
  widening: "--heap-growing-percent=20 --semi-space-growth-factor=2 --no-optimize-for-size",
  compacting: "--heap-growing-percent=20 --semi-space-growth-factor=1 --optimize-for-size",
  tight: "--heap-growing-percent=10 --semi-space-growth-factor=1 --optimize-for-size",
};

/**
 * Keeps the heap close to what is in use. V8 sizes it by the machine's memory: on a large node it lets
 * garbage grow to three times the caches, and the young generation to 48 MiB, or to 192 MiB on Node 24.
 * Call it before the operator's modules load, since loading them grows the young generation.
 */
export function keepHeapSmall(): void {
  setFlagsFromString(SETTINGS.steady);
}

/** Until `signal` aborts, trades memory for speed in a burst while the heap is small, and the reverse once it is large. */
export async function tuneHeap(isBurst: () => boolean, signal: AbortSignal): Promise<void> {
  let inForce = SETTINGS.steady;
  const collections = new PerformanceObserver(() => {
    const wanted = settingsFor(isBurst());
    if (wanted !== inForce) setFlagsFromString(wanted);
    inForce = wanted;
  });
  collections.observe({ type: "gc" });
  await unlessAborted(signal);
  collections.disconnect();
}

function settingsFor(isBurst: boolean): string {
  const spaces = getHeapSpaceStatistics();
  const sizeOf = (name: string): number => spaces.find((each) => each.space_name === name)?.space_size ?? 0;
  if (sizeOf("old_space") > HUGE_OLD) return SETTINGS.tight;
  if (sizeOf("old_space") > LARGE_OLD) return SETTINGS.compacting;
  return isBurst && sizeOf("new_space") < LARGEST_YOUNG ? SETTINGS.widening : SETTINGS.steady;
}
