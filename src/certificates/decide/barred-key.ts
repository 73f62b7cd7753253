import { CERTIFICATE_REVOKED, NEW_KEY_REQUESTED, needsNewKey } from "../../api/certloom/new-key.js";
import { conditionOf } from "../../api/condition.js";
import { keyMatches } from "../../pki/index.js";
import type { CertificateKey } from "../keys/key-device.js";
import { wasAnsweredWith } from "../request.js";
import type { Cause } from "./cause.js";
import type { Observed } from "./observed.js";

/** Whether a key must not be used for the next certificate: it is compromised, or a new one was asked for. */
export function isBarred(
  { certificate, secret, current, next, isCompromised }: Observed,
  key: CertificateKey,
): boolean {
  if (isCompromised?.(key)) return true;
  if (!needsNewKey(certificate)) return false;
  if (current?.csr && keyMatches(key, current.csr)) return true;
  // The Secret may already hold the answer, if the status could not be written after it.
  const holdsAnswer = secret?.pair !== undefined && wasAnsweredWith(next, secret.pair.leaf);
  return !holdsAnswer && secret?.key !== undefined && keyMatches(key, secret.key);
}

/** The key in the Secret, if the next certificate is to be for it too. */
export function keptKey(seen: Observed): CertificateKey | undefined {
  const key = seen.certificate.spec.privateKey?.rotationPolicy === "Never" ? seen.secret?.key : undefined;
  return key && !isBarred(seen, key) ? key : undefined;
}

/** Why clients will refuse what the Secret holds, if it is known to be revoked. */
export function certificateIsRevoked({ certificate, secret, isCompromised }: Observed): Cause | undefined {
  const revoked = conditionOf(certificate, CERTIFICATE_REVOKED);
  if (revoked?.status === "True") return { reason: CERTIFICATE_REVOKED, message: revoked.message ?? "" };
  if (!secret?.key || !isCompromised?.(secret.key)) return undefined;
  return {
    reason: "KeyCompromised",
    message: `The key in Secret ${certificate.spec.secretName} is compromised`,
  };
}

/** The wish for a new key, as a reason to issue. */
export function newKeyAskedFor({ certificate }: Observed): Cause | undefined {
  const asked = conditionOf(certificate, NEW_KEY_REQUESTED);
  return asked?.status === "True" ? { reason: NEW_KEY_REQUESTED, message: asked.message ?? "" } : undefined;
}
