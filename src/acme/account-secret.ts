import { base64, Secret } from "../api/kubernetes/core.js";
import type { ObjectRef } from "../api/object.js";
import { encodePrivateKey, generateKey, keySpec } from "../pki/index.js";
import type { Store } from "../store/store.js";

/** Makes a Secret with a new account key. It is RSA because cert-manager and haproxy-ingress take no other. */
export async function createAccountSecret(
  store: Store,
  ref: ObjectRef,
  entry: string,
  signal?: AbortSignal,
): Promise<Secret> {
  const key = await generateKey(keySpec({ algorithm: "RSA" }), signal);
  return store.create(Secret, {
    metadata: ref,
    type: "Opaque",
    data: { [entry]: base64(encodePrivateKey(key)) },
  });
}
