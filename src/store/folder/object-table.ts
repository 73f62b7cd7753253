import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { asJson } from "../../api/json.js";
import { Event, Namespace, Secret } from "../../api/kubernetes/core.js";
import type { KubeObject } from "../../api/object.js";
import { systemClock, timestamp } from "../../time/clock.js";
import { dataFilesOf } from "./data-files.js";
import { caPairsIn } from "./state/ca-pairs.js";
import { idOf, type ObjectRecord, resourceOf } from "./state/records.js";
import type { StateFolder } from "./state/state-folder.js";

const MOST_EVENTS = 1000;

/** One write. After a deletion, `object` is the last state, with the deletion's version. */
export interface TableChange {
  readonly id: string;
  readonly before: KubeObject | undefined;
  readonly object: KubeObject;
  readonly deleted: boolean;
}

/** The life of stored objects: identity, versions, finalizers, dependents and implied namespaces. */
export class ObjectTable {
  readonly state: StateFolder;
  /** Called within each write, so they must not write themselves. */
  readonly listeners = new Set<(change: TableChange) => void>();
  readonly #uids = new Set<string | undefined>();
  readonly #dependents = new Map<string | undefined, Set<string>>();
  /** Starts from the clock, so that the version of a deletion, which no record keeps, is not used again. */
  #version = systemClock.now().getTime() * 1000;

  constructor(state: StateFolder) {
    this.state = state;
    for (const [id, { object }] of state.all()) {
      this.#index(id, undefined, object);
      this.#version = Math.max(this.#version, Number(object.metadata.resourceVersion));
    }
  }

