import { distrustedBy, rotationAnnotations } from "../api/certloom/rotation.js";
import type { ObjectMeta } from "../api/object.js";
import { durationCure, durationOf } from "../time/duration.js";

/** How an issuer's annotations want it rotated. */
export interface RotationSettings {
  /** In milliseconds. */
  readonly soak: number;
  /** Re-issues in a second. */
  readonly rate: number;
  /** How long a step waits for holdouts, in milliseconds. */
  readonly deadline: number;
  /** The holdouts that the administrator has named. */
  readonly passOver: readonly string[];
  /** The fingerprints of the CAs that the administrator has distrusted. */
  readonly stolen: readonly string[];
  /** Those, and the roots that a rotation above has retired. */
  readonly distrusted: readonly string[];
}

const DEFAULT_SOAK = "1h";
const DEFAULT_RATE = "10";
const DEFAULT_DEADLINE = "72h";

/** Whether an entry names holdouts: `NAMESPACE/NAME`, a whole namespace, or the `NAME` of an object without one. */
export function isHoldoutName(entry: string): boolean {
  return /^([a-z0-9-]+\/(\*|[a-z0-9.-]+)|[\w.:-]+)$/.test(entry);
}

/** The entries of an annotation that has commas between them. */
export function listIn(text = ""): string[] {
  return text
    .split(",")
    .map((each) => each.trim())
    .filter(Boolean);
}

/** In milliseconds, or what is wrong. */
function durationIn(annotations: Record<string, string>, name: string, usual: string): number | string {
  const text = annotations[name]?.trim() ?? usual;
  const duration = durationOf(text);
  if (duration === undefined) return `${name} is "${text}": ${durationCure(text)}`;
  return duration < 0 ? `${name} is "${text}", and must not be negative` : duration;
}

/** An issuer's settings, or what is wrong with them. */
export function settingsOf(metadata: ObjectMeta): RotationSettings | string {
  const { annotations = {} } = metadata;
  const soak = durationIn(annotations, rotationAnnotations.soak, DEFAULT_SOAK);
  if (typeof soak === "string") return soak;
  const deadline = durationIn(annotations, rotationAnnotations.deadline, DEFAULT_DEADLINE);
  if (typeof deadline === "string") return deadline;

  const rate = annotations[rotationAnnotations.rate]?.trim() ?? DEFAULT_RATE;
  if (!/^[1-9]\d*$/.test(rate)) {
    return `${rotationAnnotations.rate} is "${rate}", and must be a whole number of certificates a second, such as "10"`;
  }

  const passOver = listIn(annotations[rotationAnnotations.passOver]);
  const wrong = passOver.find((entry) => !isHoldoutName(entry));
  if (wrong)
    return `${rotationAnnotations.passOver} has "${wrong}"; write NAMESPACE/NAME, NAMESPACE/* or NAME`;

  const distrusted = distrustedBy(metadata);
  if (!distrusted.every((each) => /^[0-9a-f]{64}$/.test(each))) {
    return `${rotationAnnotations.distrust} must be SHA-256 fingerprints of certificates, with commas between`;
  }
  return { soak, rate: Number(rate), deadline, passOver, stolen: distrusted, distrusted };
}
