import { Certificate, secretOf } from "../../api/cert-manager/certificate.js";
import { ClusterIssuer, Issuer } from "../../api/cert-manager/issuer.js";
import { CERT_MANAGER_GROUP, fullIssuerRef } from "../../api/cert-manager/issuer-ref.js";
import type { Kind } from "../../api/kind.js";
import { type KubeObject, keyOf } from "../../api/object.js";
import { closestWord } from "../../api/schema/suggestion.js";
import { describeObject, describePlace, type ManifestProblem } from "../../store/folder/manifests/problem.js";
import type { Manifest } from "../../store/folder/manifests/read-manifests.js";

/** Suggestions compare a name with every issuer's, which is worth it only among a few. */
const MOST_COMPARED = 200;

/** The manifests that a Certificate may refer to or collide with. */
interface Others {
  /** Issuers and ClusterIssuers by `namespace/name` and by name. */
  readonly issuers: Map<string, Manifest>;
  /** The first Certificate to write each Secret. */
  readonly writers: Map<string, Manifest>;
}

type Warning = (certificate: Certificate, others: Others) => string | undefined;

/**
 * Warnings about objects that are valid alone but will not work together. A missing object may already be in
 * the cluster.
 */
const warnings: readonly Warning[] = [sharedSecret, issuerNearMiss, signsItself];

/** Warnings about how objects fit together. Each object is among `manifests` once. */
export function referenceWarnings(manifests: readonly Manifest[]): ManifestProblem[] {
  const certificates = manifests.filter(isValid(Certificate));
  const issuers = manifests.filter(({ kind }) => kind === Issuer || kind === ClusterIssuer);
  const others: Others = {
    issuers: new Map(issuers.map((issuer) => [keyOf(issuer.object.metadata), issuer])),
    writers: new Map(
      certificates.toReversed().map((manifest) => [keyOf(secretOf(manifest.object)), manifest]),
    ),
  };

  return certificates.flatMap(({ object, file, line }) =>
    warnings
      .flatMap((warning) => warning(object, others) ?? [])
      .map((message) => ({
        file,
        line,
        severity: "warning" as const,
        object: describeObject(object),
        message,
      })),
  );
}

/** Picks the valid manifests of a kind. */
export function isValid<T extends KubeObject>(kind: Kind<T>) {
  return (manifest: Manifest): manifest is Manifest & { object: T } =>
    manifest.valid && manifest.kind === kind;
}

function sharedSecret(certificate: Certificate, { writers }: Others): string | undefined {
  const first = writers.get(keyOf(secretOf(certificate)));
  if (!first || first.object === certificate) return undefined;
  const rival = `${describeObject(first.object)} (${describePlace(first)})`;
  return `spec.secretName "${certificate.spec.secretName}" is also that of ${rival}; only one of them can be issued`;
}

function issuerNearMiss({ metadata, spec }: Certificate, { issuers }: Others): string | undefined {
  const { name, kind, group } = fullIssuerRef(spec.issuerRef);
  const namespace = kind === Issuer.kind ? metadata.namespace : undefined;
  if (group !== CERT_MANAGER_GROUP || issuers.has(keyOf({ namespace, name }))) return undefined;

  const absent = `${kind} ${keyOf({ namespace, name })} is not in these manifests`;
  const otherKind = issuers.get(keyOf({ namespace: namespace ? undefined : metadata.namespace, name }));
  if (otherKind) {
    return `${absent}, but ${describeObject(otherKind.object)} is; set spec.issuerRef.kind to ${otherKind.kind.kind}`;
  }
  if (issuers.size > MOST_COMPARED) return undefined;

  const sameKind = [...issuers.values()].map(({ object }) => object).filter((issuer) => issuer.kind === kind);
  const elsewhere = sameKind.find((issuer) => issuer.metadata.name === name);
  if (elsewhere) return `${absent}, and ${describeObject(elsewhere)} serves only its own namespace`;

  const reachable = sameKind.filter((issuer) => issuer.metadata.namespace === namespace);
  const meant = closestWord(
    name,
    reachable.map((issuer) => String(issuer.metadata.name)),
  );
  return meant && `${absent}; did you mean "${meant}" in spec.issuerRef.name?`;
}

function signsItself({ metadata, spec }: Certificate, { issuers }: Others): string | undefined {
  const { name, kind, group } = fullIssuerRef(spec.issuerRef);
  const issuer = issuers.get(keyOf({ namespace: metadata.namespace, name }));
  if (group !== CERT_MANAGER_GROUP || kind !== Issuer.kind || !issuer || !isValid(Issuer)(issuer))
    return undefined;
  if (issuer.object.spec.ca?.secretName !== spec.secretName) return undefined;
  return `spec.secretName "${spec.secretName}" is the CA of its own Issuer ${name}; give it a Secret of its own`;
}
