import { isDeepStrictEqual } from "node:util";
import type { CertificateSpec } from "../../api/cert-manager/certificate.js";
import { sameIssuer } from "../../api/cert-manager/issuer-ref.js";
import {
  buildNames,
  type CertificateProfile,
  defaultSignatureAlgorithm,
  effectiveUsages,
  listNames,
  type Names,
  type ParsedCertificate,
  sameNameConstraints,
  sameNames,
  sameSubject,
  subjectFields,
} from "../../pki/index.js";
import { SECOND } from "../../time/clock.js";
import type { ReadRequest } from "../request.js";
import { lifetimeAskedFor, type Wanted } from "./wanted.js";

const NAME_FIELDS = ["dnsNames", "ipAddresses", "uris", "emailAddresses", "otherNames"] as const;

/** Each field's name, and whether it is still the same. */
type Comparison = Record<string, boolean>;

function changed(comparison: Comparison): string[] {
  return Object.keys(comparison).flatMap((field) => (comparison[field] ? [] : `spec.${field}`));
}

function compareNames(wanted: Names, found: Names): Comparison {
  if (sameNames(wanted, found)) return {};
  const only = (names: Names, field: keyof Names): Names => buildNames({ [field]: names[field] });
  return Object.fromEntries(
    NAME_FIELDS.map((field) => [field, sameNames(only(wanted, field), only(found, field))]),
  );
}

function compareSubjects({ literalSubject }: CertificateSpec, wanted: Buffer, found: Buffer): Comparison {
  if (sameSubject(wanted, found, { ordered: Boolean(literalSubject) })) return {};
  if (literalSubject) return { literalSubject: false };
  return subjectFields(wanted).commonName === subjectFields(found).commonName
    ? { subject: false }
    : { commonName: false };
}

function compareProfiles(
  spec: CertificateSpec,
  wanted: CertificateProfile,
  found: CertificateProfile,
): Comparison {
  return {
    ...compareSubjects(spec, wanted.subject, found.subject),
    ...compareNames(wanted.names, found.names),
    isCA: wanted.isCA === found.isCA,
    usages: isDeepStrictEqual(new Set(wanted.usages), new Set(found.usages)),
    nameConstraints: sameNameConstraints(wanted.nameConstraints, found.nameConstraints),
  };
}

/** Without the annotation, any path length will do: another program may have set one. */
function hasPathLength(wanted: CertificateProfile, found: CertificateProfile): boolean {
  return wanted.maxPathLength === undefined || wanted.maxPathLength === found.maxPathLength;
}

/** The fields of the spec that differ from the request. The issued certificate is not compared. */
export function changesSinceRequest(
  spec: CertificateSpec,
  wanted: Wanted,
  { object, csr }: ReadRequest,
): string[] {
  if (!csr) return ["spec"];
  const { isCA = false, usages, duration, issuerRef } = object.spec;
  const usualAlgorithm = defaultSignatureAlgorithm(wanted.key);

  return changed({
    ...compareProfiles(spec, wanted.profile, { ...csr, isCA, usages: effectiveUsages(usages, isCA) }),
    "isCA's path length": hasPathLength(wanted.profile, csr),
    duration: wanted.duration === lifetimeAskedFor(duration),
    issuerRef: sameIssuer(spec.issuerRef, issuerRef),
    privateKey: isDeepStrictEqual(wanted.key, csr.key),
    signatureAlgorithm:
      (spec.signatureAlgorithm ?? usualAlgorithm) === (csr.signatureAlgorithm ?? usualAlgorithm),
  });
}

/** The fields of a spec that a certificate does not meet, from an issuer that signs exactly what it is asked. */
export function exactMismatches(spec: CertificateSpec, wanted: Wanted, leaf: ParsedCertificate): string[] {
  const lifetime = leaf.notAfter.getTime() - leaf.notBefore.getTime();
  return changed({
    ...compareProfiles(spec, wanted.profile, leaf),
    "isCA's path length": hasPathLength(wanted.profile, leaf),
    duration: Math.abs(lifetime - wanted.duration) <= SECOND,
  });
}

/**
 * The fields of a spec that a certificate does not meet, for an issuer that may change the subject, usages and
 * lifetime. Such an issuer may also add the common name to the names, or use a name as the common name.
 */
export function nameMismatches({ profile }: Wanted, leaf: ParsedCertificate): string[] {
  const { commonName } = subjectFields(profile.subject);
  const repeated = (names: Names): Names => ({
    ...names,
    dnsNames: [...names.dnsNames, commonName],
    emailAddresses: [...names.emailAddresses, commonName],
  });
  const hasCommonName = [leaf.commonName, ...leaf.names.dnsNames].some(
    (name) => name.toLowerCase() === commonName.toLowerCase(),
  );

  return changed({
    commonName: !commonName || hasCommonName,
    ...compareNames(repeated(profile.names), repeated(leaf.names)),
    isCA: leaf.isCA || !profile.isCA,
  });
}

/** The names that were asked for, divided by whether a certificate has them. */
export function namesGranted(
  asked: Names,
  leaf: ParsedCertificate,
): { granted: string[]; missing: string[] } {
  const found = new Set(listNames(leaf.names).map((name) => name.toLowerCase()));
  const isGranted = (name: string): boolean => found.has(name.toLowerCase());
  const names = listNames(asked);
  return { granted: names.filter(isGranted), missing: names.filter((name) => !isGranted(name)) };
}
