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
import { inParallel } from "../../time/in-parallel.js";
import type { Overview } from "../health/overview.js";
import type { CertificateDetails } from "../objects/certificate-details.js";
import { type HeldCertificates, type HeldChain, heldCertificates } from "../objects/held-certificates.js";
import { READS_AT_ONCE, type Source } from "../objects/source.js";
import { forEachInSlices } from "../slices.js";

/** One certificate, and the place that holds it. */
export interface Holding extends ObjectRef {
  readonly kind: string;
  /** The entry or field. For a Bundle, the source. */
  readonly field: string;
  /** Nothing if the field cannot be read as a certificate. */
  readonly certificate: CertificateDetails | undefined;
  /** In a Secret: the CAs above it. */
  readonly chain?: HeldChain;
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
export async function findHoldings(
  source: Source,
  overview: Overview,
  { unmanagedOnly = false } = {},
): Promise<Holding[]> {
  const { namespace } = overview.options;
  const isWhole = namespace === undefined;
  const issuers = overview.issuers.filter(({ metadata }) => isWhole || metadata.namespace);
  const found = [
    await inSecrets(source, overview, unmanagedOnly),
    ...issuers.map((issuer) => inFields(issuer, heldCertificates(issuer))),
  ];
  for (const bundle of isWhole ? overview.bundles : [])
    found.push(await holdingsOfBundle(source, overview, bundle));
  for (const kind of isWhole ? rootHolderKinds : []) found.push(await inKind(source, overview, kind));
  return found.flat().filter(({ managedBy }) => !unmanagedOnly || !managedBy);
}

/** TLS Secrets, and Secrets of any type that are used as one. */
async function inSecrets(source: Source, overview: Overview, unmanagedOnly: boolean): Promise<Holding[]> {
  const { namespace, clusterResourceNamespace } = overview.options;
  const caSecrets = new Set(
    overview.issuers.flatMap((issuer) => caSecretOf(issuer, clusterResourceNamespace) ?? []).map(keyOf),
  );
  const all = (await source.metadata(Secret, namespace))?.list() ?? [];

  const candidates: KubeObject[] = [];
  await forEachInSlices(all, (secret) => {
    if (!unmanagedOnly || !managerOfSecret(overview, secret)) candidates.push(secret);
  });
  const ofTlsType = new Set(await source.ofTlsType(candidates, namespace));
  const isTls = (secret: KubeObject): boolean =>
    ofTlsType.has(secret) ||
    caSecrets.has(keyOf(secret.metadata)) ||
    overview.frontsOf(secret.metadata).length > 0 ||
    overview.keeperOf(secret.metadata) !== undefined;

  const holdings: Holding[] = [];
  await inParallel(candidates.filter(isTls), READS_AT_ONCE, async (secret) => {
    const held = await source.certificatesIn(Secret, secret.metadata);
    if (!held?.fields.has("tls.crt")) return;
    const { chain } = held;
    holdings.push({
      ...placeOf(secret),
      field: "tls.crt",
      certificate: chain?.leaf,
      chain,
      managedBy: managerOfSecret(overview, secret),
    });
  });
  return holdings;
}

function managerOfSecret(overview: Overview, secret: KubeObject): string | undefined {
  const original = sourceOfCopy(secret);
  if (original) return `Secret ${keyOf(original)}`;
  const keeper = overview.keeperOf(secret.metadata);
  return keeper && `Certificate ${keyOf(keeper.metadata)}`;
}

/** The roots in a Bundle's sources. The public roots are left out: they come and go with the program. */
export async function holdingsOfBundle(
  source: Source,
  overview: Overview,
  bundle: Bundle,
): Promise<Holding[]> {
  const { trustNamespace } = overview.options;
  const holdings = inFields(bundle, heldCertificates(bundle));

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
      for (const holding of inFields(bundle, await source.certificatesIn(kind, metadata))) {
        if (from.key ? holding.field !== from.key : !holding.certificate) continue;
        holdings.push({ ...holding, field: `${kind.kind} ${metadata.name}, ${holding.field}`, managedBy });
      }
    }
  };
  for (const { secret, configMap } of bundle.spec?.sources ?? []) {
    await addFrom(Secret, secret);
    await addFrom(ConfigMap, configMap);
  }
  return holdings;
}

async function inKind(source: Source, overview: Overview, kind: Kind): Promise<Holding[]> {
  const holdings: Holding[] = [];
  await inParallel((await source.metadata(kind))?.list() ?? [], READS_AT_ONCE, async (object) => {
    const keeper = injectedCertificate(overview, object);
    const managedBy = keeper && `Certificate ${keyOf(keeper.metadata)}`;
    const held = await source.certificatesIn(kind, object.metadata);
    holdings.push(...inFields(object, held).map((holding) => ({ ...holding, managedBy })));
  });
  return holdings;
}

/** The Certificate whose CA is injected into an object. An annotation may name one that is gone. */
function injectedCertificate(overview: Overview, object: KubeObject): KubeObject | undefined {
  const injection = injectionOf(object);
  if (injection?.from === "certificate") return overview.certificate(injection.ref);
  return injection?.from === "secret" ? overview.keeperOf(injection.ref) : undefined;
}

function inFields(object: KubeObject, held: HeldCertificates | undefined): Holding[] {
  return [...(held?.fields ?? [])].flatMap(([field, certificates]) =>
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
}: KubeObject): Pick<Holding, "kind" | "namespace" | "name"> {
  return { kind, namespace, name };
}
