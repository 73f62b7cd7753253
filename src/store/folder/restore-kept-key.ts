import { annotations } from "../../api/cert-manager/annotations.js";
import { Certificate } from "../../api/cert-manager/certificate.js";
import { CertificateRequest } from "../../api/cert-manager/certificate-request.js";
import { ROTATION_STATE, signingSecretUser } from "../../api/certloom/signing-secret.js";
import { base64, Secret } from "../../api/kubernetes/core.js";
import { controllerOf, keyOf, type ObjectRef } from "../../api/object.js";
import type { Store } from "../store.js";
import { StoreError } from "../store-error.js";
import type { KeptKey } from "./state/kept-keys.js";

/** Puts the files of a kept CA into a Secret, so that a Certificate which fills that Secret accepts them. */
export async function restoreKeptKey(store: Store, kept: KeptKey, target: ObjectRef): Promise<void> {
  const stored = await store.get(Secret, target);
  const isOwnSecret = kept.id.startsWith(`${keyOf(target)}/`);
  if ((isOwnSecret && kept.files.has(ROTATION_STATE)) || (stored && signingSecretUser(stored))) {
    const cure = "name the Secret of the issuer's spec.ca.secretName with --secret";
    throw new StoreError("Invalid", `Secret ${keyOf(target)} belongs to a staged rotation; ${cure}`);
  }

  // A Certificate replaces any certificate but the one that its last request was answered with.
  const scope = { namespace: target.namespace };
  const certificates = (await store.list(Certificate, scope)).filter(
    ({ spec }) => spec.secretName === target.name,
  );
  for (const request of await store.list(CertificateRequest, scope)) {
    const owner = controllerOf(request)?.uid;
    if (certificates.some(({ metadata }) => metadata.uid === owner))
      await store.delete(CertificateRequest, request.metadata);
  }

  const files = [...kept.files].filter(([name]) => name !== ROTATION_STATE);
  const data = Object.fromEntries(files.map(([name, bytes]) => [name, base64(bytes)]));
  if (!stored) {
    const type = kept.files.has("tls.key") && kept.files.has("tls.crt") ? "kubernetes.io/tls" : "Opaque";
    await store.create(Secret, { metadata: target, type, data });
    return;
  }
  // These describe the CA that is being replaced. The Certificate writes them again.
  const outdated = {
    [annotations.issuerName]: null,
    [annotations.issuerKind]: null,
    [annotations.issuerGroup]: null,
  };
  await store.patch(Secret, target, {
    metadata: { annotations: outdated },
    data: { "ca.crt": null, ...data },
  });
}
