import { Certificate, secretOf } from "../../api/cert-manager/certificate.js";
import { CERTIFICATE_REVOKED, NEW_KEY_REQUESTED, newKeyPatch } from "../../api/certloom/new-key.js";
import { REPLACED, type RevocationRequest } from "../../api/certloom/revocation-request.js";
import { SERVED, servedState } from "../../api/certloom/served.js";
import { type Condition, conditionOf, isTrue } from "../../api/condition.js";
import { Secret } from "../../api/kubernetes/core.js";
import { keyOf } from "../../api/object.js";
import { publicKeySha256 } from "../../authority/history/entry.js";
import type { Runtime } from "../../runtime/runtime.js";
import { leafIn, signerIn } from "../held-certificate.js";

const replaced = (status: Condition["status"], reason: string, message: string): Condition => ({
  type: REPLACED,
  status,
  reason,
  message,
});

const ISSUING = "Issuing";

/** Whether a Certificate may still hold the key of a request. */
export function awaitsNewKey(request: RevocationRequest): boolean {
  return (conditionOf(request, REPLACED)?.reason ?? ISSUING) === ISSUING;
}

/**
 * Has the Certificates of a request leave its key, and tells how far the slowest has come.
 * `isBeingReplaced` tells whether the same revocation has yet to replace a CA's key.
 */
export async function replace(
  runtime: Runtime,
  { spec }: RevocationRequest,
  certificates: readonly Certificate[],
  isRevoked: boolean,
  isBeingReplaced: (caKey: string) => boolean,
): Promise<Condition> {
  const { store, clock } = runtime;

  async function askForNewKey(certificate: Certificate): Promise<void> {
    const type = isRevoked ? CERTIFICATE_REVOKED : NEW_KEY_REQUESTED;
    if (isTrue(certificate, type) || isTrue(certificate, CERTIFICATE_REVOKED)) return;
    const message = `The certificate ${isRevoked ? "is revoked" : "is to be revoked"} (${spec.reason})`;
    // It holds only for this version, so it fails if the Secret was written and reported on meanwhile.
    const patch = newKeyPatch(certificate, type, { reason: spec.reason, message }, clock.now());
    await store.patch(Certificate, certificate.metadata, patch, { subresource: "status" });
  }

  async function advance(certificate: Certificate): Promise<Condition> {
    const label = `Certificate ${keyOf(certificate.metadata)}`;
    const secret = await store.get(Secret, secretOf(certificate));
    const leaf = leafIn(secret);
    if (!leaf || publicKeySha256(leaf) === spec.publicKeySha256) {
      // Otherwise the CA that is about to be revoked would sign the new certificate.
      const ca = secret && leaf && signerIn(secret, leaf);
      const caKey = ca && publicKeySha256(ca);
      if (caKey && caKey !== spec.publicKeySha256 && isBeingReplaced(caKey))
        return replaced("False", ISSUING, `${label} waits for its CA to get a new key`);

      if (leaf) await askForNewKey(certificate);
      const state = conditionOf(certificate, "Issuing")?.message;
      return replaced("False", ISSUING, `${label} has no new key yet${state ? `: ${state}` : ""}`);
    }

    const served = servedState(certificate, leaf.serialNumber);
    if (served === "current") return replaced("True", "Served", `${label} has a new key, and it is served`);
    if (served === "nowhere" || spec.immediate) return replaced("True", "Issued", `${label} has a new key`);
    const why = served === "unchecked" ? "" : `: ${conditionOf(certificate, SERVED)?.message}`;
    return clock.now() < new Date(spec.waitUntil)
      ? replaced("False", "NotServed", `${label} has a new key, which is not served yet${why}`)
      : replaced(
          "True",
          "WaitEnded",
          `${label} has a new key, which was not served when the wait ended${why}`,
        );
  }

  const states: Condition[] = [];
  for (const certificate of certificates) states.push(await advance(certificate));
  return (
    states.find(({ status }) => status !== "True") ??
    states[0] ??
    replaced("True", "NotInUse", "No Certificate uses it")
  );
}
