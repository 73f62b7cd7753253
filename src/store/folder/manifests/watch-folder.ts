import { type FSWatcher, watch } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { SECOND } from "../../../time/clock.js";
import { type FoundFiles, findManifestFiles } from "./find-files.js";

/** Notifications miss swapped links and network mounts, so the folder is also looked at this often. */
const POLL = 2 * SECOND;
/** Thousands of files are looked at less often, so that looking takes a small share of a core. */
const POLL_PER_FILE = 10;
/** An editor empties or moves a file before it writes the new one. A change counts once it has stood this long. */
const QUIET = 150;
/** A folder that is never quiet is loaded all the same after this many looks. */
const MOST_LOOKS = 20;

/** Calls `changed` whenever the manifests under `root` differ from `loaded`. Returns a function that stops it. */
export function watchFolder(
  root: string,
  loaded: FoundFiles,
  changed: (found: FoundFiles) => void,
): () => void {
  let [reported, seen] = [loaded, loaded];
  let looks = 0;
  let watchers: FSWatcher[] = [];
  let timer: NodeJS.Timeout | undefined;
  let isLookNear = false;

  const lookIn = (delay: number): void => {
    if (isLookNear) return;
    isLookNear = delay < POLL;
    clearTimeout(timer);
    timer = setTimeout(look, delay);
  };

  const look = (): void => {
    const found = findManifestFiles(root);
    const isQuiet = isDeepStrictEqual(found, seen) || ++looks >= MOST_LOOKS;
    seen = found;
    isLookNear = false;
    lookIn(isQuiet ? Math.max(POLL, found.files.size * POLL_PER_FILE) : QUIET);
    if (!isQuiet) return;

    looks = 0;
    if (isDeepStrictEqual(found, reported)) return;
    reported = found;
    listen(found.folders);
    changed(found);
  };

  const listen = (folders: readonly string[]): void => {
    for (const watcher of watchers) watcher.close();
    watchers = folders.flatMap((folder) => {
      try {
        return watch(folder, () => lookIn(QUIET / 3)).on("error", () => lookIn(QUIET));
      } catch {
        return []; // Gone again, or the system has no watches left. Polling covers both.
      }
    });
  };

  listen(loaded.folders);
  lookIn(QUIET);
  return () => {
    clearTimeout(timer);
    listen([]);
  };
}
