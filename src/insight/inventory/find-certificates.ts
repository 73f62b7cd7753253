import { caSecretOf } from "../../api/certloom/rotation.js";
import { sourceOfCopy } from "../../api/certloom/secret-copy.js";
import type { Kind } from "../../api/kind.js";
import { ClusterTrustBundle } from "../../api/kubernetes/cluster-trust-bundle.js";
import { ConfigMap, Secret } from "../../api/kubernetes/core.js";
import {
  APIService,
  MutatingWebhookConfiguration,
  ValidatingWebhookConfiguration,
} from "../../api/kubernetes/extensions.js";
import { type KubeObject, keyOf, type ObjectRef } from "../../api/object.js";
import { CustomResourceDefinition } from "../../api/schema/crd.js";
import type { Bundle, BundleObjectSource } from "../../api/trust/bundle.js";
import { injectionOf, sourceSelects } from "../../api/trust/links.js";
import { inParallel } from "../../concurrency/in-parallel.js";
import type { Overview } from "../health/overview.js";
import type { CertificateDetails } from "../objects/certificate-details.js";
import { type CertificateContents, type ChainDetails, certificateContentsOf } from "../objects/contents.js";
import { type ObjectSource, READS_AT_ONCE } from "../objects/object-source.js";
import { forEachInSlices } from "../slices.js";

/** One certificate, and the place that holds it. */
export interface FoundCertificate extends ObjectRef {
  readonly kind: string;
  /** The entry or field. For a Bundle, the source. */
  readonly field: string;
  /** Nothing if the field cannot be read as a certificate. */
  readonly certificate: CertificateDetails | undefined;
  /** In a Secret: the CAs above it. */
  readonly chain?: ChainDetails;
  /** What replaces it in time, such as `Certificate shop/web`. */
  readonly managedBy?: string;
}

/** The kinds outside namespaces that hold roots. */
export const rootHolderKinds: readonly Kind[] = [
  ValidatingWebhookConfiguration,
  MutatingWebhookConfiguration,
  APIService,
  CustomResourceDefinition,
  ClusterTrustBundle,
];

/** Finds the certificates in an overview's scope. With `unmanagedOnly`, no Secret of a Certificate is fetched. */
export async function findCertificates(
  source: ObjectSource,
  overview: Overview,
  { unmanagedOnly = false } = {},
): Promise<FoundCertificate[]> {
  const { namespace } = overview.options;
  const isWhole = namespace === undefined;
  const issuers = overview.issuers.filter(({ metadata }) => isWhole || metadata.namespace);
  const lists = [
    await inSecrets(source, overview, unmanagedOnly),
    ...issuers.map((issuer) => inFields(issuer, certificateContentsOf(issuer))),
  ];
  for (const bundle of isWhole ? overview.bundles : [])
    lists.push(await rootsOfBundle(source, overview, bundle));
  for (const kind of isWhole ? rootHolderKinds : []) lists.push(await inKind(source, overview, kind));
  return lists.flat().filter(({ managedBy }) => !unmanagedOnly || !managedBy);
}

/** TLS Secrets, and Secrets of any type that are used as one. */
async function inSecrets(
  source: ObjectSource,
  overview: Overview,
  unmanagedOnly: boolean,
): Promise<FoundCertificate[]> {
  const { namespace, clusterResourceNamespace } = overview.options;
  const caSecrets = new Set(
    overview.issuers.flatMap((issuer) => caSecretOf(issuer, clusterResourceNamespace) ?? []).map(keyOf),
  );
  const all = (await source.metadata(Secret, namespace))?.list() ?? [];

  const candidates: KubeObject[] = [];
  await forEachInSlices(all, (secret) => {
    if (!unmanagedOnly || !managerOfSecret(overview, secret)) candidates.push(secret);
  });
  const isUsedAsTls = (secret: KubeObject): boolean =>
    caSecrets.has(keyOf(secret.metadata)) ||
    overview.frontsOf(secret.metadata).length > 0 ||
    overview.certificateOf(secret.metadata) !== undefined;
  const others = candidates.filter((secret) => !isUsedAsTls(secret));
  const ofTlsType = new Set(await source.ofTlsType(others, namespace));
  const isTls = (secret: KubeObject): boolean => ofTlsType.has(secret) || isUsedAsTls(secret);

  const certificates: FoundCertificate[] = [];
  await inParallel(candidates.filter(isTls), READS_AT_ONCE, async (secret) => {
    const contents = await source.certificatesIn(Secret, secret.metadata);
    if (!contents?.fields.has("tls.crt")) return;
    const { chain } = contents;
    certificates.push({
      ...placeOf(secret),
      field: "tls.crt",
      certificate: chain?.leaf,
      chain,
      managedBy: managerOfSecret(overview, secret),
    });
  });
  return certificates;
}

