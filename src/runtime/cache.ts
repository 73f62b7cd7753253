import type { Kind } from "../api/kind.js";
import { type KubeObject, keyOf, type ObjectRef } from "../api/object.js";
import { isSelected } from "../store/selection.js";
import type { Selection, WatchEvent } from "../store/store.js";
import { CacheIndex } from "./cache-index.js";
import { packPem } from "./packed-pem.js";
import { SharedValues } from "./shared-values.js";

/** Hears of a change. `before` is missing for a new object, `after` for a deleted one. */
export type CacheListener<T> = (before: T | undefined, after: T | undefined) => void;

/** Finds the objects filed under a key. */
export type Index<T> = (key: string) => T[];

/** `unserved`: the store has no such API, so there are no such objects. */
export type CacheState = "idle" | "loading" | "unserved" | "synced";

/** What a cache needs of its owner. */
export interface CacheHost {
  /** Whether the store keeps no objects in this process. If it does, packing ours would only add to them. */
  readonly isOnlyCopy?: boolean;
  /** Given to several caches, it also makes one value of what their objects repeat, such as an owner's name and uid. */
  readonly values?: SharedValues;
  startWatch(): void;
  /** Hears that an object was passed over because a function could not cope with it. */
  passedOver(object: KubeObject, error: unknown): void;
}

/** The annotations that a metadata-only cache keeps. Other programs' annotations can be as large as the data. */
const OUR_ANNOTATION = /^([^/]*\.)?(cert-manager\.io|certloom\.dev)\//;
const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

/**
 * The objects of one kind, as a watch last reported them or as we last wrote them, whichever is newer.
 * Its objects are shared, so they must not be changed.
 */
export class Cache<T extends KubeObject> {
  readonly kind: Kind<T>;
  readonly selection: Selection;

  readonly #host: CacheHost;
  readonly #objects = new Map<string, T>();
  readonly #values: SharedValues;
  readonly #indexes = new Map<unknown, CacheIndex<T>>();
  readonly #listeners = new Set<CacheListener<T>>();
  /** The uids of objects that we deleted and the watch still knows. */
  readonly #deleted = new Set<string | undefined>();
  #awaitingState: (() => void)[] = [];
  #state: CacheState = "idle";
  #watchedVersion = 0;
  #listing: { readonly listed: Set<string>; readonly written: Set<string> } | undefined;

  constructor(kind: Kind<T>, selection: Selection, host: CacheHost) {
    this.kind = kind;
    this.selection = selection;
    this.#host = host;
    this.#values = host.values ?? new SharedValues();
  }

  get state(): CacheState {
    return this.#state;
  }

