import { isDeepStrictEqual } from "node:util";
import { asJson } from "../../api/json.js";
import { apiVersionOf, type Kind, resourceName } from "../../api/kind.js";
import { Namespace, type Secret } from "../../api/kubernetes/core.js";
import { type KubeObject, keyOf, type ObjectMeta, type ObjectRef } from "../../api/object.js";
import { isSelected } from "../selection.js";
import type {
  ApplyOptions,
  Draft,
  Fields,
  MergePatch,
  Preconditions,
  Selection,
  Store,
  WatchEvent,
  WriteOptions,
} from "../store.js";
import { StoreError } from "../store-error.js";
import { dataFilesOf } from "./data-files.js";
import { applyFields, releaseChangedFields } from "./field-ownership.js";
import { mergePatch } from "./merge.js";
import { objectProblems } from "./object-rules.js";
import { type ObjectTable, specOf, type TableChange } from "./object-table.js";
import { idOf } from "./state/records.js";

/** The kinds that a store serves, by resource name. */
export type ServedKinds = Map<string, Kind>;

type Written = { metadata?: Partial<ObjectMeta>; status?: unknown };

/** The `Store` of the process that holds a state folder's lock. Callers get copies, never its own objects. */
export class TableStore implements Store {
  readonly #table: ObjectTable;
  readonly #kinds: ServedKinds;
  #isClosed = false;

  constructor(table: ObjectTable, kinds: ServedKinds) {
    this.#table = table;
    this.#kinds = kinds;
  }

  async servedVersion(kind: Kind): Promise<string | undefined> {
    const served = this.#kinds.get(resourceName(kind));
    return served && apiVersionOf(served);
  }

  async get<T extends KubeObject>(kind: Kind<T>, ref: ObjectRef): Promise<T | undefined> {
    const object = this.#find(kind, ref);
    return object && view<T>(object);
  }

  async list<T extends KubeObject>(kind: Kind<T>, selection: Selection = {}): Promise<T[]> {
    return this.#select(kind, selection);
  }

  async watch<T extends KubeObject>(
    kind: Kind<T>,
    selection: Selection,
    report: (event: WatchEvent<T>) => void,
    signal: AbortSignal,
  ): Promise<void> {
    if (signal.aborted) return;
    // Watchers are told only after the write has finished, so that they may write too.
    const send = (event: WatchEvent<T>): void => queueMicrotask(() => signal.aborted || report(event));
    const prefix = `${resourceName(kind)}/`;
    const listener = ({ id, before, object, deleted }: TableChange): void => {
      if (!id.startsWith(prefix)) return;
      if (!deleted && isSelected(object, selection))
        send({ type: "changed", object: view(object, selection) });
      else if (before && isSelected(before, selection))
        send({ type: "deleted", object: view(object, selection) });
    };

    if (this.#kinds.has(resourceName(kind))) {
      send({ type: "listing" });
      for (const object of this.#select(kind, selection)) send({ type: "listed", object });
      send({ type: "synced", resourceVersion: this.#table.version });
      this.#table.listeners.add(listener);
    } else {
      send({ type: "unserved" });
    }
    await new Promise((resolve) => signal.addEventListener("abort", resolve, { once: true }));
    this.#table.listeners.delete(listener);
  }

  async create<T extends KubeObject>(kind: Kind<T>, draft: Draft<T>): Promise<T> {
    const { metadata } = draft;
    if (this.#find(kind, metadata)) {
      throw new StoreError("AlreadyExists", `${kind.kind} ${keyOf(metadata)} already exists`);
    }
    return this.#write(kind, metadata, mergePatch(this.#blank(kind, metadata), writable(draft, {})));
  }

  async patch<T extends KubeObject>(
    kind: Kind<T>,
    ref: ObjectRef,
    patch: MergePatch<T>,
    options: WriteOptions = {},
  ): Promise<T> {
    const current = this.#find(kind, ref) ?? notFound(kind, ref);
    checkPreconditions(current, (patch as Written).metadata);
    const patched = mergePatch(current, writable(patch as Written, options)) as KubeObject;
    return this.#write(kind, ref, releaseChangedFields(current, patched));
  }

  async apply<T extends KubeObject>(
    kind: Kind<T>,
    ref: ObjectRef,
    fields: Fields<T>,
    options: ApplyOptions,
  ): Promise<T> {
    const current =
      this.#find(kind, ref) ?? (options.subresource ? notFound(kind, ref) : this.#blank(kind, ref));
    checkPreconditions(current, (fields as Written).metadata);
    const withoutNulls = mergePatch({}, writable(fields as Written, options)) as object;
    return this.#write(kind, ref, applyFields(current, withoutNulls, options));
  }

  async delete<T extends KubeObject>(
    kind: Kind<T>,
    ref: ObjectRef,
    preconditions?: Preconditions,
  ): Promise<T | undefined> {
    const current = this.#find(kind, ref);
    if (!current) return undefined;
    checkPreconditions(current, preconditions);
    this.#checkOpen();

    if (resourceName(kind) === Namespace.plural) {
      for (const [id, { object }] of this.#table.state.all()) {
        if (object.metadata.namespace === ref.name) this.#table.delete(id);
      }
    }
    const held = this.#table.delete(idOf(kind, ref));
    return held && view<T>(held);
  }

  async call(path: string): Promise<unknown> {
    throw new StoreError("Unserved", `${path} needs a cluster; a folder has no such API`);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
  }

  #served(kind: Kind): Kind {
    const served = this.#kinds.get(resourceName(kind));
    if (!served) throw new StoreError("Unserved", `a folder does not serve ${resourceName(kind)}`);
    return served;
  }

  #find(kind: Kind, ref: ObjectRef): KubeObject | undefined {
    return this.#table.state.get(idOf(this.#served(kind), ref))?.object;
  }

  #select<T extends KubeObject>(kind: Kind<T>, selection: Selection): T[] {
    return [...this.#table.state.of(resourceName(this.#served(kind)))]
      .filter(([, { object }]) => isSelected(object, selection))
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([, { object }]) => view<T>(object, selection));
  }

