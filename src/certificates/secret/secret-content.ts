import { annotations, labels } from "../../api/cert-manager/annotations.js";
import type { Certificate, CertificateSpec } from "../../api/cert-manager/certificate.js";
import { CHAIN_EXPIRES_ANNOTATION } from "../../api/certloom/issuance.js";
import { RETIRED_ROOTS_ANNOTATION } from "../../api/certloom/signing-secret.js";
import { base64, type Secret, secretText } from "../../api/kubernetes/core.js";
import { appliedKeys } from "../../api/object.js";
import { deviceKeyData } from "../../authority/keys/device-key.js";
import {
  encodeCertificates,
  encodePrivateKey,
  type ParsedCertificate,
  type PrivateKey,
  privateKeyDer,
  subjectFields,
} from "../../pki/index.js";
import { timestamp } from "../../time/clock.js";
import { isInDevice } from "../keys/key-device.js";
import type { KeyPair } from "./stored-secret.js";

/** cert-manager's own name for this writer, so that either can remove what the other has put on a Secret. */
export const FIELD_OWNER = "cert-manager-certificates-issuing";

type Entries = Record<string, string>;

/** All that we keep in a Secret. The values of `data` are base64. */
export interface SecretContent {
  readonly labels: Entries;
  readonly annotations: Entries;
  readonly data: Entries;
}

/** The keys that hold a key pair and its CAs. */
export const PAIR_KEYS = ["tls.key", "tls.crt", "ca.crt"];

const PATHS = {
  labels: ["metadata", "labels"],
  annotations: ["metadata", "annotations"],
  data: ["data"],
} as const;

/**
 * What a Secret should hold for a key pair, without keystores. If the pair came from `stored`, its bytes and its
 * issuer annotations stay unchanged.
 */
export function secretContent(certificate: Certificate, pair: KeyPair, stored?: Secret): SecretContent {
  const { secretTemplate, issuerRef } = certificate.spec;
  const noted = stored?.metadata.annotations ?? {};

  return {
    labels: { ...secretTemplate?.labels, [labels.managed]: "true" },
    annotations: {
      ...secretTemplate?.annotations,
      ...nameAnnotations(pair.leaf),
      ...(pair.retiredRoots && { [RETIRED_ROOTS_ANNOTATION]: pair.retiredRoots.join() }),
      ...(pair.firstToExpire.notAfter < pair.leaf.notAfter && {
        [CHAIN_EXPIRES_ANNOTATION]: timestamp(pair.firstToExpire.notAfter),
      }),
      [annotations.certificateName]: certificate.metadata.name,
      [annotations.issuerName]: noted[annotations.issuerName] ?? issuerRef.name,
      [annotations.issuerKind]: noted[annotations.issuerKind] ?? issuerRef.kind ?? "",
      [annotations.issuerGroup]: noted[annotations.issuerGroup] ?? issuerRef.group ?? "",
    },
    data: pemData(certificate.spec, pair, stored),
  };
}

function nameAnnotations({ subject, names }: ParsedCertificate): Entries {
  const fields = subjectFields(subject);
  const ifAny = {
    [annotations.emailSans]: names.emailAddresses.join(),
    [annotations.subjectOrganizations]: csv(fields.organizations),
    [annotations.subjectOrganizationalUnits]: csv(fields.organizationalUnits),
    [annotations.subjectCountries]: csv(fields.countries),
    [annotations.subjectProvinces]: csv(fields.provinces),
    [annotations.subjectLocalities]: csv(fields.localities),
    [annotations.subjectPostalCodes]: csv(fields.postalCodes),
    [annotations.subjectStreetAddresses]: csv(fields.streetAddresses),
    [annotations.subjectSerialNumber]: fields.serialNumber,
  };
  return {
    [annotations.commonName]: fields.commonName,
    [annotations.altNames]: names.dnsNames.join(),
    [annotations.ipSans]: names.ipAddresses.join(),
    [annotations.uriSans]: names.uris.join(),
    ...Object.fromEntries(Object.entries(ifAny).filter(([, value]) => value)),
  };
}

function csv(values: readonly string[]): string {
  return values
    .map((value) => (/^\s|[",\r\n]/.test(value) ? `"${value.replaceAll('"', '""')}"` : value))
    .join();
}

function pemData(spec: CertificateSpec, pair: KeyPair, stored?: Secret): Entries {
  const chain = secretText(stored, "tls.crt") ?? encodeCertificates(pair.chain);
  const storedCas = pair.retiredRoots ? undefined : secretText(stored, "ca.crt");
  const cas = storedCas ?? encodeCertificates(pair.cas);
  return {
    ...(isInDevice(pair.key) ? deviceKeyData(pair.key) : privateKeyData(spec, pair.key, chain, stored)),
    "tls.crt": base64(chain),
    ...(cas && { "ca.crt": base64(cas) }),
  };
}

function privateKeyData(
  { privateKey, additionalOutputFormats = [] }: CertificateSpec,
  key: PrivateKey,
  chain: string,
  stored?: Secret,
): Entries {
  const storedKey = secretText(stored, "tls.key");
  const storedEncoding = storedKey?.includes("BEGIN PRIVATE KEY") ? "PKCS8" : "PKCS1";
  const encoding = privateKey?.encoding ?? storedEncoding;
  const pem = storedKey && encoding === storedEncoding ? storedKey : encodePrivateKey(key, encoding);
  const formats = additionalOutputFormats.map(({ type }) => type);

  return {
    "tls.key": base64(pem),
    ...(formats.includes("DER") && { "key.der": base64(privateKeyDer(key, encoding)) }),
    ...(formats.includes("CombinedPEM") && { "tls-combined.pem": base64(`${pem}\n${chain}`) }),
  };
}

/** The keys that we once put in one part of a Secret, and that should not be there any more. */
export function staleKeys(secret: Secret, content: SecretContent, part: keyof SecretContent): string[] {
  return appliedKeys(secret, FIELD_OWNER, PATHS[part]).filter((key) => !Object.hasOwn(content[part], key));
}

/** Whether a Secret holds `content`, and nothing of ours besides. */
export function holdsContent(secret: Secret, content: SecretContent): boolean {
  const { labels = {}, annotations = {} } = secret.metadata;
  const found: SecretContent = { labels, annotations, data: secret.data ?? {} };
  const parts = ["labels", "annotations", "data"] as const;

  // A restored keystore has the right content, but we must also own the field, or we could not remove it later.
  const owned = [...PAIR_KEYS, ...appliedKeys(secret, FIELD_OWNER, PATHS.data)];
  return (
    Object.keys(content.data).every((key) => owned.includes(key)) &&
    parts.every((part) =>
      Object.entries(content[part]).every(([key, value]) => found[part][key] === value),
    ) &&
    parts.every((part) => staleKeys(secret, content, part).length === 0)
  );
}
