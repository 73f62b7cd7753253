import { existsSync, readdirSync, rmdirSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Logger } from "pino";
import { ConfigMap, Secret } from "../../../api/kubernetes/core.js";
import { StoreError } from "../../store-error.js";
import { dataFilesOf } from "../data-files.js";
import { discard, publishVersion, repair, stageVersion, tidy } from "./data-folder.js";
import { type ObjectRecord, readRecords, removeRecord, resourceOf, writeRecord } from "./records.js";

/** Where a folder store reports. */
export type FolderLog = Pick<Logger, "info" | "warn" | "error">;

const WITH_FILES = [Secret.plural, ConfigMap.plural];

/**
 * The records of a state folder, in memory and on disk alike. A record is the truth, and the files of a
 * Secret or ConfigMap follow it. Calls block, so no other write can come between their steps.
 */
export class StateFolder {
  readonly #path: string;
  readonly #isLocked: () => boolean;
  readonly #log: FolderLog;
  readonly #records = new Map<string, Map<string, ObjectRecord>>();
  /** Objects whose folders still hold an earlier version, or do not show the current one yet. */
  #unsettled = new Set<string>();
  /** The same, but changed since the last audit: a reader may still be in the earlier version. */
  #justChanged = new Set<string>();
  #toAudit: string[] = [];

  constructor(path: string, isLocked: () => boolean, log: FolderLog) {
    this.#isLocked = isLocked;
    this.#path = path;
    this.#log = log;
    const damaged = (file: string): void => log.warn({ file }, "passing over a damaged record");
    for (const [id, record] of readRecords(path, damaged)) this.#group(resourceOf(id)).set(id, record);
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
      this.#attempt(id, () => {
        if (files && repair(folder, files))
          this.#log.warn({ folder }, "restored files that were missing or edited");
      });
    }
  }

  /** Removes what a crash left of a Secret or ConfigMap whose first write never landed. */
  removeUnfinished(): void {
    for (const resource of WITH_FILES) {
      for (const namespace of this.#foldersIn(resource)) {
        for (const id of this.#foldersIn(namespace).filter((each) => !this.get(each))) {
          const folder = join(this.#path, id);
          if (!readdirSync(folder).every((name) => name.startsWith("..v"))) continue;
          tidy(folder);
          rmdirSync(folder);
        }
      }
    }
  }

  #checkLock(): void {
    if (!this.#isLocked()) throw lockLost(this.#path);
  }

  #foldersIn(parent: string): string[] {
    const path = join(this.#path, parent);
    const entries = existsSync(path) ? readdirSync(path, { withFileTypes: true }) : [];
    return entries.filter((entry) => entry.isDirectory()).map(({ name }) => `${parent}/${name}`);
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
