import type { Kind } from "../../api/kind.js";
import { Secret } from "../../api/kubernetes/core.js";
import type { KubeObject, ObjectRef } from "../../api/object.js";
import type { Cache } from "../../runtime/cache.js";
import type { Caches } from "../../runtime/caches.js";
import type { Reader } from "../../runtime/reader.js";
import { pagesOf } from "../../store/pages.js";
import type { Selection, Store } from "../../store/store.js";
import { failedWith } from "../../store/store-error.js";
import { type CertificateContents, certificateContentsOf } from "./contents.js";
import { type ObjectSource, type Table, TLS_TYPE } from "./object-source.js";

/** What a cached source is made from. */
export interface CachedSourceParts {
  readonly store: Pick<Store, "list" | "pages">;
  readonly caches: Pick<Caches, "cache" | "reader">;
  /** Whether a cache is, or can be, loaded. */
  isUsable(cache: Cache<KubeObject>): Promise<boolean>;
}

const MOST_LISTS = 10;

/** Objects that watches keep current. Of a Secret, only the summaries of its certificates are remembered. */
export class CachedSource implements ObjectSource {
  readonly #parts: CachedSourceParts;
  readonly #readers = new Map<string, Reader<KubeObject, CertificateContents>>();
  /** By uid, since the type of a Secret cannot change. */
  #isTls = new Map<string | undefined, boolean>();

  constructor(parts: CachedSourceParts) {
    this.#parts = parts;
  }

  table<T extends KubeObject>(kind: Kind<T>, namespace?: string): Promise<Table<T> | undefined> {
    return this.#ifUsable(this.#parts.caches.cache(kind, namespace ? { namespace } : {}));
  }

  metadata(kind: Kind, namespace?: string): Promise<Table<KubeObject> | undefined> {
    return this.#ifUsable(this.#readerOf(kind, namespace).cache);
  }

  async certificatesIn(kind: Kind, ref: ObjectRef): Promise<CertificateContents | undefined> {
    const ofAll = this.#readers.get(readerKey(kind, undefined));
    const reader = ofAll?.cache.state === "synced" ? ofAll : this.#readerOf(kind, ref.namespace);
    if (!(await this.#parts.isUsable(reader.cache))) return undefined;
    return reader.read(ref).catch((error: unknown) => {
      if (failedWith(error, "Forbidden")) return undefined;
      throw error;
    });
  }

  /** It asks for names only, so that no Secret of another type is ever fetched. */
  async ofTlsType(secrets: readonly KubeObject[], scope?: string): Promise<KubeObject[]> {
    const { store } = this.#parts;
    const unknown = secrets.filter(({ metadata }) => !this.#isTls.has(metadata.uid));
    const unknownUids = new Set(unknown.map(({ metadata }) => metadata.uid));
    const found = new Set<string | undefined>();
    for (const selection of tlsSelections(unknown, scope)) {
      for await (const page of pagesOf(store, Secret, selection)) {
        for (const { metadata } of page) if (unknownUids.has(metadata.uid)) found.add(metadata.uid);
      }
    }
    this.#isTls = new Map(
      secrets.map(({ metadata: { uid } }) => [uid, this.#isTls.get(uid) ?? found.has(uid)]),
    );
    return secrets.filter(({ metadata }) => this.#isTls.get(metadata.uid));
  }

  async #ifUsable<T extends KubeObject>(cache: Cache<T>): Promise<Cache<T> | undefined> {
    return (await this.#parts.isUsable(cache as unknown as Cache<KubeObject>)) ? cache : undefined;
  }

  #readerOf(kind: Kind, namespace: string | undefined): Reader<KubeObject, CertificateContents> {
    const key = readerKey(kind, namespace);
    const reader =
      this.#readers.get(key) ??
      this.#parts.caches.reader(kind, certificateContentsOf, namespace ? { namespace } : {});
    this.#readers.set(key, reader);
    return reader;
  }
}

/** The lists that find the TLS Secrets among `secrets`. A few are asked for by name, since a namespace may hold very many. */
function tlsSelections(secrets: readonly KubeObject[], scope: string | undefined): Selection[] {
  if (secrets.length <= MOST_LISTS) {
    return secrets.map(({ metadata: { namespace, name } }) => ({
      namespace,
      fields: { ...TLS_TYPE, "metadata.name": name },
      metadataOnly: true,
    }));
  }
  const namespaces = new Set(secrets.map(({ metadata }) => metadata.namespace));
  // At the start all are unknown, and one list serves for all namespaces.
  const scopes = namespaces.size > MOST_LISTS ? [scope] : [...namespaces];
  return scopes.map((namespace) => ({ namespace, fields: TLS_TYPE, metadataOnly: true }));
}

function readerKey({ kind }: Kind, namespace: string | undefined): string {
  return `${kind} ${namespace ?? ""}`;
}
