import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Logger } from "pino";
import { ConfigMap, Secret } from "../../../api/kubernetes/core.js";
import { StoreError } from "../../store-error.js";
import { dataFilesOf } from "../data-files.js";
import {
  type DataFiles,
  discard,
  makePrivate,
  objectFoldersIn,
  publishVersion,
  readVersions,
  repair,
  stageVersion,
  tidy,
} from "./data-folder.js";
import { KeptKeys } from "./kept-keys.js";
import {
  type ObjectRecord,
  readRecords,
  recordFile,
  removeRecord,
  resourceOf,
  writeRecord,
} from "./records.js";
import { recoverCaRecords } from "./recovery.js";

/** Where a folder store reports. */
export type FolderLog = Pick<Logger, "info" | "warn" | "error">;

const WITH_FILES = [Secret.plural, ConfigMap.plural];

/**
 * The records of a state folder, in memory and on disk alike. A record is the truth, and the files of a
 * Secret or ConfigMap follow it. A CA is the exception: its whole files outrank a damaged record, and its key
 * is kept aside before it is overwritten. Calls block, so no other write can come between their steps.
 */
export class StateFolder {
  readonly keptKeys: KeptKeys;
  readonly #path: string;
  readonly #isLocked: () => boolean;
  readonly #log: FolderLog;
  readonly #records = new Map<string, Map<string, ObjectRecord>>();
  /** Objects whose folders still hold an earlier version, or do not show the current one yet. */
  #unsettled = new Set<string>();
  /** The same, but changed since the last audit: a reader may still be in the earlier version. */
  #justChanged = new Set<string>();
  #toAudit: string[] = [];
  /** Records that were made from a CA's files, and are only in memory so far. */
  readonly #recovered = new Set<string>();

  constructor(path: string, isLocked: () => boolean, log: FolderLog) {
    this.#isLocked = isLocked;
    this.#path = path;
    this.#log = log;
    this.keptKeys = new KeptKeys(path, log);

    const { records, damaged, misplaced } = readRecords(path);
    const recovered = recoverCaRecords(path, records);
    for (const id of [...damaged, ...misplaced].filter((each) => !recovered.has(each))) {
      const file = recordFile(path, id);
      if (resourceOf(id) === Secret.plural && damaged.includes(id)) {
        // Going on would replace a key that can still be saved.
        const cure = "restore it from a backup, or delete it to give up that Secret and its files";
        throw new StoreError("Invalid", `${file} is damaged; ${cure}`);
      }
      log.warn({ file }, "passing over a damaged record");
    }
    for (const [id, record] of [...records, ...recovered]) this.#group(resourceOf(id)).set(id, record);
    for (const id of recovered.keys()) this.#recovered.add(id);
  }

  get(id: string): ObjectRecord | undefined {
    return this.#records.get(resourceOf(id))?.get(id);
  }

  /** The records of one resource by id, oldest write first. */
  of(resource: string): ReadonlyMap<string, ObjectRecord> {
    return this.#group(resource);
  }

