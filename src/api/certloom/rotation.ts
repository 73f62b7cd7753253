import type { Issuer } from "../cert-manager/issuer.js";
import { generatedName } from "../generated-name.js";
import type { ObjectMeta, ObjectRef } from "../object.js";
import { commaList } from "../text-values.js";

/** The annotations of a CA issuer that govern its rotation. */
export const rotationAnnotations = {
  /** `staged` switches it on. */
  mode: "certloom.dev/rotation",
  /** How long pods get to pick up a change, as a Go duration. */
  soak: "certloom.dev/rotation-soak",
  /** How many certificates are re-issued in a second. */
  rate: "certloom.dev/rotation-rate",
  /** The SHA-256 fingerprints of CA certificates to be dropped without any wait. */
  distrust: "certloom.dev/rotation-distrust",
  /** How long a step waits for objects that have not caught up, as a Go duration. */
  deadline: "certloom.dev/rotation-deadline",
  /** The objects that are not waited for: `NAMESPACE/NAME`, `NAME`, or all of a namespace. */
  passOver: "certloom.dev/rotation-pass-over",
} as const;

/** The type of the issuer's condition. Its message gives the progress, and what is waited for. */
export const ROTATING = "Rotating";

/** The reasons of `Rotating`, each with the status that goes with it. */
export const rotatingReasons = {
  Idle: "False",
  Trust: "True",
  Reissue: "True",
  Retire: "True",
  /** An annotation or a Secret is invalid. The rotation pauses until it is fixed. */
  Blocked: "Unknown",
} as const;
export type RotatingReason = keyof typeof rotatingReasons;

/** The reason of `Issuing` on a Certificate that a rotation re-issues. */
export const CA_ROTATED = "CARotated";

/**
 * A Certificate's condition. It is present and `True` while its issuer signs with a different CA than the one
 * that signed it.
 */
export const CA_CHANGED = "CAChanged";

/** Whether an issuer is a CA issuer that rotates in stages. */
export function isStaged({ metadata, spec }: Issuer): boolean {
  return spec?.ca !== undefined && metadata.annotations?.[rotationAnnotations.mode]?.trim() === "staged";
}

/** The Secret that a staged issuer signs from, once it exists. It is beside the CA's own. */
export function signingSecretOf(issuer: ObjectRef, caSecret: Pick<ObjectRef, "namespace">): ObjectRef {
  const name = generatedName(`${issuer.name}-rotation`, [issuer.namespace ?? ""]);
  return { namespace: caSecret.namespace, name };
}

/** Where the Secret of a CA issuer is. */
export function caSecretOf(
  { metadata, spec }: Issuer,
  clusterResourceNamespace: string,
): ObjectRef | undefined {
  return spec?.ca && { namespace: metadata.namespace ?? clusterResourceNamespace, name: spec.ca.secretName };
}

/** The fingerprints of the CAs that an issuer's annotation distrusts, in lower case and without colons. */
export function distrustedBy({ annotations = {} }: ObjectMeta): string[] {
  return commaList(annotations[rotationAnnotations.distrust] ?? "").map((each) =>
    each.replaceAll(":", "").toLowerCase(),
  );
}
