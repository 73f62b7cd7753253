import type { Issuer } from "../api/cert-manager/issuer.js";
import { signingSecretOf } from "../api/certloom/rotation.js";
import type { Secret } from "../api/kubernetes/core.js";
import { hasDeviceKey } from "../authority/keys/device-key.js";
import type { IssuerContext } from "../issuer-sdk/index.js";

const holdsKey = (secret: Secret): boolean => Boolean(secret.data?.["tls.key"]) && !hasDeviceKey(secret);

/** Whether an issuer signs without asking a server or a device, so that nobody else learns of the signature. */
export async function signsInMemory({ metadata, spec }: Issuer, context: IssuerContext): Promise<boolean> {
  if (!spec.ca?.secretName) return Boolean(spec.selfSigned);
  const own = { namespace: context.namespace, name: spec.ca.secretName };
  const putAside = await context.secret(signingSecretOf(metadata, own), holdsKey);
  return putAside !== false && (await context.secret(own, holdsKey)) === true;
}
