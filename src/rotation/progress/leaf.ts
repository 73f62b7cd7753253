import { type Secret, secretText } from "../../api/kubernetes/core.js";
import type { CaPath } from "../../authority/trust/published-trust.js";
import { anchorOf } from "../../authority/trust/trust-change.js";
import {
  type Certificates,
  isIssuedBy,
  isSelfSigned,
  type ParsedCertificate,
  PkiError,
  parseCertificates,
} from "../../pki/index.js";
import { fingerprintsIn } from "./fingerprints.js";

/** The public part of a TLS Secret. A rotation holds one for each of thousands, so the chain is kept as text. */
export class Leaf {
  /** The first certificate of `tls.crt`, if that can be read. */
  readonly certificate?: Pick<ParsedCertificate, "notBefore" | "notAfter" | "serialNumber">;
  /** The fingerprints in `ca.crt`, if there is one. */
  readonly roots: readonly string[] | undefined;
  readonly isImmutable: boolean;

  readonly #chain: string;
  /** A signature is checked once, however often a rotation looks. */
  #verdict: { readonly ca: string; readonly comesFrom: boolean } | undefined;

  constructor(secret: Secret) {
    const cas = secretText(secret, "ca.crt");
    this.roots = cas ? fingerprintsIn(cas) : undefined;
    this.isImmutable = secret.immutable === true;
    this.#chain = secretText(secret, "tls.crt") ?? "";
    try {
      const [{ notBefore, notAfter, serialNumber }] = parseCertificates(this.#chain);
      this.certificate = { notBefore, notAfter, serialNumber };
    } catch (error) {
      if (!(error instanceof PkiError)) throw error;
    }
  }

  /** Whether it holds a certificate that does not come from `ca`, directly or through intermediates. */
  isFromOtherThan(ca: CaPath): boolean {
    if (!this.certificate) return false;
    const key = ca.map(({ fingerprint }) => fingerprint).join();
    if (this.#verdict?.ca !== key)
      this.#verdict = { ca: key, comesFrom: endsIn(parseCertificates(this.#chain), ca) };
    return !this.#verdict.comesFrom;
  }
}

/** Whether a chain ends as one does that `ca` signs. */
function endsIn(chain: Certificates, ca: CaPath): boolean {
  const tail = isSelfSigned(anchorOf(ca)) ? ca.slice(0, -1) : ca;
  const start = chain.length - tail.length;
  const signed = chain[start - 1];
  return (
    signed !== undefined &&
    tail.every(({ fingerprint }, index) => chain[start + index]?.fingerprint === fingerprint) &&
    isIssuedBy(signed, ca[0])
  );
}
