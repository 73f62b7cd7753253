import { statSync } from "node:fs";
import { resolve } from "node:path";
import type { Kind } from "../../api/kind.js";
import { MINUTE, SECOND, sleep, systemClock } from "../../time/clock.js";
import type { Store } from "../store.js";
import { StoreError } from "../store-error.js";
import { HeldState } from "./held-state.js";
import { findManifestFiles } from "./manifests/find-files.js";
import { ManifestFolder } from "./manifests/manifest-folder.js";
import { describeProblem, type ManifestProblem } from "./manifests/problem.js";
import { watchFolder } from "./manifests/watch-folder.js";
import { HolderConnection } from "./sharing/connection.js";
import { findHolder, type Lock, tryLock } from "./sharing/lock.js";
import { checkFormat, createStateFolder } from "./state/format.js";
import { writeManifestProblems } from "./state/problems-file.js";
import { type FolderLog, lockLost } from "./state/state-folder.js";

/** Files are checked against their records in turn, so that thousands of Secrets cost little at any moment. */
const UPKEEP_INTERVAL = 2 * SECOND;
const AUDITS_PER_UPKEEP = 20;
const KEPT_KEYS_INTERVAL = MINUTE;

/** Which folders a store works on. */
export interface FolderOptions {
  /** The folder of manifests. Without one, what earlier manifests declared is left as it is. */
  readonly manifests?: string;
  readonly state: string;
  readonly kinds: readonly Kind[];
  readonly log: FolderLog;
  /** Follows changes to the manifests, and logs each problem in them once. */
  readonly watch?: boolean;
}

/** A store on a folder, locked for this process until it is closed. */
export interface FolderStore extends Store {
  /** What is wrong in the manifests now. `describeProblem` makes a line of each. */
  problems(): readonly ManifestProblem[];
  /** Aborts, with the error to report, if the state folder is removed. No write succeeds after that. */
  readonly lost: AbortSignal;
}

/** Locks and opens a state folder, making it if need be, and loads the manifests into it. */
export async function openFolderStore(options: FolderOptions): Promise<FolderStore> {
  const { manifests, state, kinds, log } = options;
  if (manifests !== undefined) checkManifestFolder(manifests, state);
  createStateFolder(state);
  checkFormat(state);

  const lock = await lockAsOwner(state);
  const held = new HeldState(state, lock, kinds, log);
  const { table, store } = held;
  let following: Following | undefined;
  try {
    table.state.keptKeys.audit();
    table.state.removeUnfinished();
    table.state.audit(Number.POSITIVE_INFINITY);
    following = manifests === undefined ? undefined : followManifests(manifests, held, options);
    table.deleteOrphans();
  } catch (error) {
    following?.stop();
    held.release();
    throw error;
  }
  held.serve({ newKinds: following?.reload });

  const losing = new AbortController();
  const upkeep = setInterval(() => {
    if (!lock.isIntact()) losing.abort(lockLost(state));
    table.state.audit(AUDITS_PER_UPKEEP);
    if (following?.folder.isUnfinished) following.reload();
  }, UPKEEP_INTERVAL).unref();
  const keptKeysUpkeep = setInterval(() => table.state.keptKeys.audit(), KEPT_KEYS_INTERVAL).unref();

  return {
    servedVersion: store.servedVersion.bind(store),
    get: store.get.bind(store),
    list: store.list.bind(store),
    watch: store.watch.bind(store),
    create: store.create.bind(store),
    patch: store.patch.bind(store),
    apply: store.apply.bind(store),
    delete: store.delete.bind(store),
    call: store.call.bind(store),
    problems: () => following?.folder.problems ?? [],
    lost: losing.signal,
    async close() {
      clearInterval(upkeep);
      clearInterval(keptKeysUpkeep);
      following?.stop();
      held.release();
    },
  };
}

interface Following {
  readonly folder: ManifestFolder;
  reload(): void;
  stop(): void;
}

function followManifests(
  root: string,
  { table, kinds }: HeldState,
  { log, watch, state }: FolderOptions,
): Following {
  const folder = new ManifestFolder(root, table, kinds);
  let found = findManifestFiles(root);

  const reload = (): void => {
    const known = new Set(folder.problems.map(describeProblem));
    folder.load(found);
    try {
      writeManifestProblems(state, folder.problems);
    } catch (error) {
      log.warn(
        { cause: (error as Error).message },
        "cannot note the manifests' problems for status and the page",
      );
    }
    if (!watch) return;
    for (const problem of folder.problems) {
      const line = describeProblem(problem);
      if (!known.has(line)) log[problem.severity === "error" ? "error" : "warn"](line);
    }
    if (known.size > 0 && folder.problems.length === 0) log.info("the manifests are valid again");
  };
  reload();

  if (!watch) return { folder, reload, stop: () => undefined };
  const stop = watchFolder(root, found, (changed) => {
    found = changed;
    reload();
  });
  return { folder, reload, stop };
}

function checkManifestFolder(manifests: string, state: string): void {
  if (!statSync(manifests, { throwIfNoEntry: false })?.isDirectory()) {
    throw new StoreError(
      "NotFound",
      `${manifests} is not a folder; name the folder that holds the manifests`,
    );
  }
  if (resolve(manifests) === resolve(state)) {
    throw new StoreError("Invalid", `${state} holds the manifests; the state needs a folder of its own`);
  }
}

async function lockAsOwner(state: string): Promise<Lock> {
  // Another process may be trying for the lock at the same moment and about to give up, so one failed try is not
  // enough.
  for (let sightings = 0; ; ) {
    const holder = await findHolder(state);
    if (!holder) {
      const lock = await tryLock(state, "owner");
      if (lock) return lock;
    } else if (holder.role === "guest") {
      const guest = new HolderConnection(holder);
      // A guest that has left may not have answered.
      await guest
        .ask({ method: "leave" })
        .catch((error: unknown) => {
          if (guest.isOpen) throw error;
        })
        .finally(() => guest.close());
      continue;
    } else {
      holder.socket.destroy();
      if (++sightings === 4) {
        const cure = "stop it, or choose another --state";
        throw new StoreError("Conflict", `${state} is locked: in use by process ${holder.pid}; ${cure}`);
      }
    }
    await sleep(systemClock, 10 + Math.random() * 60);
  }
}
