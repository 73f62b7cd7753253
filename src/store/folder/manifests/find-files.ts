import { readdirSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { FORMAT_FILE } from "../state/format.js";

const MANIFEST_NAME = /\.(ya?ml|json)$/i;

/** What is under a folder of manifests. */
export interface FoundFiles {
  /** Each file, in order of name, with a stamp that changes when the file does. */
  readonly files: Map<string, string>;
  readonly folders: string[];
  /** Folders that could not be listed, and why. */
  readonly unreadable: Map<string, string>;
}

/** The manifest files under `root`, through links. Hidden names, `node_modules` and state are passed over. */
export function findManifestFiles(root: string): FoundFiles {
  const found: FoundFiles = { files: new Map(), folders: [], unreadable: new Map() };
  const seen = new Set<string>();

  const visit = (path: string): void => {
    try {
      const stats = statSync(path);
      if (stats.isDirectory()) enter(path);
      else if (stats.isFile() && MANIFEST_NAME.test(path)) {
        found.files.set(path, `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`);
      }
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      const isStrayLink =
        (code === "ENOENT" || code === "ELOOP") && path !== root && !MANIFEST_NAME.test(path);
      if (!isStrayLink) found.unreadable.set(path, message);
    }
  };

  const enter = (folder: string): void => {
    const real = realpathSync.native(folder);
    if (seen.has(real)) return;
    seen.add(real);

    const names = readdirSync(folder).sort();
    if (names.includes(FORMAT_FILE)) return;
    found.folders.push(folder);
    for (const name of names) {
      if (!name.startsWith(".") && name !== "node_modules") visit(join(folder, name));
    }
  };

  visit(root);
  return found;
}
