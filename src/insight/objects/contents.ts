import type { Issuer } from "../../api/cert-manager/issuer.js";
import type { ClusterTrustBundle } from "../../api/kubernetes/cluster-trust-bundle.js";
import type { ConfigMap, Secret } from "../../api/kubernetes/core.js";
import type {
  APIService,
  WebhookClientConfig,
  WebhookConfiguration,
} from "../../api/kubernetes/extensions.js";
import type { KubeObject } from "../../api/object.js";
import type { Bundle } from "../../api/trust/bundle.js";
import {
  earliestExpiry,
  type ParsedCertificate,
  PkiError,
  parseCertificates,
  splitChain,
} from "../../pki/index.js";
import { type CertificateDetails, detailsOf } from "./certificate-details.js";

/** The chain in a Secret's `tls.crt` and `ca.crt`. */
export interface ChainDetails {
  readonly leaf: CertificateDetails;
  /** Its issuer, and so on up to the root. */
  readonly issuers: readonly CertificateDetails[];
  readonly firstToExpire: CertificateDetails;
}

/** The public facts of the certificates in one object. It keeps nothing of the object, and so no key. */
export interface CertificateContents {
  /** By entry or field. One that is empty is left out; one that holds no readable certificate has none. */
  readonly fields: ReadonlyMap<string, readonly CertificateDetails[]>;
  readonly chain?: ChainDetails;
}

type Field = readonly [name: string, pem: Buffer | string | undefined];

interface ConvertingDefinition extends KubeObject {
  spec?: { conversion?: { webhook?: { clientConfig?: WebhookClientConfig } } };
}

const decoded = (base64: string | undefined): Buffer => Buffer.from(base64 ?? "", "base64");

const secretFields = ({ data }: Secret): Field[] =>
  Object.entries(data ?? {}).flatMap(([key, value]): Field[] =>
    key === "tls.key" ? [] : [[key, decoded(value)]],
  );

const webhookFields = ({ webhooks }: WebhookConfiguration): Field[] =>
  (webhooks ?? []).map(({ name, clientConfig }) => [
    `webhooks[${name}].clientConfig.caBundle`,
    decoded(clientConfig?.caBundle),
  ]);

const issuerFields = ({ spec }: Issuer): Field[] => [
  ["spec.acme.caBundle", decoded(spec?.acme?.caBundle)],
  ["spec.vault.caBundle", decoded(spec?.vault?.caBundle)],
];

/** Where each kind has certificates. */
const fieldsByKind: Readonly<Record<string, ((object: never) => Field[]) | undefined>> = {
  Secret: secretFields,
  ConfigMap: ({ data }: ConfigMap) => Object.entries(data ?? {}),
  Bundle: ({ spec }: Bundle) =>
    (spec?.sources ?? []).map(({ inLine }, index) => [`spec.sources[${index}].inLine`, inLine]),
  ClusterTrustBundle: ({ spec }: ClusterTrustBundle) => [["spec.trustBundle", spec?.trustBundle]],
  Issuer: issuerFields,
  ClusterIssuer: issuerFields,
  ValidatingWebhookConfiguration: webhookFields,
  MutatingWebhookConfiguration: webhookFields,
  APIService: ({ spec }: APIService) => [["spec.caBundle", decoded(spec?.caBundle)]],
  CustomResourceDefinition: ({ spec }: ConvertingDefinition) => [
    [
      "spec.conversion.webhook.clientConfig.caBundle",
      decoded(spec?.conversion?.webhook?.clientConfig?.caBundle),
    ],
  ],
};

/** Reads the certificates in an object. */
export function certificateContentsOf(object: KubeObject): CertificateContents {
  const parsed = new Map<string, readonly ParsedCertificate[]>();
  for (const [name, pem] of fieldsByKind[object.kind]?.(object as never) ?? []) {
    if (pem?.length) parsed.set(name, unlessMalformed(() => parseCertificates(pem)) ?? []);
  }
  return {
    fields: new Map([...parsed].map(([name, certificates]) => [name, certificates.map(detailsOf)])),
    chain: chainOf(parsed.get("tls.crt") ?? [], parsed.get("ca.crt") ?? []),
  };
}

function chainOf(
  presented: readonly ParsedCertificate[],
  cas: readonly ParsedCertificate[],
): ChainDetails | undefined {
  const [leaf] = presented;
  if (!leaf) return undefined;
  const all = [...presented, ...cas];
  // Finding the path costs signature checks, and matters only if something expires before the leaf.
  const split =
    earliestExpiry(all) < leaf.notAfter
      ? unlessMalformed(() => splitChain(all, { spki: leaf.spki }))
      : undefined;
  const path = split ? [...split.chain, ...split.ca] : presented;

  const own = detailsOf(leaf);
  const issuers = path.filter(({ fingerprint }) => fingerprint !== leaf.fingerprint).map(detailsOf);
  const firstToExpire = issuers.reduce((first, each) => (each.notAfter < first.notAfter ? each : first), own);
  return { leaf: own, issuers, firstToExpire };
}

function unlessMalformed<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof PkiError) return undefined;
    throw error;
  }
}
