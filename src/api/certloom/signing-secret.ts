import { type KubeObject, type ObjectRef, refOf } from "../object.js";

/** The annotations of the Secret that a staged issuer signs from. */
export const signingAnnotations = {
  /** The issuer, as `NAMESPACE/NAME` or `NAME`. */
  issuer: "certloom.dev/rotation-of",
  /** The name of the Secret in the issuer's `spec.ca.secretName`. */
  caSecret: "certloom.dev/ca-secret",
  /** The CAs that the issuer's clients must trust, as JSON. */
  trust: "certloom.dev/ca-trust",
} as const;

/** The entry of that Secret which belongs to the rotation controller. Nothing else looks inside it. */
export const ROTATION_STATE = "rotation.json";

/**
 * On a Certificate's Secret whose `ca.crt` a rotation manages: the fingerprints of the removed roots.
 * Whatever copies roots from the Secret removes them too: `caBundle` fields, and the leaves of an
 * intermediate CA.
 */
export const RETIRED_ROOTS_ANNOTATION = "certloom.dev/retired-roots";

/**
 * For the Secret that a staged issuer signs from: that issuer, and its CA's Secret. Nothing for other
 * Secrets.
 */
export function signingSecretUser({
  metadata,
}: KubeObject): { issuer: ObjectRef; caSecret: ObjectRef } | undefined {
  const issuer = metadata.annotations?.[signingAnnotations.issuer];
  const name = metadata.annotations?.[signingAnnotations.caSecret];
  if (!issuer || !name) return undefined;
  return { issuer: refOf(issuer), caSecret: { namespace: metadata.namespace, name } };
}

/** The roots that a rotation has taken out of a Secret's `ca.crt`; nothing if no rotation governs it. */
export function retiredRootsOf(secret: KubeObject | undefined): string[] | undefined {
  return secret?.metadata.annotations?.[RETIRED_ROOTS_ANNOTATION]?.split(",").filter(Boolean);
}
