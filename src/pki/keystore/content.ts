import { createHash } from "node:crypto";
import { distinct, type ParsedCertificate } from "../certificate.js";
import type { PrivateKey } from "../private-key.js";
import { subjectText } from "../subject-text.js";

/** What a keystore holds. */
export interface KeystoreContent {
  readonly key: PrivateKey;
  /** The leaf first. */
  readonly chain: readonly ParsedCertificate[];
  readonly cas: readonly ParsedCertificate[];
  readonly password: string;
}

/** A trusted certificate and the name that Java knows it by. */
export interface TrustEntry {
  readonly certificate: ParsedCertificate;
  readonly alias: string;
  /** Its alias in PKCS#12, where that differs. */
  readonly friendlyName?: string;
}

/** What a truststore holds. */
export interface TruststoreContent {
  readonly entries: readonly TrustEntry[];
  readonly password: string;
}

/** cert-manager's aliases: `ca`, `ca-1`… in JKS, and the subject in PKCS#12. */
export function caEntries(cas: readonly ParsedCertificate[]): TrustEntry[] {
  const taken = new Set([""]);
  return distinct(cas).map((certificate, index) => {
    const alias = index === 0 ? "ca" : `ca-${index}`;
    const subject = subjectText(certificate.subject);
    // Java keeps only one entry for each alias, and a renewed CA has the same subject as the old one.
    const friendlyName = taken.has(subject.toLowerCase()) ? `${subject} ${alias}`.trim() : subject;
    taken.add(subject.toLowerCase());
    return { certificate, alias, friendlyName };
  });
}

/** trust-manager's aliases: eight digits of the fingerprint, `|`, the subject. */
export function bundleEntries(certificates: readonly ParsedCertificate[]): TrustEntry[] {
  return distinct(certificates).map((certificate) => ({
    certificate,
    alias: `${certificate.fingerprint.slice(0, 8)}|${subjectText(certificate.subject)}`,
  }));
}

/**
 * A salt or IV derived from the data that it protects, so that equal input gives equal bytes. The password is
 * not an input: a salt is public, and would then allow fast password guessing.
 */
export function derivedSalt(purpose: string, content: Buffer, length: number): Buffer {
  return createHash("sha256").update(`certloom ${purpose}\0`).update(content).digest().subarray(0, length);
}

/** Text as Java's `char`s and ASN.1's BMPString hold it. */
export function utf16BigEndian(text: string): Buffer {
  return Buffer.from(text, "utf16le").swap16();
}
