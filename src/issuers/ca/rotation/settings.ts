import { rotationAnnotations } from "../../../api/certloom/rotation.js";
import type { ObjectMeta } from "../../../api/object.js";
import { durationCure, durationOf } from "../../../time/duration.js";

/** How an issuer's annotations want it rotated. */
export interface Settings {
  /** In milliseconds. */
  readonly soak: number;
  /** Re-issues in a second. */
  readonly rate: number;
  /** Fingerprints. */
  readonly distrusted: readonly string[];
}

const DEFAULT_SOAK = "1h";
const DEFAULT_RATE = "10";

/** An issuer's settings, or what is wrong with them. */
export function settingsOf({ annotations = {} }: ObjectMeta): Settings | string {
  const soakText = annotations[rotationAnnotations.soak]?.trim() ?? DEFAULT_SOAK;
  const soak = durationOf(soakText);
  if (soak === undefined) return `${rotationAnnotations.soak} is "${soakText}": ${durationCure(soakText)}`;
  if (soak < 0) return `${rotationAnnotations.soak} is "${soakText}", and must not be negative`;

  const rate = annotations[rotationAnnotations.rate]?.trim() ?? DEFAULT_RATE;
  if (!/^[1-9]\d*$/.test(rate)) {
    return `${rotationAnnotations.rate} is "${rate}", and must be a whole number of certificates a second, such as "10"`;
  }

  const distrusted = (annotations[rotationAnnotations.distrust] ?? "")
    .split(",")
    .map((each) => each.trim().replaceAll(":", "").toLowerCase())
    .filter(Boolean);
  if (!distrusted.every((each) => /^[0-9a-f]{64}$/.test(each))) {
    return `${rotationAnnotations.distrust} must be SHA-256 fingerprints of certificates, with commas between`;
  }
  return { soak, rate: Number(rate), distrusted };
}
