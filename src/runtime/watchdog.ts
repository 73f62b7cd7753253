import { Secret } from "../api/kubernetes/core.js";
import type { Store } from "../store/store.js";
import { failedWith } from "../store/store-error.js";
import { sleep, systemClock } from "../time/clock.js";
import { unlessAborted } from "./abort.js";

/** Work that should end soon. */
export interface DueWork {
  /** The same object for as long as it is the same work. */
  readonly identity: object;
  /** A number that changes whenever the work moves on, if it has steps. */
  readonly progress?: number;
  /** What to say if it is stuck. */
  readonly complaint: string;
}

/** What a watchdog looks at. */
export interface WatchdogOptions {
  dueWork(): DueWork[];
  /** How long work may stand still, in milliseconds. */
  readonly timeout: number;
  readonly store: Pick<Store, "get">;
  /** A namespace in which this program may read. */
  readonly namespace: string;
}

/** Checks are counted, not time. So the time for which the whole process was frozen does not count. */
const CHECKS = 30;

/**
 * Resolves to what is stuck, once some work has stood still for the whole timeout although the store
 * was answering. Resolves to nothing when `signal` aborts.
 */
export async function findStuckWork(
  options: WatchdogOptions,
  signal: AbortSignal,
): Promise<string | undefined> {
  let seen = new Map<object, DueWork & { readonly checks: number }>();
  while (!signal.aborted) {
    await sleep(systemClock, options.timeout / CHECKS, signal);
    const before = seen;
    seen = new Map();
    for (const work of options.dueWork()) {
      const earlier = before.get(work.identity);
      const checks = earlier && earlier.progress === work.progress ? earlier.checks + 1 : 0;
      seen.set(work.identity, { ...work, checks });
    }

    const standingStill = [...seen.values()].filter(({ checks }) => checks > 0);
    if (standingStill.length === 0) continue;
    if (!(await storeAnswers(options, signal))) seen.clear();
    else {
      const stuck = standingStill.find(({ checks }) => checks >= CHECKS);
      if (stuck) return stuck.complaint;
    }
  }
  return undefined;
}

/** Whether a read is answered before the next check. "Not found" and "forbidden" are answers too. */
async function storeAnswers(
  { store, namespace, timeout }: WatchdogOptions,
  signal: AbortSignal,
): Promise<boolean> {
  let answered = false;
  const reading = store.get(Secret, { namespace, name: "certloom-watchdog" }).then(
    () => {
      answered = true;
    },
    (error: unknown) => {
      answered = !failedWith(error, "Unavailable");
    },
  );
  await unlessAborted(signal, unlessAborted(AbortSignal.timeout(Math.ceil(timeout / CHECKS)), reading));
  return answered;
}