  #blank(kind: Kind, { name, namespace }: ObjectRef): KubeObject {
    const metadata = kind.namespaced ? { name, namespace } : { name };
    return { apiVersion: apiVersionOf(this.#served(kind)), kind: kind.kind, metadata };
  }

  #write<T extends KubeObject>(kind: Kind<T>, ref: ObjectRef, wanted: unknown): T {
    this.#checkOpen();
    const next = asJson(wanted) as KubeObject;
    const current = this.#find(kind, ref);
    const served = this.#served(kind);

    // An unchanged spec is not judged again, so that a status or finalizer can always be written.
    const isSameSpec = current && isDeepStrictEqual(specOf(current), specOf(next));
    const problems = objectProblems(isSameSpec ? { ...served, validate: undefined } : served, next);
    const refusal =
      problems.map(({ message }) => message).join("; ") || (current && frozenField(current, next));
    if (refusal) throw new StoreError("Invalid", `${kind.kind} ${keyOf(ref)} is invalid: ${refusal}`);
    return view(this.#table.write(idOf(served, ref), next));
  }

  #checkOpen(): void {
    if (this.#isClosed) throw new StoreError("Unavailable", "the state folder is closed");
  }
}

function view<T extends KubeObject>(object: KubeObject, { metadataOnly }: Selection = {}): T {
  const { apiVersion, kind, metadata } = object;
  return asJson(metadataOnly ? { apiVersion, kind, metadata } : object) as T;
}

/** The part of a write that its subresource lets through, less the fields that the store keeps itself. */
function writable(written: Written, { subresource }: WriteOptions): object {
  const { metadata, status, apiVersion, kind, ...spec } = written as Written & Partial<KubeObject>;
  if (subresource) return asJson({ status });
  const { labels, annotations, finalizers, ownerReferences } = metadata ?? {};
  const settable = asJson({ labels, annotations, finalizers, ownerReferences });
  return asJson({ ...(Object.keys(settable).length > 0 && { metadata: settable }), ...spec });
}

function checkPreconditions({ kind, metadata }: KubeObject, expected: Preconditions = {}): void {
  for (const field of ["uid", "resourceVersion"] as const) {
    if (!expected[field] || expected[field] === metadata[field]) continue;
    throw new StoreError("Conflict", `${kind} ${keyOf(metadata)} has changed since it was read`);
  }
}

function frozenField(current: Secret, next: Secret): string | undefined {
  if (current.kind === "Secret" && next.type && next.type !== current.type) return "type is immutable";
  const isEdited = (): boolean =>
    !next.immutable || !isDeepStrictEqual(dataFilesOf(current), dataFilesOf(next));
  return current.immutable && isEdited() ? "data is immutable while `immutable` is set" : undefined;
}

function notFound(kind: Kind, ref: ObjectRef): never {
  throw new StoreError("NotFound", `${kind.kind} ${keyOf(ref)} not found`);
}
