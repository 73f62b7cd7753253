import { type Kind, resourceName } from "../api/kind.js";
import { type KubeObject, keyOf, type ObjectRef } from "../api/object.js";
import type { Selection, Store, WatchEvent } from "../store/store.js";
import { Cache } from "./cache.js";
import type { Logger } from "./log.js";
import { Reader } from "./reader.js";
import { SharedValues } from "./shared-values.js";

/** The caches and readers of one runtime. Those who ask for the same objects share one watch. */
export class Caches {
  readonly #store: Store;
  readonly #log: Logger;
  readonly #stopping = new AbortController();
  readonly #watches: Promise<void>[] = [];
  readonly #caches = new Map<string, Map<string, Cache<KubeObject>>>();
  readonly #readers = new Map<string, { wrote(object: KubeObject): void }[]>();
  readonly #values = new SharedValues();

  constructor(store: Store, log: Logger) {
    this.#store = store;
    this.#log = log;
  }

  cache<T extends KubeObject>(kind: Kind<T>, selection: Selection): Cache<T> {
    const { namespace, labels, fields, metadataOnly = false } = selection;
    const identity = JSON.stringify([kind.namespaced ? namespace : undefined, labels, fields, metadataOnly]);
    const ofKind = this.#caches.get(resourceName(kind)) ?? new Map<string, Cache<KubeObject>>();
    this.#caches.set(resourceName(kind), ofKind);

    const cache: Cache<KubeObject> =
      ofKind.get(identity) ??
      new Cache<KubeObject>(kind, selection, {
        isOnlyCopy: this.#store.pages !== undefined,
        values: this.#values,
        startWatch: () => this.#watch(cache),
        passedOver: ({ metadata }, err) =>
          this.#log.error(
            { kind: kind.kind, object: keyOf(metadata), err },
            "passed over a malformed object",
          ),
      });
    ofKind.set(identity, cache);
    return cache as unknown as Cache<T>;
  }

  reader<T extends KubeObject, D>(
    kind: Kind<T>,
    digest: (object: T) => D,
    selection: Selection,
  ): Reader<T, D> {
    const cache = this.cache<KubeObject>(kind, { ...selection, metadataOnly: true });
    const reader = new Reader(kind, this.#store, cache, digest);
    this.#readers.set(resourceName(kind), [...(this.#readers.get(resourceName(kind)) ?? []), reader]);
    return reader;
  }

  /** The kinds whose first list has not come yet. */
  loading(): string[] {
    const all = [...this.#caches.values()].flatMap((ofKind) => [...ofKind.values()]);
    return all.filter((cache) => cache.state === "loading").map((cache) => resourceName(cache.kind));
  }

  wrote(kind: Kind, object: KubeObject): void {
    for (const reader of this.#readers.get(resourceName(kind)) ?? []) reader.wrote(object);
    for (const cache of this.#ofKind(kind)) cache.wrote(object);
  }

  /** Notes which object is meant now, since a new one of the same name may arrive before the answer. */
  deleting(kind: Kind, ref: ObjectRef): () => void {
    const held = this.#ofKind(kind).map((cache) => ({ cache, uid: cache.get(ref)?.metadata.uid }));
    return () => {
      for (const { cache, uid } of held) cache.removed(ref, uid);
    };
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await Promise.all(this.#watches);
  }

  #ofKind(kind: Kind): Cache<KubeObject>[] {
    return [...(this.#caches.get(resourceName(kind))?.values() ?? [])];
  }

  #watch(cache: Cache<KubeObject>): void {
    const api = resourceName(cache.kind);
    const report = (event: WatchEvent<KubeObject>): void => {
      if (event.type === "unserved" && cache.state !== "unserved") {
        this.#log.info({ api }, `${api} is not served; what needs it starts when it appears`);
      }
      cache.receive(event);
    };
    const signal = AbortSignal.any([this.#stopping.signal]);
    this.#watches.push(this.#store.watch(cache.kind, cache.selection, report, signal));
  }
}