function managerOfSecret(overview: Overview, secret: KubeObject): string | undefined {
  const original = sourceOfCopy(secret);
  if (original) return `Secret ${keyOf(original)}`;
  const issuer = overview.stagedIssuerOf(secret.metadata);
  if (issuer) return `${issuer.kind} ${keyOf(issuer.metadata)}`;
  const owner = overview.certificateOf(secret.metadata);
  return owner && `Certificate ${keyOf(owner.metadata)}`;
}

/** The roots in a Bundle's sources. The public roots are left out: they come and go with the program. */
export async function rootsOfBundle(
  source: ObjectSource,
  overview: Overview,
  bundle: Bundle,
): Promise<FoundCertificate[]> {
  const { trustNamespace } = overview.options;
  const certificates = inFields(bundle, certificateContentsOf(bundle));

  const addFrom = async (kind: Kind, from: BundleObjectSource | undefined): Promise<void> => {
    if (!from) return;
    const table = (await source.metadata(kind)) ?? (await source.metadata(kind, trustNamespace));
    const candidates = from.name
      ? [table?.get({ namespace: trustNamespace, name: from.name }) ?? []].flat()
      : (table?.list() ?? []);
    for (const object of candidates) {
      const { metadata } = object;
      if (metadata.namespace !== trustNamespace || !sourceSelects(from, metadata)) continue;
      const managedBy = kind === Secret ? managerOfSecret(overview, object) : undefined;
      for (const found of inFields(bundle, await source.certificatesIn(kind, metadata))) {
        if (from.key ? found.field !== from.key : !found.certificate) continue;
        certificates.push({ ...found, field: `${kind.kind} ${metadata.name}, ${found.field}`, managedBy });
      }
    }
  };
  for (const { secret, configMap } of bundle.spec?.sources ?? []) {
    await addFrom(Secret, secret);
    await addFrom(ConfigMap, configMap);
  }
  return certificates;
}

async function inKind(source: ObjectSource, overview: Overview, kind: Kind): Promise<FoundCertificate[]> {
  const certificates: FoundCertificate[] = [];
  await inParallel((await source.metadata(kind))?.list() ?? [], READS_AT_ONCE, async (object) => {
    const owner = injectedCertificate(overview, object);
    const managedBy = owner && `Certificate ${keyOf(owner.metadata)}`;
    const contents = await source.certificatesIn(kind, object.metadata);
    certificates.push(...inFields(object, contents).map((found) => ({ ...found, managedBy })));
  });
  return certificates;
}

/** The Certificate whose CA is injected into an object. An annotation may name one that is gone. */
function injectedCertificate(overview: Overview, object: KubeObject): KubeObject | undefined {
  const injection = injectionOf(object);
  if (injection?.from === "certificate") return overview.certificate(injection.ref);
  return injection?.from === "secret" ? overview.certificateOf(injection.ref) : undefined;
}

function inFields(object: KubeObject, contents: CertificateContents | undefined): FoundCertificate[] {
  return [...(contents?.fields ?? [])].flatMap(([field, certificates]) =>
    (certificates.length > 0 ? certificates : [undefined]).map((certificate) => ({
      ...placeOf(object),
      field,
      certificate,
    })),
  );
}

function placeOf({
  kind,
  metadata: { namespace, name },
}: KubeObject): Pick<FoundCertificate, "kind" | "namespace" | "name"> {
  return { kind, namespace, name };
}
