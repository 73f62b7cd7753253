import { statSync } from "node:fs";
import { join } from "node:path";
import { FORMAT_FILE } from "../../store/folder/state/format.js";

/** What tells a state folder from an earlier one at the same path. Nothing for a cluster, or while it is gone. */
export function identityOf(state: string | undefined): string | undefined {
  const stats =
    state === undefined ? undefined : statSync(join(state, FORMAT_FILE), { throwIfNoEntry: false });
  return stats && `${stats.ino} ${stats.mtimeMs}`;
}