  get version(): string {
    return String(this.#version);
  }

  /** Makes `wanted` the object at `id`, with its bookkeeping. Writes nothing if it is so already. */
  write(id: string, wanted: KubeObject, declared = this.state.get(id)?.declared): KubeObject {
    const record = this.state.get(id);
    const before = record?.object;
    const object = this.#completed(wanted, before);
    const isChanged = !isDeepStrictEqual(object, before);
    if (!isChanged && isDeepStrictEqual(declared, record?.declared)) return object;
    if (object.metadata.deletionTimestamp && !object.metadata.finalizers) return this.#remove(id, object);

    if (!before) this.#implyNamespace(object.metadata.namespace);
    if (isChanged) object.metadata.resourceVersion = String(++this.#version);
    this.state.put(id, { object, declared });
    this.#index(id, before, object);
    if (isChanged) this.#announce({ id, before, object, deleted: false });

    if (resourceOf(id) === Event.plural) this.#forgetOldEvents();
    // The owner may have been deleted while its controller was still creating this object.
    if (this.#isOrphan({ object, declared })) this.delete(id);
    return object;
  }

  /** Deletes an object and its dependents. Returns the object if finalizers hold it. */
  delete(id: string): KubeObject | undefined {
    const record = this.state.get(id);
    if (!record) return undefined;
    const { metadata } = record.object;
    if (!metadata.finalizers) {
      this.#remove(id, record.object);
      return undefined;
    }
    if (metadata.deletionTimestamp) return record.object;

    const marks = {
      deletionTimestamp: timestamp(systemClock.now()),
      generation: (metadata.generation ?? 0) + 1,
      resourceVersion: String(++this.#version),
    };
    const object = { ...record.object, metadata: { ...metadata, ...marks } };
    this.state.put(id, { ...record, object });
    this.#announce({ id, before: record.object, object, deleted: false });
    return object;
  }

  /** Finishes the deletions that a crash cut short. */
  deleteOrphans(): void {
    for (const [id, record] of this.state.all()) {
      if (this.#isOrphan(record) && !this.#adoptCa(id, record.object)) this.delete(id);
    }
  }

  /** An owner whose record was lost comes back from its manifest with a new uid. Its CA must stay with it. */
  #adoptCa(id: string, object: KubeObject): boolean {
    if (caPairsIn(dataFilesOf(object)).length === 0) return false;
    const { namespace, ownerReferences: owners = [] } = object.metadata;
    const ownerReferences = owners.flatMap((reference) => {
      const isOwner = ({ kind, metadata }: KubeObject): boolean =>
        kind === reference.kind &&
        metadata.name === reference.name &&
        (metadata.namespace ?? namespace) === namespace;
      const uid = this.state.all().find(([, record]) => isOwner(record.object))?.[1].object.metadata.uid;
      return uid ? [{ ...reference, uid }] : [];
    });
    if (ownerReferences.length === 0) return false;
    this.write(id, { ...object, metadata: { ...object.metadata, ownerReferences } });
    return true;
  }

  #remove(id: string, last: KubeObject): KubeObject {
    const before = this.state.get(id)?.object;
    const object = { ...last, metadata: { ...last.metadata, resourceVersion: String(++this.#version) } };
    this.state.remove(id);
    this.#index(id, before, undefined);
    this.#announce({ id, before, object, deleted: true });

    for (const dependent of [...(this.#dependents.get(object.metadata.uid) ?? [])]) {
      const record = this.state.get(dependent);
      if (record && this.#isOrphan(record)) this.delete(dependent);
    }
    return object;
  }

  #completed(wanted: KubeObject, before: KubeObject | undefined): KubeObject {
    const object = withDefaults(wanted);
    const { labels, annotations, finalizers, ownerReferences, uid, creationTimestamp } = object.metadata;
    const isSpecChanged = !before || !isDeepStrictEqual(specOf(asJson(object)), specOf(before));
    const metadata = {
      ...object.metadata,
      labels: unlessEmpty(labels),
      annotations: unlessEmpty(annotations),
      finalizers: unlessEmpty(finalizers),
      ownerReferences: unlessEmpty(ownerReferences),
      // A manifest from a backup keeps its uid, by which its dependents know it.
      uid: before?.metadata.uid ?? (uid && !this.#uids.has(uid) ? uid : randomUUID()),
      creationTimestamp:
        before?.metadata.creationTimestamp ?? creationTimestamp ?? timestamp(systemClock.now()),
      deletionTimestamp: before?.metadata.deletionTimestamp,
      generation: (before?.metadata.generation ?? 0) + (isSpecChanged ? 1 : 0),
      resourceVersion: before?.metadata.resourceVersion,
    };
    return asJson({ ...object, metadata });
  }

  #implyNamespace(name: string | undefined): void {
    if (!name || this.state.get(idOf(Namespace, { name }))) return;
    const declared = impliedNamespace(name);
    this.write(idOf(Namespace, { name }), declared.object, declared);
  }

  /** An object that a manifest declares is not deleted with its owners. */
  #isOrphan({ object, declared }: ObjectRecord): boolean {
    const owners = object.metadata.ownerReferences;
    return !declared && owners !== undefined && !owners.some(({ uid }) => this.#uids.has(uid));
  }

  #forgetOldEvents(): void {
    const events = this.state.of(Event.plural);
    for (const id of events.keys()) {
      if (events.size <= MOST_EVENTS) return;
      this.delete(id);
    }
  }

  #index(id: string, before: KubeObject | undefined, after: KubeObject | undefined): void {
    this.#uids.delete(before?.metadata.uid);
    for (const { uid } of before?.metadata.ownerReferences ?? []) {
      this.#dependents.get(uid)?.delete(id);
      if (this.#dependents.get(uid)?.size === 0) this.#dependents.delete(uid);
    }
    if (after) this.#uids.add(after.metadata.uid);
    for (const { uid } of after?.metadata.ownerReferences ?? []) {
      this.#dependents.set(uid, (this.#dependents.get(uid) ?? new Set<string>()).add(id));
    }
  }

  #announce(change: TableChange): void {
    for (const listener of this.listeners) listener(change);
  }
}

/** What stands for the manifest of a namespace that is used but not declared. */
export function impliedNamespace(name: string): NonNullable<ObjectRecord["declared"]> {
  return { file: "", object: { apiVersion: "v1", kind: Namespace.kind, metadata: { name } } };
}

/** All of an object but its metadata and status. */
export function specOf({ metadata, status, ...spec }: KubeObject & { status?: unknown }): object {
  return spec;
}

function withDefaults(object: KubeObject): KubeObject {
  if (object.apiVersion !== "v1") return object;
  if (object.kind === Secret.kind) return { type: "Opaque", ...object } as Secret;
  if (object.kind !== Namespace.kind) return object;
  const labels = { ...object.metadata.labels, "kubernetes.io/metadata.name": object.metadata.name };
  return { ...object, metadata: { ...object.metadata, labels }, status: { phase: "Active" } } as Namespace;
}

function unlessEmpty<T extends object>(value: T | undefined): T | undefined {
  return value && Object.keys(value).length > 0 ? value : undefined;
}
