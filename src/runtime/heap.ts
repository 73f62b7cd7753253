import { setFlagsFromString } from "node:v8";

/**
 * Keeps the heap close to what is in use. V8 sizes it by the machine's memory: on a large node it lets
 * garbage grow to three times the caches, and the young generation to 48 MiB, or to 192 MiB on Node 24.
 * V8 reads both settings at each collection, so they hold however the program was started.
 * Call it before the operator's modules load, since loading them grows the young generation.
 */
export function keepHeapSmall(): void {
  setFlagsFromString("--heap-growing-percent=25");
  setFlagsFromString("--semi-space-growth-factor=1");
}
