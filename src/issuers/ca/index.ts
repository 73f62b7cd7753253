import type { Issuer } from "../../api/cert-manager/issuer.js";
import { distrustedBy, isStaged, signingSecretOf } from "../../api/certloom/rotation.js";
import type { KubeObject, ObjectRef } from "../../api/object.js";
import type { Authority } from "../../authority/authority.js";
import { publicKeySha256 } from "../../authority/history/entry.js";
import type { CaKey } from "../../authority/keys/ca-key.js";
import { type SigningCa, signingCaOf } from "../../authority/keys/signing-ca.js";
import { publishedTrustOf } from "../../authority/trust/published-trust.js";
import { changeBy } from "../../authority/trust/trust-change.js";
import {
  type IssuerContext,
  IssuerError,
  PendingError,
  PermanentError,
  type Signer,
} from "../../issuer-sdk/index.js";
import {
  certificateLabel,
  distinct,
  earliestExpiry,
  encodeCertificates,
  isIssuedBy,
  type ParsedCertificate,
  parseCertificates,
} from "../../pki/index.js";
import { earliest, later, MINUTE } from "../../time/clock.js";
import { deviceFault, signRequest } from "../sign-locally.js";

function secretOf({ spec }: Issuer, { namespace }: IssuerContext): ObjectRef {
  const name = spec.ca?.secretName;
  if (!name) throw new PermanentError("spec.ca.secretName must name the Secret that holds the CA");
  return { namespace, name };
}

const readPublished = (secret: KubeObject) => ({ published: publishedTrustOf(secret) });

/** The roots that a staged rotation wants trusted. */
async function rotatingRoots(issuer: Issuer, context: IssuerContext): Promise<readonly ParsedCertificate[]> {
  if (!isStaged(issuer)) return [];
  const ref = signingSecretOf(issuer.metadata, secretOf(issuer, context));
  const found = await context.secret(ref, readPublished);
  if (!found) return [];
  if (!found.published)
    throw new PendingError("Waiting for the ca-rotation controller to say which CAs to trust");
  return changeBy([found.published]).add;
}

function checkKey(key: CaKey): Promise<void> {
  return key.check().catch((error: unknown) => Promise.reject(deviceFault(error)));
}

/** `spec.ca`: certificates are signed by the CA that a Secret holds. */
export function caSigner(authority: Authority): Signer<Issuer> {
  /** Whatever is wrong with the CA is the issuer's fault, so requests wait. */
  async function loadCa(issuer: Issuer, context: IssuerContext): Promise<SigningCa> {
    const read = (ref: ObjectRef) => context.secret(ref, authority.cas.load);
    const ca = await signingCaOf(issuer, secretOf(issuer, context), read, context.clock.now());
    if ("problem" in ca) throw new IssuerError(ca.problem, { reason: ca.reason });
    return ca;
  }

  return {
    async check(issuer, context) {
      const { path, key } = await loadCa(issuer, context);
      await checkKey(key);
      const justExpired = later(earliestExpiry(path), 1);
      const checkAgainAt = earliest([justExpired, key.inDevice && later(context.clock.now(), MINUTE)]);
      return { reason: "KeyPairVerified", message: "Signing CA verified", checkAgainAt };
    },

    async sign(request, issuer, context) {
      const ca = await loadCa(issuer, context);
      // The issuer stays Ready, since it must still revoke.
      if (await authority.revocations.isCompromised(() => ca.path[0])) {
        // A staged rotation keeps the old key in use until it is told not to.
        const cure = isStaged(issuer) ? 'run "certloom rotate --now" on its issuer' : "give the CA a new key";
        throw new PendingError(
          `The key of the CA ${certificateLabel(ca.path[0])} was revoked as compromised; ${cure}`,
        );
      }
      // In an emergency the CAs below are asked for new keys just before the new CA takes over. It must be the one to sign them.
      const distrusted = request.isCA && isStaged(issuer) ? distrustedBy(issuer.metadata) : [];
      if (ca.path.some(({ fingerprint }) => distrusted.includes(fingerprint))) {
        throw new PendingError(
          `The CA ${certificateLabel(ca.path[0])} is distrusted, so it signs no other CA; give the issuer a new key pair`,
        );
      }
      const roots = distinct([...(await rotatingRoots(issuer, context)), ca.anchor]);
      const certificate = await signRequest(authority, request, { ca, urls: issuer.spec.ca }, context);
      return { chain: encodeCertificates([certificate, ...ca.intermediates]), ca: encodeCertificates(roots) };
    },

    async revoke({ certificate: pem, serial, reason }, issuer, context) {
      const {
        path: [ca],
        key,
      } = await loadCa(issuer, context);
      // A Secret can claim a key in a device without having it.
      await checkKey(key);
      const [certificate] = parseCertificates(pem);
      if (!isIssuedBy(certificate, ca))
        throw new PermanentError(`its CA ${certificateLabel(ca)} did not sign the certificate`);
      const entry = { serial, reason, revokedAt: context.clock.now(), notAfter: certificate.notAfter };
      await authority.revocations.revoke(publicKeySha256(ca), [entry]);
    },
  };
}
