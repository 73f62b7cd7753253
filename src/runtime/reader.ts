import type { Kind } from "../api/kind.js";
import { type KubeObject, keyOf, type ObjectRef } from "../api/object.js";
import type { Store } from "../store/store.js";
import { type Cache, versionOf } from "./cache.js";

/** What is remembered of one object. `version` is 0 until it has been seen. */
interface Digested<D> {
  readonly version: number;
  readonly digest: D | undefined;
}

const UNSEEN: Digested<never> = { version: 0, digest: undefined };

/**
 * Reads large objects, such as Secrets, without keeping them in memory. Only their metadata is cached. An object is
 * fetched when it is asked for and reduced to a digest. It is fetched again only after it has changed.
 */
export class Reader<T extends KubeObject, D> {
  /** The names, labels and our own annotations of all such objects. Watch it to hear of changes. */
  readonly cache: Cache<KubeObject>;

  readonly #kind: Kind<T>;
  readonly #store: Store;
  readonly #digest: (object: T) => D;
  readonly #digests = new Map<string, Digested<D>>();
  readonly #fetches = new Map<string, Promise<D | undefined>>();
  /** The objects of the page in hand, which need not be fetched. */
  #page = new Map<string, T>();

  constructor(kind: Kind<T>, store: Store, cache: Cache<KubeObject>, digest: (object: T) => D) {
    this.#kind = kind;
    this.#store = store;
    this.#digest = digest;
    this.cache = cache;

    cache.subscribe((before, after) => {
      if (before && (!after || versionOf(after) < versionOf(before))) this.forget(before.metadata);
    });
  }

  /** The digest of an object, or nothing if there is no such object. */
  async read(ref: ObjectRef): Promise<D | undefined> {
    await this.cache.loaded();
    const key = keyOf(ref);
    const known = this.#digests.get(key) ?? UNSEEN;
    this.#digests.set(key, known);

    const current = this.cache.get(ref);
    if (!current) return undefined;
    if (known.version >= versionOf(current)) return known.digest;

    const fetchKey = `${key}@${versionOf(current)}`;
    const fetch =
      this.#fetches.get(fetchKey) ?? this.#fetch(ref).finally(() => this.#fetches.delete(fetchKey));
    this.#fetches.set(fetchKey, fetch);
    return await fetch;
  }

  /** Whether `pages` can be used. */
  get hasPages(): boolean {
    return this.#store.pages !== undefined;
  }

  /** Goes through the objects that have these labels. Until the next page is asked for, reading one of a page costs no request. */
  async *pages(labels: Record<string, string>): AsyncIterable<ObjectRef[]> {
    const selection = { ...this.cache.selection, labels, metadataOnly: false };
    for await (const objects of this.#store.pages?.(this.#kind, selection) ?? []) {
      const page = new Map(objects.map((object) => [keyOf(object.metadata), object]));
      this.#page = page;
      try {
        yield objects.map(({ metadata }) => metadata);
      } finally {
        page.clear();
      }
    }
  }

  /** Drops the digest of an object that is of no more interest. */
  forget(ref: ObjectRef): void {
    this.#digests.delete(keyOf(ref));
  }

  /** Stores the digest of an object that the caller has just written, which saves computing it. */
  remember(object: T, digest: D): void {
    this.#digests.set(keyOf(object.metadata), { version: versionOf(object), digest });
  }

  /** Takes in the answer to a write of ours, which saves fetching it, if the object was ever asked for. */
  wrote(object: T): void {
    const key = keyOf(object.metadata);
    const known = this.#digests.get(key);
    if (!known || known.version >= versionOf(object)) return;
    try {
      this.#digests.set(key, { version: versionOf(object), digest: this.#digest(object) });
    } catch {
      // The write itself succeeded, so do not fail it. The next read of the object throws this error.
    }
  }

  async #fetch(ref: ObjectRef): Promise<D | undefined> {
    const key = keyOf(ref);
    const listed = this.#page.get(key);
    const isCurrent = listed?.metadata.resourceVersion === this.cache.get(ref)?.metadata.resourceVersion;
    const object = listed && isCurrent ? listed : await this.#store.get(this.#kind, ref);
    if (!object) return undefined;
    const known = this.#digests.get(key);
    if (known && known.version >= versionOf(object)) return known.digest;

    const digest = this.#digest(object);
    if (known) this.#digests.set(key, { version: versionOf(object), digest });
    return digest;
  }
}
