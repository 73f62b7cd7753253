import { isDeepStrictEqual } from "node:util";
import { Certificate, type CertificateStatus } from "../api/cert-manager/certificate.js";
import type { Store } from "../store/store.js";

/**
 * Writes the fields in which `status` differs from the Certificate's, and tells whether there were any.
 * It is a patch of the version that was read, since it must be able to remove the `Issuing` that others set.
 */
export async function writeStatus(
  store: Store,
  certificate: Certificate,
  status: CertificateStatus,
): Promise<boolean> {
  const before: Record<string, unknown> = certificate.status ?? {};
  const after: Record<string, unknown> = JSON.parse(JSON.stringify(status));
  const changed = Object.keys({ ...before, ...after }).filter(
    (field) => !isDeepStrictEqual(before[field], after[field]),
  );
  if (changed.length === 0) return false;

  const patch = {
    metadata: { resourceVersion: certificate.metadata.resourceVersion },
    status: Object.fromEntries(changed.map((field) => [field, after[field] ?? null])),
  };
  await store.patch(Certificate, certificate.metadata, patch, { subresource: "status" });
  return true;
}
