import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { HistoryBatch } from "../../../api/certloom/history-batch.js";
import { type Kind, resourceName } from "../../../api/kind.js";
import { Secret } from "../../../api/kubernetes/core.js";
import { type KubeObject, keyOf, type ObjectRef } from "../../../api/object.js";
import { dataFilesOf } from "../data-files.js";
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

/** The file of a record. */
export function recordFile(state: string, id: string): string {
  return join(state, "objects", id);
}

/** What a state folder's record files hold. */
export interface ReadRecords {
  /** By id, oldest write first. */
  readonly records: Map<string, ObjectRecord>;
  /** The ids of files that are no record. */
  readonly damaged: string[];
  /** The ids of files that hold the record of another id, as a backup copy beside a record does. */
  readonly misplaced: string[];
}

/** Reads every record. */
export function readRecords(state: string): ReadRecords {
  const root = join(state, "objects");
  const records: [string, ObjectRecord][] = [];
  const damaged: string[] = [];
  const misplaced: string[] = [];

  for (const entry of existsSync(root) ? readdirSync(root, { recursive: true, withFileTypes: true }) : []) {
    if (!entry.isFile() || entry.name.startsWith(".")) continue;
    const file = join(entry.parentPath, entry.name);
    const id = relative(root, file);
    const record = parseRecord(id, readFileSync(file, "utf8"));
    if (!record) damaged.push(id);
    else if (id === `${resourceOf(id)}/${keyOf(record.object.metadata)}`) records.push([id, record]);
    else misplaced.push(id);
  }
  const version = ({ object }: ObjectRecord): number => Number(object.metadata.resourceVersion);
  return { records: new Map(records.sort(([, a], [, b]) => version(a) - version(b))), damaged, misplaced };
}

function parseRecord(id: string, text: string): ObjectRecord | undefined {
  try {
    const record: ObjectRecord = JSON.parse(text);
    const files = dataFilesOf(record.object);
    if (resourceOf(id) === Secret.plural && !files) return undefined;
    return Number(record.object.metadata.resourceVersion) > 0 ? record : undefined;
  } catch {
    return undefined;
  }
}

/** Replaces a record whole or not at all. Only what cannot be made again waits for the disk. */
export function writeRecord(state: string, id: string, record: ObjectRecord): void {
  const file = recordFile(state, id);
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
  rmSync(recordFile(state, id), { force: true });
}
