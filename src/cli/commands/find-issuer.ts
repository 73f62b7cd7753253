import { ClusterIssuer, Issuer } from "../../api/cert-manager/issuer.js";
import type { Kind } from "../../api/kind.js";
import { keyOf, type ObjectRef } from "../../api/object.js";
import type { OpenedStore } from "../connect.js";
import { UsageError } from "../exit.js";

/** An issuer that a command was given. */
export interface NamedIssuer {
  readonly issuer: Issuer;
  readonly kind: Kind<Issuer>;
  readonly ref: ObjectRef;
  /** Such as `Issuer shop/ca`. */
  readonly label: string;
}

/** Finds `issuer/NAME`, `clusterissuer/NAME`, or a bare name, which means an Issuer if there is one. */
export async function findIssuer({ store, namespace }: OpenedStore, text: string): Promise<NamedIssuer> {
  const [, prefix, name] = /^(?:(issuer|clusterissuer)s?\/)?([a-z0-9][a-z0-9.-]*)$/i.exec(text) ?? [];
  if (!name) {
    throw new UsageError(
      `"${text}" is not NAME, issuer/NAME or clusterissuer/NAME; give a namespace with -n`,
    );
  }

  const kinds = [Issuer, ClusterIssuer].filter(
    ({ kind }) => !prefix || kind.toLowerCase() === prefix.toLowerCase(),
  );
  for (const kind of kinds) {
    const ref = kind.namespaced ? { namespace, name } : { name };
    const issuer = await store.get(kind, ref);
    if (issuer) return { issuer, kind, ref, label: `${kind.kind} ${keyOf(ref)}` };
  }
  const missing = kinds.map(
    ({ kind, namespaced }) => `${kind} ${name}${namespaced ? ` in namespace ${namespace}` : ""}`,
  );
  throw new Error(`there is no ${missing.join(", and no ")}`);
}
