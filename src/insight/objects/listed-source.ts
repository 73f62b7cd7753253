import type { Kind } from "../../api/kind.js";
import { Secret } from "../../api/kubernetes/core.js";
import { type KubeObject, keyOf, type ObjectRef } from "../../api/object.js";
import { type CertificateContents, certificateContentsOf } from "./contents.js";
import type { Lookup } from "./lookup.js";
import { type ObjectSource, type Table, TLS_TYPE } from "./object-source.js";

/** The objects as they are now, each kind listed once. It serves one command, or one request of the page. */
export class ListedSource implements ObjectSource {
  readonly #lookup: Lookup;
  /** The TLS Secrets that were listed whole, and so need not be fetched one by one. */
  readonly #secrets = new Map<string, Secret>();

  constructor(lookup: Lookup) {
    this.#lookup = lookup;
  }

  async table<T extends KubeObject>(kind: Kind<T>, namespace?: string): Promise<Table<T> | undefined> {
    return tableOf(await this.#lookup.list(kind, { namespace }));
  }

  async metadata(kind: Kind, namespace?: string): Promise<Table<KubeObject> | undefined> {
    return tableOf(await this.#lookup.list(kind, { namespace, metadataOnly: true }));
  }

  async certificatesIn(kind: Kind, ref: ObjectRef): Promise<CertificateContents | undefined> {
    const listed = kind === Secret ? this.#secrets.get(keyOf(ref)) : undefined;
    const object = listed ?? (await this.#lookup.find(kind, ref));
    return object && certificateContentsOf(object);
  }

  async ofTlsType(secrets: readonly KubeObject[], namespace?: string): Promise<KubeObject[]> {
    for (const secret of (await this.#lookup.list(Secret, { namespace, fields: TLS_TYPE })) ?? []) {
      this.#secrets.set(keyOf(secret.metadata), secret);
    }
    return secrets.filter(({ metadata }) => this.#secrets.has(keyOf(metadata)));
  }
}

function tableOf<T extends KubeObject>(objects: T[] | undefined): Table<T> | undefined {
  const byKey = new Map(objects?.map((object) => [keyOf(object.metadata), object]));
  return objects && { get: (ref) => byKey.get(keyOf(ref)), list: () => objects };
}
