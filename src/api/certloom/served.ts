import { conditionOf, type WithConditions } from "../condition.js";

/** The type of the condition that says whether servers present a Certificate's current certificate. */
export const SERVED = "Served";

/** On a Certificate: `SERVICE:PORT[,…]`, the Service ports whose endpoints should present it. */
export const SERVED_BY_ANNOTATION = "certloom.dev/served-by";

/** The reasons of `Served`, each with the status that goes with it. */
export const servedReasons = {
  Current: "True",
  Stale: "False",
  Unreachable: "Unknown",
  NoEndpoints: "Unknown",
  Misconfigured: "Unknown",
} as const;
export type ServedReason = keyof typeof servedReasons;

/**
 * How `Served` ends its message. The CRD has no field that could tie a condition to one certificate,
 * and without this a renewal would inherit the verdict on the certificate before it.
 */
export function servedSuffix(serialNumber: string): string {
  return ` (current serial ${serialNumber})`;
}

/**
 * What is known of where the certificate with this serial number, the one now in the Secret, is served.
 * `nowhere`: no place is known, or checks are off. `unchecked`: the verdict is on an earlier certificate.
 */
export function servedState(
  certificate: WithConditions,
  serialNumber: string,
): "nowhere" | "unchecked" | "current" | "stale" | "unknown" {
  const served = conditionOf(certificate, SERVED);
  if (!served) return "nowhere";
  if (!served.message?.endsWith(servedSuffix(serialNumber))) return "unchecked";
  return ({ True: "current", False: "stale", Unknown: "unknown" } as const)[served.status];
}
