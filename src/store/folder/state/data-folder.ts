import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, join } from "node:path";
import { PRIVATE_FILE, PRIVATE_FOLDER } from "./format.js";

// The layout is that of a Secret mounted in a Pod: each KEY links to `..data/KEY`, and `..data` links to
// one version's folder. Replacing that one link changes all keys at once. No key may start with "..".
const CURRENT = "..data";
const NEXT = "..next";

/** The keys of a Secret or ConfigMap, and their bytes. */
export type DataFiles = ReadonlyMap<string, Buffer>;

/** Writes a version that readers do not see yet, and returns its path. This is the step that needs space. */
export function stageVersion(folder: string, files: DataFiles): string {
  mkdirSync(folder, PRIVATE_FOLDER);
  const version = mkdtempSync(join(folder, "..v"));
  try {
    for (const [key, bytes] of files) writeFileSync(join(version, key), bytes, PRIVATE_FILE);
  } catch (error) {
    discard(version);
    throw error;
  }
  return version;
}

/** Shows readers a staged version. The one before stays for those who are reading it, until `tidy`. */
export function publishVersion(folder: string, version: string, files: DataFiles): void {
  for (const key of files.keys()) link(folder, key, `${CURRENT}/${key}`);
  link(folder, CURRENT, basename(version));
  for (const name of readdirSync(folder)) {
    if (!name.startsWith("..") && !files.has(name) && isKeyLink(folder, name)) discard(join(folder, name));
  }
}

/** Removes the versions that are not current. */
export function tidy(folder: string): void {
  const current = linkTarget(join(folder, CURRENT));
  for (const name of readdirSync(folder)) {
    if (name.startsWith("..") && name !== CURRENT && name !== current) discard(join(folder, name));
  }
}

/**
 * Puts right a folder that does not show exactly `files`, to their owner only. Returns whether it had to.
 * `beforeRepair` may save what is there, and stops the repair by throwing.
 */
export function repair(folder: string, files: DataFiles, beforeRepair: () => void): boolean {
  const isBroken = !shows(folder, files);
  if (isBroken) {
    beforeRepair();
    if (lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) chmodSync(folder, PRIVATE_FOLDER.mode);
    else discard(folder);
    publishVersion(folder, stageVersion(folder, files), files);
  }
  tidy(folder);
  return isBroken;
}

/** The files directly in a folder, through links. One that is gone or cannot be read is left out. */
export function readFiles(folder: string): DataFiles {
  const files = new Map<string, Buffer>();
  for (const name of namesIn(folder).filter((each) => !each.startsWith(".."))) {
    try {
      if (statSync(join(folder, name)).isFile()) files.set(name, readFileSync(join(folder, name)));
    } catch {
      // A link whose target is gone.
    }
  }
  return files;
}

/** Every version in a folder: the current one, the files that readers see, then the others. */
export function readVersions(folder: string): DataFiles[] {
  const others = namesIn(folder).filter((name) => name.startsWith("..v"));
  return [CURRENT, ".", ...others].map((name) => readFiles(join(folder, name)));
}

/** The folders two levels under `root`, as `NAMESPACE/NAME`. */
export function objectFoldersIn(root: string): string[] {
  return foldersIn(root).flatMap((namespace) =>
    foldersIn(join(root, namespace)).map((name) => `${namespace}/${name}`),
  );
}

/** The names of the folders in a folder, which need not exist. */
export function foldersIn(parent: string): string[] {
  return namesIn(parent).filter((name) => isFolder(join(parent, name)));
}

function namesIn(folder: string): string[] {
  return isFolder(folder) ? readdirSync(folder) : [];
}

function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}

/** Closes a file or folder to all but its owner. Returns whether it had to. */
export function makePrivate(path: string): boolean {
  const stats = statSync(path);
  if ((stats.mode & 0o077) === 0) return false;
  chmodSync(path, stats.isDirectory() ? PRIVATE_FOLDER.mode : PRIVATE_FILE.mode);
  return true;
}

/** Removes a file, a link or a whole folder. */
export function discard(path: string): void {
  rmSync(path, { recursive: true, force: true });
}

function shows(folder: string, files: DataFiles): boolean {
  try {
    if (readdirSync(join(folder, CURRENT)).length !== files.size) return false;
    return [...files].every(([key, bytes]) => {
      const { mode, size } = statSync(join(folder, key));
      const isPrivate = (mode & 0o077) === 0;
      return (
        isKeyLink(folder, key) &&
        isPrivate &&
        size === bytes.length &&
        readFileSync(join(folder, key)).equals(bytes)
      );
    });
  } catch {
    return false;
  }
}

function link(folder: string, name: string, target: string): void {
  const path = join(folder, name);
  const present = lstatSync(path, { throwIfNoEntry: false });
  if (!present) {
    symlinkSync(target, path);
  } else if (linkTarget(path) !== target) {
    // A copy made without links has a real folder here, which a rename cannot replace.
    if (present.isDirectory()) discard(path);
    discard(join(folder, NEXT));
    symlinkSync(target, join(folder, NEXT));
    renameSync(join(folder, NEXT), path);
  }
}

function isKeyLink(folder: string, key: string): boolean {
  return linkTarget(join(folder, key)) === `${CURRENT}/${key}`;
}

function linkTarget(path: string): string | undefined {
  return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(path) : undefined;
}
