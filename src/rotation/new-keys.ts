import { Certificate } from "../api/cert-manager/certificate.js";
import { NEW_KEY_REQUESTED, needsNewKey, newKeyPatch } from "../api/certloom/new-key.js";
import { CA_ROTATED } from "../api/certloom/rotation.js";
import type { CaPath } from "../authority/trust/published-trust.js";
import type { Runtime } from "../runtime/runtime.js";
import type { RotatingIssuer } from "./progress/family.js";
import type { ProgressDependencies } from "./progress/progress.js";

/**
 * Makes the CAs below a distrusted one give up their keys. Any of those may be the stolen one, and under the
 * `successor` it would be good again. So this must be done before the successor signs.
 */
export async function requireNewKeys(
  { store, clock }: Runtime,
  { families, leaves }: ProgressDependencies,
  subject: RotatingIssuer,
  successor: CaPath,
): Promise<void> {
  await families.certificates.loaded();
  for (const { certificate, secret } of families.membersOf(subject)) {
    const { isCA, privateKey } = certificate.spec;
    // Any other gets a new key whenever it is issued.
    if (!isCA || privateKey?.rotationPolicy !== "Never") continue;
    const leaf = await leaves.read(secret);
    const current = families.certificates.get(certificate.metadata);
    if (!current || needsNewKey(current) || !leaf?.isFromOtherThan(successor)) continue;

    const why = { reason: CA_ROTATED, message: "A CA above it is distrusted, so it needs a new key" };
    const patch = newKeyPatch(current, NEW_KEY_REQUESTED, why, clock.now());
    await store.patch(Certificate, current.metadata, patch, { subresource: "status" });
  }
}
