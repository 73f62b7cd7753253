import type { KubeObject } from "../object.js";

/** The type of a Certificate's condition that is there, and `True`, while something keeps it from being issued. */
export const ISSUANCE_BLOCKED = "IssuanceBlocked";

/** On a Certificate's Secret, only if a CA of its chain expires before the certificate does: when that is. */
export const CHAIN_EXPIRES_ANNOTATION = "certloom.dev/chain-expires";

/** When the chain in a Certificate's Secret ends, if that is before its certificate does. Metadata is enough. */
export function chainExpiryOf(secret: KubeObject | undefined): Date | undefined {
  const time = Date.parse(secret?.metadata.annotations?.[CHAIN_EXPIRES_ANNOTATION] ?? "");
  return Number.isNaN(time) ? undefined : new Date(time);
}
