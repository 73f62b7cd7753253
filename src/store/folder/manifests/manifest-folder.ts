import { relative } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { Namespace, type Secret } from "../../../api/kubernetes/core.js";
import type { KubeObject } from "../../../api/object.js";
import { systemClock, timestamp } from "../../../time/clock.js";
import { failedWith } from "../../store-error.js";
import { releaseChangedFields } from "../field-ownership.js";
import { mergeEdit } from "../merge.js";
import { impliedNamespace, type ObjectTable, specOf } from "../object-table.js";
import { relinkedRotationSecrets } from "../rotation-secrets.js";
import { idOf, type ObjectRecord, resourceOf } from "../state/records.js";
import type { ServedKinds } from "../table-store.js";
import { gatherDeclarations } from "./duplicates.js";
import type { FoundFiles } from "./find-files.js";
import { describeObject, type FilePosition, type ManifestProblem } from "./problem.js";
import { type ManifestFile, readManifestFile, refusedFile } from "./read-manifests.js";

type Declared = NonNullable<ObjectRecord["declared"]>;

/** Keeps the stored objects in step with a folder of manifests. */
export class ManifestFolder {
  /** What was wrong at the last load. */
  problems: readonly ManifestProblem[] = [];
  /** Whether the last load left work: a write failed, or an object must finish going before it comes back. */
  isUnfinished = false;
  readonly #root: string;
  readonly #table: ObjectTable;
  readonly #kinds: ServedKinds;
  #read = new Map<string, { stamp: string; content: ManifestFile }>();

  constructor(root: string, table: ObjectTable, kinds: ServedKinds) {
    this.#root = root;
    this.#table = table;
    this.#kinds = kinds;
  }

  /** Stores what `found` declares, and deletes what it no longer does. */
  load(found: FoundFiles): void {
    const contents = this.#readChanged(found);
    const files = [...contents.values()];
    const {
      byId,
      contested,
      problems: duplicates,
    } = gatherDeclarations(files.flatMap((file) => file.manifests));
    const problems = [...files.flatMap((file) => file.problems), ...duplicates];
    const illegible = [...contents].filter(([, { isLegible }]) => !isLegible);
    const isIllegible = isAmong(illegible.map(([file]) => this.#relative(file)));

    this.isUnfinished = false;
    const attempt = (place: FilePosition, object: KubeObject, write: () => void): void => {
      try {
        write();
      } catch (error) {
        if (!failedWith(error, "Unavailable")) throw error;
        this.isUnfinished = true;
        problems.push({
          ...place,
          severity: "error",
          object: describeObject(object),
          message: error.message,
        });
      }
    };

    // Age settles conflicts between objects. Those of one load are equally old, however long the load takes.
    const loadedAt = timestamp(systemClock.now());
    for (const [id, { object, valid, file, line }] of byId) {
      if (!valid || (contested.has(id) && this.#table.state.get(id)?.declared?.file)) continue;
      attempt({ file, line }, object, () =>
        this.#declare(id, { file: this.#relative(file), object }, loadedAt),
      );
    }

    for (const [id, secret] of relinkedRotationSecrets(this.#table.state)) {
      attempt({ file: this.#root }, secret, () => this.#table.write(id, secret));
    }

    // A file that cannot be parsed may still mean to declare its objects, so they are kept.
    const undeclared = this.#table.state
      .all()
      .filter(([id, { declared }]) => declared && !byId.has(id) && !isIllegible(declared.file))
      .filter(([id]) => this.#kinds.has(resourceOf(id)));
    const isNamespace = (id: string): boolean => resourceOf(id) === Namespace.plural;

    for (const [id, { object }] of undeclared.filter(([id]) => !isNamespace(id))) {
      attempt({ file: this.#root }, object, () => this.#table.delete(id));
    }
    const inUse = new Set(this.#table.state.all().map(([, { object }]) => object.metadata.namespace));
    for (const [, { object }] of undeclared.filter(([id]) => isNamespace(id))) {
      attempt({ file: this.#root }, object, () => this.#releaseNamespace(object.metadata.name, inUse));
    }
    this.problems = problems;
  }

  #readChanged({ files, unreadable }: FoundFiles): Map<string, ManifestFile> {
    const kinds = [...this.#kinds.values()];
    const earlier = this.#read;
    this.#read = new Map();
    for (const [file, fileStamp] of files) {
      const stamp = `${fileStamp} ${kinds.length}`;
      const known = earlier.get(file);
      this.#read.set(
        file,
        known?.stamp === stamp ? known : { stamp, content: readManifestFile(file, kinds) },
      );
    }
    const contents = new Map([...this.#read].map(([file, { content }]) => [file, content]));
    for (const [file, cause] of unreadable)
      contents.set(file, refusedFile({ file }, `cannot be read: ${cause}`));
    return contents;
  }

  #declare(id: string, declared: Declared, loadedAt?: string): void {
    const record = this.#table.state.get(id);
    if (record && isNewRequest(record, declared)) this.#table.delete(id);

    const current = this.#table.state.get(id);
    if (!current) {
      const { metadata } = declared.object;
      const creationTimestamp = metadata.creationTimestamp ?? loadedAt;
      this.#table.write(id, { ...declared.object, metadata: { ...metadata, creationTimestamp } }, declared);
    } else if (current.object.metadata.deletionTimestamp) {
      this.isUnfinished = true;
    } else if (!isDeepStrictEqual(current.declared, declared)) {
      // A status in a manifest, as in a backup, is used only when the object is created.
      const [before, after] = [current.declared, declared].map(
        (each) => each && { ...each.object, status: null },
      );
      const edited = mergeEdit(
        current.object,
        before ?? placeholdersOf(declared.object),
        after,
      ) as KubeObject;
      this.#table.write(id, releaseChangedFields(current.object, edited), declared);
    }
  }

  /** A namespace without a manifest lasts for as long as anything is in it. */
  #releaseNamespace(name: string, inUse: Set<string | undefined>): void {
    const id = idOf(Namespace, { name });
    if (inUse.has(name)) this.#declare(id, impliedNamespace(name));
    else this.#table.delete(id);
  }

  #relative(file: string): string {
    return relative(this.#root, file);
  }
}

/**
 * What counts as declared before, for an object that had no manifest, or whose record was lost. An empty value
 * in a Secret only holds a place, so it must not wipe the key that is there.
 */
function placeholdersOf({ kind, data = {} }: Secret): object {
  const empty = kind === "Secret" ? Object.entries(data).filter(([, value]) => value === "") : [];
  return { status: null, ...(empty.length > 0 && { data: Object.fromEntries(empty) }) };
}

/** A request is answered once, so an edit to one is a new request. */
function isNewRequest({ declared: earlier }: ObjectRecord, { object }: Declared): boolean {
  if (!earlier || object.kind !== "CertificateRequest") return false;
  return !isDeepStrictEqual(specOf(earlier.object), specOf(object));
}

/** Tells whether a file is one of `paths`, or inside one. The empty path is the whole folder. */
function isAmong(paths: readonly string[]): (file: string) => boolean {
  const among = new Set(paths);
  return (file) => {
    const steps = file.split("/");
    return among.has("") || steps.some((_, index) => among.has(steps.slice(0, index + 1).join("/")));
  };
}
