import { annotations } from "../../api/cert-manager/annotations.js";
import type { IssuerRef } from "../../api/cert-manager/issuer-ref.js";
import { type Secret, secretText } from "../../api/kubernetes/core.js";
import { type ParsedCertificate, PkiError, parseCertificates } from "../../pki/index.js";

/** What renewal information needs to know of the certificate in a Secret. */
export interface IssuedCertificate {
  readonly id: string;
  readonly notAfter: Date;
  readonly issuerRef: IssuerRef;
}

/** How an ACME server knows a certificate (RFC 9773 §4.1). One without an authority key ID has none. */
export function certificateId({
  authorityKeyId,
  serialNumber,
}: Pick<ParsedCertificate, "authorityKeyId" | "serialNumber">): string | undefined {
  const serial = Buffer.from(serialNumber, "hex").toString("base64url");
  return authorityKeyId && `${authorityKeyId.toString("base64url")}.${serial}`;
}

/** The certificate in a Secret, if a server could know it. */
export function issuedCertificate(secret: Secret): IssuedCertificate | undefined {
  const noted = secret.metadata.annotations ?? {};
  const issuerRef = {
    name: noted[annotations.issuerName] ?? "",
    kind: noted[annotations.issuerKind],
    group: noted[annotations.issuerGroup],
  };
  try {
    const [leaf] = parseCertificates(secretText(secret, "tls.crt") ?? "");
    const id = certificateId(leaf);
    return id ? { id, notAfter: leaf.notAfter, issuerRef } : undefined;
  } catch (error) {
    if (error instanceof PkiError) return undefined;
    throw error;
  }
}
