import * as z from "zod";
import { conditionOf, type WithConditions } from "../condition.js";
import { jsonAnnotation } from "../json-annotation.js";
import type { KubeObject } from "../object.js";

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

/** On a Certificate, beside `Served`: what the check found, as JSON. The CRD has no fields for that. */
export const SERVED_CHECK_ANNOTATION = "certloom.dev/served-check";

const servedCheck = z.object({
  /**
   * The serial number that was looked for. It keeps a renewed certificate from inheriting the old one's
   * result.
   */
  serial: z.string(),
  /** The earliest expiry among the outdated certificates that servers still present. */
  staleExpires: z.coerce.date().optional(),
  /** The first few places that failed the check, each with the object that names it. */
  faults: z.array(z.object({ source: z.string(), message: z.string() })),
});
export type ServedCheck = z.infer<typeof servedCheck>;

/** What the last check of a Certificate's servers found. */
export function servedCheckOf(certificate: KubeObject): ServedCheck | undefined {
  return jsonAnnotation(certificate, SERVED_CHECK_ANNOTATION, servedCheck);
}

/**
 * Whether servers present the certificate with this serial number, which is the one now in the Secret.
 * `nowhere`: no server is known, or checks are off. `unchecked`: the last check was of an earlier
 * certificate.
 */
export function servedState(
  certificate: KubeObject & WithConditions,
  serialNumber: string,
): "nowhere" | "unchecked" | "current" | "stale" | "unknown" {
  const served = conditionOf(certificate, SERVED);
  if (!served) return "nowhere";
  if (servedCheckOf(certificate)?.serial !== serialNumber) return "unchecked";
  return ({ True: "current", False: "stale", Unknown: "unknown" } as const)[served.status];
}
