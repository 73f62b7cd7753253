import { isDeepStrictEqual } from "node:util";
import { Certificate } from "../api/cert-manager/certificate.js";
import { ClusterIssuer, Issuer } from "../api/cert-manager/issuer.js";
import { CA_ROTATED, ROTATING, rotatingReasons } from "../api/certloom/rotation.js";
import { type Condition, conditionOf, conditionPatch, transition } from "../api/condition.js";
import type { Runtime } from "../runtime/runtime.js";
import { failedWith } from "../store/store-error.js";
import type { RotationMessage } from "./messages.js";

/** Makes an issuer's `Rotating` say this, or without a verdict takes it away. */
export async function showRotation(
  { store, clock, events }: Runtime,
  issuer: Issuer,
  verdict: RotationMessage | undefined,
): Promise<undefined> {
  const observedGeneration = issuer.metadata.generation;
  const condition =
    verdict &&
    transition(
      issuer,
      { type: ROTATING, status: rotatingReasons[verdict.reason], ...verdict, observedGeneration },
      clock.now(),
    );
  if (isDeepStrictEqual(condition, conditionOf(issuer, ROTATING))) return;

  const kind = issuer.metadata.namespace ? Issuer : ClusterIssuer;
  const write = { fieldOwner: "certloom-rotation", subresource: "status" } as const;
  if (condition) {
    await store.apply(kind, issuer.metadata, { status: { conditions: [condition] } }, write);
  } else {
    const metadata = { resourceVersion: issuer.metadata.resourceVersion };
    const conditions = issuer.status?.conditions?.filter(({ type }) => type !== ROTATING);
    await store.patch(kind, issuer.metadata, { metadata, status: { conditions } }, { subresource: "status" });
  }
  if (verdict?.reason === "Blocked") events.warning(issuer, "RotationBlocked", verdict.message);
}

/** Asks for a Certificate to be re-issued. One that has changed since it was read is judged again. */
export async function askForReissue({ store, clock }: Runtime, certificate: Certificate): Promise<void> {
  const { metadata } = certificate;
  const issuing: Condition = {
    type: "Issuing",
    status: "True",
    reason: CA_ROTATED,
    message: "The issuer has a new CA",
    observedGeneration: metadata.generation,
  };
  const patch = conditionPatch(certificate, issuing, clock.now());
  try {
    await store.patch(Certificate, metadata, patch, { subresource: "status" });
  } catch (error) {
    if (!failedWith(error, "Conflict", "NotFound")) throw error;
  }
}
