import type { Certificate } from "../cert-manager/certificate.js";
import { type Condition, isTrue, transition, withCondition } from "../condition.js";

/** A Certificate's condition: its next certificate is for a new key, whatever its rotation policy. */
export const NEW_KEY_REQUESTED = "NewKeyRequested";

/** A Certificate's condition: the certificate in its Secret is revoked. That asks for a new key too. */
export const CERTIFICATE_REVOKED = "Revoked";

/** Whether one of the two conditions is set. The next certificate that is stored removes both. */
export function needsNewKey(certificate: Certificate): boolean {
  return isTrue(certificate, NEW_KEY_REQUESTED) || isTrue(certificate, CERTIFICATE_REVOKED);
}

/** The status patch that sets one of them. It sets `Issuing` too, which ends the wait after a failure. */
export function newKeyPatch(
  certificate: Certificate,
  type: typeof NEW_KEY_REQUESTED | typeof CERTIFICATE_REVOKED,
  { reason, message }: { readonly reason: string; readonly message: string },
  now: Date,
): { metadata: { resourceVersion?: string }; status: { conditions: Condition[] } } {
  const { resourceVersion, generation: observedGeneration } = certificate.metadata;
  const added: Condition[] = [
    { type, status: "True", reason, message },
    { type: "Issuing", status: "True", reason: type, message, observedGeneration },
  ];
  const conditions = added.reduce(
    (all, each) => withCondition(all, transition(certificate, each, now)),
    certificate.status?.conditions ?? [],
  );
  return { metadata: { resourceVersion }, status: { conditions } };
}

/** A Certificate as it is once a certificate for a new key is stored. */
export function withoutNewKeyConditions(certificate: Certificate): Certificate {
  if (!needsNewKey(certificate)) return certificate;
  const conditions = certificate.status?.conditions?.filter(
    ({ type }) => type !== NEW_KEY_REQUESTED && type !== CERTIFICATE_REVOKED,
  );
  return { ...certificate, status: { ...certificate.status, conditions } };
}
