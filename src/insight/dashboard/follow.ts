import { Certificate } from "../../api/cert-manager/certificate.js";
import { messageOf } from "../../runtime/log.js";
import type { Store } from "../../store/store.js";
import { SECOND, sleep, systemClock } from "../../time/clock.js";
import { mayList } from "../objects/lookup.js";
import type { RowLog } from "./row-log.js";
import { StoreWatch, type StoreWatchOptions } from "./store-watch.js";

/** Which store to follow. */
export interface FollowOptions extends Omit<StoreWatchOptions, "namespace"> {
  /** Opens the store for as long as `work` runs. `namespace` is the user's own. */
  withStore(
    work: (opened: { readonly store: Store; readonly namespace: string }) => Promise<void>,
  ): Promise<void>;
  /** Otherwise all namespaces are shown, if the user may list them. */
  readonly isConfined: boolean;
  /** Hears of each watch once it has filled the row log. */
  onWatch(watch: StoreWatch): void;
}

const BETWEEN_TRIES = 2 * SECOND;

/**
 * Keeps a row log current until `signal` aborts. After a failure the store is opened and read anew, so that
 * nothing from before an outage, or from a removed state folder, passes for current. Only the first try may fail it.
 */
export async function followStore(
  rowLog: RowLog,
  options: FollowOptions,
  signal: AbortSignal,
): Promise<void> {
  const { withStore, isConfined, onWatch, ...shared } = options;
  let hasWorked = false;
  while (!signal.aborted) {
    try {
      await withStore(async ({ store, namespace }) => {
        const seesAll = !isConfined && (await mayList(store, Certificate, undefined));
        const watch = new StoreWatch(store, rowLog, {
          ...shared,
          namespace: seesAll ? undefined : namespace,
        });
        await watch.run(signal, () => {
          hasWorked = true;
          onWatch(watch);
        });
      });
    } catch (error) {
      if (!hasWorked) throw error;
      rowLog.outage = messageOf(error);
      await sleep(systemClock, BETWEEN_TRIES, signal);
    }
  }
}