  all(): [string, ObjectRecord][] {
    return [...this.#records.values()].flatMap((group) => [...group]);
  }

  /** Stores a record. If that fails, nothing has changed. */
  put(id: string, record: ObjectRecord): void {
    this.#checkLock();
    const folder = join(this.#path, id);
    const previous = this.get(id);
    const files = dataFilesOf(record.object);
    const changed = files && !(previous && isDeepStrictEqual(files, dataFilesOf(previous.object)));

    if (changed) this.#keepCaKeys(id, files);

    let version: string | undefined;
    try {
      if (changed && previous && existsSync(folder)) tidy(folder);
      if (changed) version = stageVersion(folder, files);
      writeRecord(this.#path, id, record);
    } catch (error) {
      if (changed) this.#attempt(id, () => (previous ? tidy(folder) : discard(folder)));
      throw unwritable(id, error);
    }
    const group = this.#group(resourceOf(id));
    group.delete(id);
    group.set(id, record);

    if (!files || !version) return;
    const staged = version;
    const published = this.#attempt(id, () => publishVersion(folder, staged, files));
    if (previous || !published) this.#justChanged.add(id);
  }

  remove(id: string): void {
    this.#checkLock();
    this.#keepCaKeys(id, undefined);
    try {
      // Files first: a crash in between brings the object back whole, and leaves no key without a record.
      if (WITH_FILES.includes(resourceOf(id))) discard(join(this.#path, id));
      removeRecord(this.#path, id);
    } catch (error) {
      throw unwritable(id, error);
    }
    this.#group(resourceOf(id)).delete(id);
  }

  /** Repairs the files of up to `most` Secrets and ConfigMaps, going on from where it last stopped. */
  audit(most: number): void {
    if (this.#toAudit.length === 0)
      this.#toAudit = WITH_FILES.flatMap((resource) => [...this.of(resource).keys()]);
    const due = new Set([...this.#unsettled, ...this.#toAudit.splice(0, most)]);
    this.#unsettled = this.#justChanged;
    this.#justChanged = new Set();
    this.#repair([...due].filter((id) => !this.#unsettled.has(id)));
  }

  /** Leaves no earlier version behind. */
  settle(): void {
    this.#repair([...this.#unsettled, ...this.#justChanged]);
  }

  #repair(ids: readonly string[]): void {
    if (!this.#isLocked()) return;
    for (const id of ids) {
      const record = this.get(id);
      const files = record && dataFilesOf(record.object);
      const folder = join(this.#path, id);
      if (!files) continue;
      this.#attempt(id, () => {
        this.#repairRecord(id, record);
        if (repair(folder, files, () => this.#keepCaKeys(id, files)))
          this.#log.warn({ folder }, "restored files that were missing or edited");
      });
    }
  }

  #repairRecord(id: string, record: ObjectRecord): void {
    const file = recordFile(this.#path, id);
    if (this.#recovered.has(id)) {
      writeRecord(this.#path, id, record);
      this.#recovered.delete(id);
      this.#log.error({ file }, "a CA's record was lost or damaged; made it again from the CA's files");
    } else if (!existsSync(file)) {
      writeRecord(this.#path, id, record);
      this.#log.warn({ file }, "restored a record that was deleted");
    } else if (makePrivate(file)) {
      this.#log.warn({ file }, "closed a record that was open to others");
    }
  }

  /** Keeps aside each CA that a Secret has, in its record or on the disk, and that `next` has not. */
  #keepCaKeys(id: string, next: DataFiles | undefined): void {
    if (resourceOf(id) !== Secret.plural) return;
    const record = this.get(id);
    const recorded = record && dataFilesOf(record.object);
    const versions = [...(recorded ? [recorded] : []), ...readVersions(join(this.#path, id))];
    try {
      this.keptKeys.keep(id.slice(`${Secret.plural}/`.length), versions, next);
    } catch (error) {
      throw unwritable(id, error);
    }
  }

  /** Removes what a crash left of a Secret or ConfigMap whose first write never landed. */
  removeUnfinished(): void {
    for (const resource of WITH_FILES) {
      for (const key of objectFoldersIn(join(this.#path, resource))) {
        const id = `${resource}/${key}`;
        const folder = join(this.#path, id);
        if (this.get(id) || !readdirSync(folder).every((name) => name.startsWith("..v"))) continue;
        this.#keepCaKeys(id, undefined);
        discard(folder);
      }
    }
  }

  #checkLock(): void {
    if (!this.#isLocked()) throw lockLost(this.#path);
  }

  #attempt(id: string, action: () => void): boolean {
    try {
      action();
      return true;
    } catch (error) {
      this.#log.error(
        { folder: join(this.#path, id), cause: (error as Error).message },
        "cannot update files",
      );
      return false;
    }
  }

  #group(resource: string): Map<string, ObjectRecord> {
    const group = this.#records.get(resource) ?? new Map();
    this.#records.set(resource, group);
    return group;
  }
}

/** Why a process may no longer write: another may have the folder by now. */
export function lockLost(state: string): StoreError {
  return new StoreError("Unavailable", `${state} or its lock was removed while in use; start Certloom again`);
}

function unwritable(id: string, cause: unknown): StoreError {
  return new StoreError(
    "Unavailable",
    `cannot write ${id} to the state folder: ${(cause as Error).message}`,
    { cause },
  );
}
