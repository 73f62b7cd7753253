import {
  children,
  decode,
  derTrue,
  type Element,
  integer,
  octetString,
  oid,
  readOid,
  required,
  sequence,
  Tag,
} from "./der.js";
import { encodeNameConstraints, type NameConstraints, readNameConstraints } from "./name-constraints.js";
import { encodeNames, type Names, readNames } from "./names.js";
import { PkiError } from "./pki-error.js";
import type { SignatureAlgorithm } from "./signature.js";
import { isEmptySubject } from "./subject.js";
import { encodeExtendedKeyUsage, encodeKeyUsage, readUsages, type Usage } from "./usages.js";

/** What a certificate says of its holder: asked for by a request, granted by a certificate. */
export interface CertificateProfile {
  /** DER. */
  readonly subject: Buffer;
  readonly names: Names;
  /**
   * When writing, an empty list means the defaults (see `effectiveUsages`). After parsing, it has exactly
   * what was encoded.
   */
  readonly usages: readonly Usage[];
  readonly isCA: boolean;
  /** How many CAs may stand below this one. */
  readonly maxPathLength?: number;
  readonly nameConstraints?: NameConstraints;
  /** Absent: the default for the signing key. */
  readonly signatureAlgorithm?: SignatureAlgorithm;
}

/** The extensions that are read or written (RFC 5280, 4.2). */
export const ExtensionId = {
  subjectKeyId: "2.5.29.14",
  keyUsage: "2.5.29.15",
  subjectAltName: "2.5.29.17",
  basicConstraints: "2.5.29.19",
  nameConstraints: "2.5.29.30",
  crlDistributionPoints: "2.5.29.31",
  authorityKeyId: "2.5.29.35",
  extendedKeyUsage: "2.5.29.37",
  authorityInfoAccess: "1.3.6.1.5.5.7.1.1",
} as const;

/** Extensions by OID. */
export type Extensions = ReadonlyMap<string, { readonly critical: boolean; readonly value: Buffer }>;

/** An Extension; undefined if it has no value. */
export function extension(id: string, value: Buffer | undefined, critical = false): Buffer | undefined {
  return value && sequence(oid(id), critical ? derTrue : undefined, octetString(value));
}

/** The keyUsage and extKeyUsage extensions. */
export function usageExtensions(usages: readonly Usage[]): (Buffer | undefined)[] {
  // RFC 3161, 2.3: a time-stamping certificate has that one extended usage, marked critical.
  const extended = encodeExtendedKeyUsage(usages);
  const onlyTimestamping =
    usages.includes("timestamping") && extended && children(decode(extended)).length === 1;
  return [
    extension(ExtensionId.keyUsage, encodeKeyUsage(usages), true),
    extension(ExtensionId.extendedKeyUsage, extended, onlyTimestamping),
  ];
}

/** The basicConstraints extension. */
export function basicConstraintsExtension({ isCA, maxPathLength }: CertificateProfile): Buffer | undefined {
  const pathLength = maxPathLength === undefined ? undefined : integer(maxPathLength);
  return extension(ExtensionId.basicConstraints, isCA ? sequence(derTrue, pathLength) : sequence(), true);
}

/** The subjectAltName and nameConstraints extensions. Names are critical where the subject is empty. */
export function nameExtensions({
  subject,
  names,
  nameConstraints = {},
}: CertificateProfile): (Buffer | undefined)[] {
  return [
    extension(ExtensionId.subjectAltName, encodeNames(names), isEmptySubject(subject)),
    extension(ExtensionId.nameConstraints, encodeNameConstraints(nameConstraints), nameConstraints.critical),
  ];
}

function isTrue(element: Element | undefined): boolean {
  return element?.tag === Tag.boolean && element.content.some((byte) => byte !== 0);
}

/** Reads a SEQUENCE OF Extension. */
export function readExtensions(list: Element | undefined): Extensions {
  const extensions = new Map<string, { critical: boolean; value: Buffer }>();
  for (const element of list ? children(list) : []) {
    const fields = children(element);
    const id = readOid(fields[0]);
    if (extensions.has(id)) throw new PkiError(`it has the extension ${id} twice`);
    extensions.set(id, {
      critical: isTrue(fields[1]),
      value: required(fields.at(-1), Tag.octetString).content,
    });
  }
  return extensions;
}

/** The profile in a subject and its extensions. */
export function readProfile(subject: Element | undefined, extensions: Extensions): CertificateProfile {
  const value = (id: string) => extensions.get(id)?.value;
  const basicConstraints = value(ExtensionId.basicConstraints);
  const [caFlag, pathLength] = basicConstraints ? children(decode(basicConstraints)) : [];
  const constraints = extensions.get(ExtensionId.nameConstraints);

  return {
    subject: required(subject, Tag.sequence).der,
    names: readNames(value(ExtensionId.subjectAltName)),
    usages: readUsages(value(ExtensionId.keyUsage), value(ExtensionId.extendedKeyUsage)),
    isCA: isTrue(caFlag),
    maxPathLength: pathLength?.content.subarray(-4).reduce((sum, byte) => sum * 0x100 + byte, 0),
    nameConstraints: constraints && readNameConstraints(constraints.value, constraints.critical),
  };
}
