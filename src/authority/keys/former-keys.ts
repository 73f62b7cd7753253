import * as z from "zod";
import { base64, type Secret, secretText } from "../../api/kubernetes/core.js";
import { type Certificates, encodeCertificates } from "../../pki/index.js";
import { keyEntriesOf } from "./ca-key.js";

/** In the Secret that a staged issuer signs from: the CAs that now sign only CRLs and OCSP answers. */
const FORMER_KEYS = "former-keys.json";

/** By the fingerprint of a CA's certificate, the entries that a Secret of that CA would have. */
type FormerKeys = z.infer<typeof stored>;
const stored = z.record(z.string(), z.record(z.string(), z.string()));

/** The former keys in a Secret. A damaged entry holds none. */
function readFormerKeys(secret: Secret): FormerKeys {
  try {
    return stored.parse(JSON.parse(secretText(secret, FORMER_KEYS) ?? "{}"));
  } catch {
    return {};
  }
}

/** Each former CA of a Secret as if it had a Secret of its own, for `CaLoader.load`. */
export function formerCaSecrets(secret: Secret): Secret[] {
  return Object.entries(readFormerKeys(secret)).map(([fingerprint, data]) => ({
    ...secret,
    metadata: { ...secret.metadata, uid: `${secret.metadata.uid}/${fingerprint}` },
    data,
  }));
}

/**
 * The patch of the data of a staged issuer's Secret that keeps the keys of the `former` CAs, and destroys those
 * of all others. A CA that has just stopped signing still has its key among the Secret's own entries.
 */
export function formerKeysPatch(
  secret: Secret,
  former: readonly Certificates[],
): Record<string, string | null> {
  const known = readFormerKeys(secret);
  const kept = former.flatMap((path) => {
    const certificates = base64(encodeCertificates(path));
    const wasActive = secret.data?.["tls.crt"] === certificates;
    const data = wasActive
      ? { "tls.crt": certificates, ...keyEntriesOf(secret) }
      : known[path[0].fingerprint];
    return data ? [[path[0].fingerprint, data]] : [];
  });
  return { [FORMER_KEYS]: kept.length > 0 ? base64(JSON.stringify(Object.fromEntries(kept))) : null };
}
