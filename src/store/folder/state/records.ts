import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { HistoryBatch } from "../../../api/certloom/history-batch.js";
import { type Kind, resourceName } from "../../../api/kind.js";
import { Secret } from "../../../api/kubernetes/core.js";
import { type KubeObject, keyOf, type ObjectRef } from "../../../api/object.js";
import { StoreError } from "../../store-error.js";
import { PRIVATE_FILE, PRIVATE_FOLDER } from "./format.js";

const IRREPLACEABLE = [Secret, HistoryBatch].map(resourceName);

/** One object as it is kept. */
export interface ObjectRecord {
  readonly object: KubeObject;
  /** The last good manifest of the object, and its file relative to the folder of manifests. */
  readonly declared?: { readonly file: string; readonly object: KubeObject };
}

/** What names an object among all others, and is its path under `STATE/objects`. */
export function idOf(kind: Kind, { name, namespace }: ObjectRef): string {
  return `${resourceName(kind)}/${keyOf({ name, namespace: kind.namespaced ? namespace : undefined })}`;
}

/** The resource name at the start of an id. */
export function resourceOf(id: string): string {
  return id.slice(0, id.indexOf("/"));
}

/** Every record by id, oldest write first. `damaged` hears of those that can be made again. */
export function readRecords(state: string, damaged: (file: string) => void): [string, ObjectRecord][] {
  const root = join(state, "objects");
  const records: [string, ObjectRecord][] = [];
  if (!existsSync(root)) return records;

  for (const entry of readdirSync(root, { recursive: true, withFileTypes: true })) {
    if (!entry.isFile() || entry.name.startsWith(".")) continue;
    const file = join(entry.parentPath, entry.name);
    const id = relative(root, file);
    const record = parseRecord(readFileSync(file, "utf8"));
    if (record && id === `${resourceOf(id)}/${keyOf(record.object.metadata)}`) records.push([id, record]);
    else if (record || resourceOf(id) !== Secret.plural) damaged(file);
    else {
      // Going on would replace a key, perhaps a CA's, that can still be saved.
      const cure = "restore it from a backup, or delete it to give up that Secret and its files";
      throw new StoreError("Invalid", `${file} is damaged; ${cure}`);
    }
  }
  const version = ({ object }: ObjectRecord): number => Number(object.metadata.resourceVersion);
  return records.sort(([, a], [, b]) => version(a) - version(b));
}

function parseRecord(text: string): ObjectRecord | undefined {
  try {
    const record: ObjectRecord = JSON.parse(text);
    return Number(record.object.metadata.resourceVersion) > 0 ? record : undefined;
  } catch {
    return undefined;
  }
}

/** Replaces a record whole or not at all. Only what cannot be made again waits for the disk. */
export function writeRecord(state: string, id: string, record: ObjectRecord): void {
  const file = join(state, "objects", id);
  const draft = join(state, "objects", ".draft");
  mkdirSync(dirname(file), PRIVATE_FOLDER);
  try {
    writeFileSync(draft, `${JSON.stringify(record)}\n`, {
      ...PRIVATE_FILE,
      flush: IRREPLACEABLE.includes(resourceOf(id)),
    });
    renameSync(draft, file);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}

/** Removes a record, if it is there. */
export function removeRecord(state: string, id: string): void {
  rmSync(join(state, "objects", id), { force: true });
}
