import type { Issuer } from "../api/cert-manager/issuer.js";
import { isStaged, signingSecretOf } from "../api/certloom/rotation.js";
import { retiredRootsOf } from "../api/certloom/signing-secret.js";
import { Secret } from "../api/kubernetes/core.js";
import type { ObjectRef } from "../api/object.js";
import { publishedTrustOf } from "../authority/trust/published-trust.js";
import { changeBy, changedRoots, type TrustChange, underChange } from "../authority/trust/trust-change.js";
import {
  certificateLabel,
  earliestExpiry,
  isIssuedBy,
  type ParsedCertificate,
  sameName,
} from "../pki/index.js";
import type { Reader } from "../runtime/reader.js";
import type { Runtime } from "../runtime/runtime.js";
import type { Cause } from "./decide/cause.js";
import type { IssuerState, Observed } from "./decide/observed.js";
import { type KeyPair, readStoredSecret } from "./secret/stored-secret.js";

type CaState = Pick<IssuerState, "caExpiry" | "signer" | "trust" | "isTrustUnknown">;

/** The CAs of CA issuers, as Certificates see them. */
export class IssuerCas {
  readonly #secrets: Reader<Secret, CaState>;

  constructor(runtime: Runtime) {
    this.#secrets = runtime.reader(Secret, (secret) => {
      const { pair } = readStoredSecret(secret, runtime.clock.now());
      const retired = retiredRootsOf(secret);
      return {
        caExpiry: pair?.firstToExpire.notAfter,
        signer: pair?.leaf,
        trust: pair && retired && { add: pair.cas, retired },
      };
    });
  }

  async stateOf(issuer: Issuer, caSecret: ObjectRef): Promise<CaState> {
    const inSecret = (await this.#secrets.read(caSecret)) ?? {};
    const signingSecret =
      isStaged(issuer) && this.#secrets.cache.get(signingSecretOf(issuer.metadata, caSecret));
    if (!signingSecret) return inSecret;
    const published = publishedTrustOf(signingSecret);
    if (!published) return { isTrustUnknown: true };
    if (!published.signing) return inSecret;

    const { signing, isChanging, retired } = published;
    const hasNeverRotated = !isChanging && retired.length === 0;
    return {
      caExpiry: earliestExpiry(signing),
      signer: isChanging ? undefined : signing[0],
      trust: hasNeverRotated ? inSecret.trust : underChange(changeBy([published]), inSecret.trust),
    };
  }
}

/** A key pair with the roots that a rotation wants beside it. */
export function withTrust(pair: KeyPair, trust: TrustChange | undefined): KeyPair {
  return trust ? { ...pair, cas: changedRoots(pair.cas, trust), retiredRoots: trust.retired } : pair;
}

/** Compares key identifiers where both certificates have one, since that is cheaper than checking the signature. */
function wasSignedBy(leaf: ParsedCertificate, signer: ParsedCertificate): boolean {
  if (!leaf.authorityKeyId || !signer.subjectKeyId) return isIssuedBy(leaf, signer);
  return leaf.authorityKeyId.equals(signer.subjectKeyId) && sameName(leaf.issuer, signer.subject);
}

/** The note on a certificate from another CA than the one that its issuer signs with now. */
export function caChange({ certificate, secret, issuer: { signer } }: Observed): Cause | undefined {
  const leaf = secret?.pair?.leaf;
  // A CA that renews itself through its own issuer is not its own signer.
  if (!leaf || !signer || leaf.fingerprint === signer.fingerprint || wasSignedBy(leaf, signer))
    return undefined;
  const { namespace, name } = certificate.metadata;
  return {
    reason: "IssuerHasNewCA",
    message:
      `The issuer now signs with ${certificateLabel(signer)} (SHA-256 ${signer.fingerprint.slice(0, 8)}), which did not sign this certificate. ` +
      `It stays until its renewal, or until: certloom renew -n ${namespace} ${name}`,
  };
}
