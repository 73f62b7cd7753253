import { inParallel } from "../../concurrency/in-parallel.js";

/** The work on one target. */
export interface TargetJob {
  readonly kind: string;
  readonly namespace: string;
  run(): Promise<void>;
}

/** A target that could not be written. */
export interface TargetFailure {
  readonly kind: string;
  readonly namespace: string;
  readonly error: unknown;
}

/** Enough to keep an API server busy. It also bounds how many copies of a bundle are in memory. */
const IN_FLIGHT = 16;

/** Runs every job, whatever becomes of the others. Resolves to the failures, by namespace. */
export async function fanOut(jobs: Generator<TargetJob>, signal: AbortSignal): Promise<TargetFailure[]> {
  const failures: TargetFailure[] = [];
  await inParallel(jobs, IN_FLIGHT, async ({ kind, namespace, run }) => {
    if (!signal.aborted) await run().catch((error: unknown) => failures.push({ kind, namespace, error }));
  });

  signal.throwIfAborted();
  return failures.sort((a, b) => a.namespace.localeCompare(b.namespace) || a.kind.localeCompare(b.kind));
}
