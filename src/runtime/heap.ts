import { PerformanceObserver } from "node:perf_hooks";
import { getHeapSpaceStatistics, setFlagsFromString } from "node:v8";
import { unlessAborted } from "./abort.js";

const MIB = 2 ** 20;
/** Both halves of the young generation. At its least, collections take a fifth of the time of a burst. */
const LARGEST_YOUNG = 16 * MIB;
/** An old generation of this size is worth compacting, and makes each collection of the young one slow. */
const LARGE_OLD = 64 * MIB;
/** From here on the caches are most of the process, so the garbage that may gather beside them is halved. */
const HUGE_OLD = 192 * MIB;
/** Left alone, a burst leaves the old generation half empty. */
const LEAST_FILL = 0.85;

/** What the heap looks like. Sizes are in bytes. */
export interface HeapState {
  readonly isBurst: boolean;
  readonly young: number;
  readonly old: number;
  readonly oldUsed: number;
}

/** V8 reads these flags at each collection, so they hold however the program was started. */
export function heapFlags({ isBurst, young, old, oldUsed }: HeapState): string {
  const isLarge = old > LARGE_OLD;
  const widens = (isBurst || isLarge) && young < LARGEST_YOUNG;
  // Compacting also shrinks the young generation, so it is on only while there is room to win.
  const compacts = isLarge && oldUsed < old * LEAST_FILL;
  return [
    `--heap-growing-percent=${old > HUGE_OLD ? 10 : 20}`,
    `--semi-space-growth-factor=${widens ? 2 : 1}`,
    compacts ? "--optimize-for-size" : "--no-optimize-for-size",
  ].join(" ");
}

/**
 * Keeps the heap close to what is in use. V8 sizes it by the machine's memory: on a large node it lets
 * garbage grow to three times the caches, and the young generation to 48 MiB, or to 192 MiB on Node 24.
 * Call it before the operator's modules load, since loading them grows the young generation.
 */
export function keepHeapSmall(): void {
  setFlagsFromString(heapFlags({ isBurst: false, young: 0, old: 0, oldUsed: 0 }));
}

/** Until `signal` aborts, sets the flags anew after each collection. */
export async function tuneHeap(isBurst: () => boolean, signal: AbortSignal): Promise<void> {
  let inForce = "";
  const collections = new PerformanceObserver(() => {
    const wanted = heapFlags(heapState(isBurst()));
    if (wanted !== inForce) setFlagsFromString(wanted);
    inForce = wanted;
  });
  collections.observe({ type: "gc" });
  await unlessAborted(signal);
  collections.disconnect();
}

function heapState(isBurst: boolean): HeapState {
  const spaces = getHeapSpaceStatistics();
  const [young, old] = ["new_space", "old_space"].map((name) =>
    spaces.find((each) => each.space_name === name),
  );
  return {
    isBurst,
    young: young?.space_size ?? 0,
    old: old?.space_size ?? 0,
    oldUsed: old?.space_used_size ?? 0,
  };
}