  /** Starts the watch if need be, and resolves once the cache is whole: `synced`, or `unserved`. */
  async loaded(): Promise<void> {
    if (this.#state === "idle") {
      this.#state = "loading";
      this.#host.startWatch();
    }
    while (this.#state === "loading") await this.#nextState();
  }

  /** Like `loaded`, but waits for a missing API to appear. */
  async served(): Promise<void> {
    await this.loaded();
    while (this.#state !== "synced") await this.#nextState();
  }

  get(ref: ObjectRef): T | undefined {
    return this.#objects.get(this.kind.namespaced ? keyOf(ref) : ref.name);
  }

  /** Whether the watch has reported every change that came before the last write to `other`, of any kind. */
  isPast(other: KubeObject): boolean {
    return this.#watchedVersion >= versionOf(other);
  }

  list(): T[] {
    return [...this.#objects.values()];
  }

  /** Calls `listener` on every later change. Returns a function that stops that. */
  subscribe(listener: CacheListener<T>): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** `map`, but giving nothing for an object on which it throws, so that a malformed one holds up no other. */
  tolerant<R>(map: (object: T) => readonly R[]): (object: T) => readonly R[] {
    return (object) => {
      try {
        return map(object);
      } catch (error) {
        this.#host.passedOver(object, error);
        return [];
      }
    };
  }

  /**
   * Files each object under the keys that `fileUnder` gives for it. Make indexes before the runtime runs.
   * Those who pass the same function share one index.
   */
  index(fileUnder: (object: T) => readonly string[]): Index<T> {
    const index = this.#indexBy(fileUnder);
    return (term) => index.keysUnder(term).flatMap((key) => this.#objects.get(key) ?? []);
  }

  /** Like `index`, for those who ask only how many objects there are under a key. */
  counter(fileUnder: (object: T) => readonly string[]): (key: string) => number {
    const index = this.#indexBy(fileUnder);
    return (term) => index.countUnder(term);
  }

  /** Takes in a report of the watch. */
  receive(event: WatchEvent<T>): void {
    switch (event.type) {
      case "listing":
        this.#listing = { listed: new Set(), written: new Set() };
        this.#watchedVersion = 0;
        return;
      case "listed":
        this.#takeListed(event.object);
        return;
      case "synced":
        this.#finishListing(Number(event.resourceVersion));
        return;
      case "changed":
        this.#watchedVersion = versionOf(event.object);
        this.#putIfNewer(event.object);
        return;
      case "deleted":
        this.#watchedVersion = versionOf(event.object);
        this.#deleted.delete(event.object.metadata.uid);
        this.#removeUnlessNewer(event.object);
        return;
      case "unserved":
        for (const key of this.#objects.keys()) this.#set(key, undefined);
        this.#enter("unserved");
    }
  }

  /** Takes in the answer to a write of ours, ahead of the watch. */
  wrote(object: T): void {
    if (this.#state === "idle" || versionOf(object) <= this.#watchedVersion) return;
    const { deletionTimestamp, finalizers } = object.metadata;
    if (deletionTimestamp && !finalizers?.length) {
      this.removed(object.metadata, object.metadata.uid);
    } else if (isSelected(object, this.selection)) {
      this.#listing?.written.add(keyOf(object.metadata));
      this.#putIfNewer(object);
    }
  }

  /** Takes in a deletion of ours, ahead of the watch. */
  removed(ref: ObjectRef, uid: string | undefined): void {
    const current = this.get(ref);
    if (!current || current.metadata.uid !== uid) return;
    this.#deleted.add(uid);
    this.#set(keyOf(current.metadata), undefined);
  }

  #indexBy(fileUnder: (object: T) => readonly string[]): CacheIndex<T> {
    const known = this.#indexes.get(fileUnder);
    if (known) return known;

    const index = new CacheIndex(this.tolerant(fileUnder));
    for (const [key, object] of this.#objects) index.refile(key, undefined, object);
    this.#indexes.set(fileUnder, index);
    return index;
  }

  /** A fresh list replaces the cache even if it is older, as it is after etcd was restored from a backup. */
  #takeListed(object: T): void {
    const key = keyOf(object.metadata);
    this.#listing?.listed.add(key);
    if (this.#listing?.written.has(key)) {
      this.#putIfNewer(object);
    } else if (this.#objects.get(key)?.metadata.resourceVersion !== object.metadata.resourceVersion) {
      this.#set(key, object);
    }
  }

  #finishListing(version: number): void {
    for (const [key, object] of this.#objects) {
      const writtenSince = this.#listing?.written.has(key) && versionOf(object) > version;
      if (!this.#listing?.listed.has(key) && !writtenSince) this.#set(key, undefined);
    }
    this.#listing = undefined;
    this.#deleted.clear();
    this.#watchedVersion = version;
    this.#enter("synced");
  }

  #putIfNewer(object: T): void {
    const current = this.get(object.metadata);
    if (current && versionOf(current) >= versionOf(object)) return;
    if (!this.#deleted.has(object.metadata.uid)) this.#set(keyOf(object.metadata), object);
  }

  #removeUnlessNewer(object: T): void {
    const current = this.get(object.metadata);
    if (current && versionOf(current) <= versionOf(object)) this.#set(keyOf(object.metadata), undefined);
  }

  #set(key: string, object: T | undefined): void {
    const before = this.#objects.get(key);
    const after = object && this.#slim(object);
    if (after) this.#values.shareIn(after);
    if (after && this.#host.isOnlyCopy) packPem(after);
    const sharedKey = this.#values.share(key);
    if (after) this.#objects.set(sharedKey, after);
    else this.#objects.delete(key);
    for (const index of this.#indexes.values()) index.refile(sharedKey, before, after);

    for (const listener of this.#listeners) {
      try {
        listener(before, after);
      } catch (error) {
        this.#host.passedOver((after ?? before) as T, error);
      }
    }
  }

  #slim(object: T): T {
    const { managedFields: _, ...metadata } = object.metadata;
    const { metadataOnly } = this.selection;
    if (metadata.annotations && (metadataOnly || LAST_APPLIED in metadata.annotations)) {
      const kept = (name: string): boolean =>
        metadataOnly ? OUR_ANNOTATION.test(name) : name !== LAST_APPLIED;
      metadata.annotations = Object.fromEntries(
        Object.entries(metadata.annotations).filter(([name]) => kept(name)),
      );
    }
    return metadataOnly
      ? ({ apiVersion: object.apiVersion, kind: object.kind, metadata } as T)
      : { ...object, metadata };
  }

  #nextState(): Promise<void> {
    return new Promise((resolve) => this.#awaitingState.push(resolve));
  }

  #enter(state: CacheState): void {
    this.#state = state;
    for (const wake of this.#awaitingState) wake();
    this.#awaitingState = [];
  }
}

/** The place of an object's last write among all writes to its kind. */
export function versionOf(object: KubeObject): number {
  return Number(object.metadata.resourceVersion);
}
