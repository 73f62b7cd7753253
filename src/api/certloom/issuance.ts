import type { KubeObject } from "../object.js";

/** A Certificate's condition. It is present and `True` while something blocks issuance. */
export const ISSUANCE_BLOCKED = "IssuanceBlocked";

/**
 * On a Certificate's Secret: when a CA in its chain expires. It is set only if that is before the certificate
 * expires.
 */
export const CHAIN_EXPIRES_ANNOTATION = "certloom.dev/chain-expires";

/**
 * When the chain in a Certificate's Secret expires, if that is before its certificate does. It reads only
 * metadata.
 */
export function chainExpiryOf(secret: KubeObject | undefined): Date | undefined {
  const time = Date.parse(secret?.metadata.annotations?.[CHAIN_EXPIRES_ANNOTATION] ?? "");
  return Number.isNaN(time) ? undefined : new Date(time);
}
