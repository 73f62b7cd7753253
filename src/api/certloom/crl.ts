import type { KubeObject } from "../object.js";

/** The type of a CA issuer's condition that says whether clients can use its CRLs. It does not affect `Ready`. */
export const CRL_PUBLISHED = "CRLPublished";

/** The reasons of `CRLPublished`. It is `True` with the first only. */
export type CrlReason =
  | "Published"
  /** The CA lacks the usage `crl sign`, so clients refuse its CRL. */
  | "NoCRLSign"
  /** The CA cannot sign, or the CRL cannot be stored. */
  | "Failed"
  /** No CRL could ever be stored, and no certificate carries its address, so no client misses it. */
  | "NotStored"
  /** Somebody has deleted or edited stored revocations. */
  | "RevocationsLost"
  /** A certificate was revoked after the key of its CA was replaced. */
  | "KeyReplaced";

/** The type of a CA issuer's condition that is there while it signs with a revoked CA, or below one. */
export const CA_REVOKED = "CARevoked";

/** The reasons of `CARevoked`. */
export type CaRevokedReason = "Revoked" | "KeyCompromised";

/** On a Bundle: the entry of each target that gets the CRLs of the Bundle's CAs. */
export const CRL_KEY_ANNOTATION = "certloom.dev/crl-key";

/** The entry for CRLs that a Bundle asks for, if it does. */
export function crlKeyOf({ metadata }: KubeObject): string | undefined {
  return metadata.annotations?.[CRL_KEY_ANNOTATION]?.trim();
}
