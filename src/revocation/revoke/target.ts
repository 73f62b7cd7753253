import { fullIssuerRef, type IssuerRef } from "../../api/cert-manager/issuer-ref.js";
import type { ObjectRef } from "../../api/object.js";
import { type IssuedEntry, normalSerial, publicKeySha256 } from "../../authority/history/entry.js";
import { encodeCertificates, listNames, type ParsedCertificate, subjectText } from "../../pki/index.js";
import { timestamp } from "../../time/clock.js";

/** One certificate that is to be revoked. */
export interface RevocationTarget {
  readonly namespace?: string;
  readonly issuerRef: Required<IssuerRef>;
  readonly serial: string;
  readonly fingerprint: string;
  readonly subject: string;
  readonly names: readonly string[];
  readonly isCA: boolean;
  readonly notAfter: string;
  readonly publicKeySha256: string;
  /** Set if a CA of ours recorded that it signed the certificate. */
  readonly caPublicKeySha256?: string;
  readonly pem?: string;
  /**
   * Whether the key is known to be the namespace's. A tenant's own issuer can put anybody's public key
   * into a certificate, so only such a key may be barred for the whole cluster.
   */
  readonly isOwnKey: boolean;
  /** The Certificates that need a new key. */
  readonly replace?: readonly ObjectRef[];
}

/** Whether an issuer belongs to no namespace. As for approval, the kind's name tells. */
export function isClusterWide({ kind }: Required<IssuerRef>): boolean {
  return kind.includes("Cluster");
}

/** A certificate that the history knows. */
export function recordedTarget(entry: IssuedEntry): RevocationTarget {
  const { namespace, issuer, serial, fingerprint, subject, names, notAfter, signingCa, pem } = entry;
  const isOfOurCa = !pem && signingCa.fingerprint !== fingerprint;
  return {
    ...{ namespace, serial, fingerprint, subject, names, notAfter, pem },
    issuerRef: issuer,
    isCA: entry.isCA,
    publicKeySha256: entry.publicKeySha256,
    caPublicKeySha256: isOfOurCa ? signingCa.publicKeySha256 : undefined,
    isOwnKey: !pem || isClusterWide(issuer),
  };
}

/** A certificate that it does not know. Its issuer has yet to confirm that it signed it. */
export function unrecordedTarget(
  leaf: ParsedCertificate,
  namespace: string,
  issuerRef: IssuerRef,
): RevocationTarget {
  return {
    namespace,
    issuerRef: fullIssuerRef(issuerRef),
    serial: normalSerial(leaf.serialNumber),
    fingerprint: leaf.fingerprint,
    subject: subjectText(leaf.subject),
    names: listNames(leaf.names),
    isCA: leaf.isCA,
    notAfter: timestamp(leaf.notAfter),
    publicKeySha256: publicKeySha256(leaf),
    pem: encodeCertificates([leaf]),
    isOwnKey: false,
  };
}
