import { annotations } from "../../api/cert-manager/annotations.js";
import type { Certificate } from "../../api/cert-manager/certificate.js";
import type { Kind } from "../../api/kind.js";
import type { KubeObject, ObjectRef } from "../../api/object.js";
import type { CertificateContents } from "./contents.js";

/** The objects of one kind. A cache is one. */
export interface Table<T> {
  get(ref: ObjectRef): T | undefined;
  list(): T[];
}

/** Where verdicts and the inventory get their objects. What may not be read is `undefined`, and no error. */
export interface ObjectSource {
  /** The objects of one namespace, or of all. */
  table<T extends KubeObject>(kind: Kind<T>, namespace?: string): Promise<Table<T> | undefined>;
  /** Like `table`, for a kind that is too large or too secret to hold: metadata only. */
  metadata(kind: Kind, namespace?: string): Promise<Table<KubeObject> | undefined>;
  /** The certificates in one object of such a kind. */
  certificatesIn(kind: Kind, ref: ObjectRef): Promise<CertificateContents | undefined>;
  /** Those of `secrets` whose type is `kubernetes.io/tls`, which metadata does not tell. */
  ofTlsType(secrets: readonly KubeObject[], namespace?: string): Promise<KubeObject[]>;
}

/** How many objects are fetched at once. */
export const READS_AT_ONCE = 16;

/** Selects the Secrets of type `kubernetes.io/tls`. */
export const TLS_TYPE = { type: "kubernetes.io/tls" };

/** The Certificate that keeps a Secret. A Secret still names a Certificate that was deleted or has moved on. */
export function owningCertificate(
  { metadata }: KubeObject,
  certificates: Table<Certificate> | undefined,
): Certificate | undefined {
  const name = metadata.annotations?.[annotations.certificateName];
  const certificate = name ? certificates?.get({ namespace: metadata.namespace, name }) : undefined;
  return certificate?.spec?.secretName === metadata.name ? certificate : undefined;
}
