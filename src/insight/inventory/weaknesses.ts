import { describeKey } from "../../pki/index.js";
import { DAY, timestamp } from "../../time/clock.js";
import { isNear } from "../health/expiry.js";
import type { CertificateDetails } from "../objects/certificate-details.js";
import type { FoundCertificate } from "./find-certificates.js";

/** Gives a message if a certificate has one weakness. */
type WeaknessCheck = (certificate: CertificateDetails, now: Date, found: FoundCertificate) => string | false;

const SMALLEST_RSA_KEY = 2048;
/** Apple's systems refuse a server's certificate that lasts longer, from a private CA too. */
const LONGEST_LEAF = 825 * DAY;

/** Each applies to a certificate and to the CAs of its chain. */
const checks = {
  Expired: ({ notAfter }, now) => notAfter <= now && `expired at ${timestamp(notAfter)}`,
  NotYetValid: ({ notBefore }, now) => notBefore > now && `is not valid until ${timestamp(notBefore)}`,
  ExpiresSoon: ({ notAfter }, now, { managedBy }) =>
    !managedBy &&
    notAfter > now &&
    isNear(notAfter, now) &&
    `expires at ${timestamp(notAfter)}, and nothing here renews it`,
  WeakKey: ({ key }) =>
    key.algorithm === "RSA" &&
    key.size < SMALLEST_RSA_KEY &&
    `has a key that is too small: ${describeKey(key)}`,
  UnusualKey: ({ key }) =>
    key.algorithm === "unknown" &&
    "has a key that many clients refuse: it is not RSA, P-256, P-384, P-521 or Ed25519",
  // Nobody checks the signature of a root.
  WeakSignature: ({ brokenHash, isCA, isSelfIssued }) =>
    brokenHash !== undefined && !(isCA && isSelfIssued) && `is signed with ${brokenHash}`,
  NoAlternativeName: ({ isCA, names }) =>
    !isCA && names.length === 0 && "has no alternative name, so it is valid for no host",
  LongLifetime: ({ isCA, notBefore, notAfter }) =>
    !isCA &&
    notAfter.getTime() - notBefore.getTime() > LONGEST_LEAF &&
    `lasts over ${LONGEST_LEAF / DAY} days`,
} satisfies Record<string, WeaknessCheck>;

/** Something that is wrong or unwise about a certificate. */
export interface Weakness {
  readonly reason: keyof typeof checks | "Unreadable";
  readonly message: string;
}

/** What is weak about a certificate or its chain, each reason once. */
export function weaknessesOf(found: FoundCertificate, now: Date): Weakness[] {
  const { certificate, chain, field } = found;
  if (!certificate) return [{ reason: "Unreadable", message: `${field} cannot be read as a certificate` }];

  return (Object.entries(checks) as [keyof typeof checks, WeaknessCheck][]).flatMap(([reason, check]) => {
    for (const each of [certificate, ...(chain?.issuers ?? [])]) {
      const fault = check(each, now, found);
      if (fault)
        return { reason, message: `${each === certificate ? "It" : `The CA "${each.subject}"`} ${fault}` };
    }
    return [];
  });
}
