import { type Secret, secretBytes } from "../../api/kubernetes/core.js";
import { hasDeviceKey, readDeviceKey } from "../../authority/keys/device-key.js";
import {
  type Certificates,
  earliestExpiry,
  keyMatches,
  type ParsedCertificate,
  parseCertificates,
  parsePrivateKey,
  splitChain,
} from "../../pki/index.js";
import { messageOf } from "../../runtime/log.js";
import type { Cause } from "../decide/cause.js";
import type { CertificateKey } from "../keys/key-device.js";

/** A key with its certificate. */
export interface KeyPair {
  readonly key: CertificateKey;
  readonly leaf: ParsedCertificate;
  /** `tls.crt`: the leaf, then its issuers. */
  readonly chain: Certificates;
  /** `ca.crt`. */
  readonly cas: readonly ParsedCertificate[];
  /** Set when a rotation governs `cas`: the fingerprints that it has taken out. */
  readonly retiredRoots?: readonly string[];
  /** The first to expire on the way from the leaf to its root. */
  readonly firstToExpire: ParsedCertificate;
}

/** A Certificate's Secret, read. */
export type StoredSecret = {
  readonly object: Secret;
  readonly key?: CertificateKey;
  /** Why `ca.crt` cannot be read. The pair then has no CAs. */
  readonly caProblem?: string;
} & (
  | { readonly pair: KeyPair; readonly defect?: undefined }
  | { readonly pair?: undefined; readonly defect: Cause }
);

/** Puts a key together with a chain that is known to be its own. */
export function keyPairOf(
  key: CertificateKey,
  chain: Certificates,
  cas: readonly ParsedCertificate[],
  now: Date,
): KeyPair {
  const [leaf] = chain;
  const all = [...chain, ...cas];
  // Finding the path costs signature checks, and matters only if something expires before the leaf.
  const path =
    earliestExpiry(all) < leaf.notAfter ? splitChain(all, { spki: key.spki, now }) : { chain, ca: [] };
  const firstToExpire = [...path.chain, ...path.ca].reduce(
    (first, each) => (each.notAfter < first.notAfter ? each : first),
    leaf,
  );
  return { key, leaf, chain, cas, firstToExpire };
}

/** Reads a Secret. It never throws: what is wrong with the Secret is part of the result. */
export function readStoredSecret(object: Secret, now: Date): StoredSecret {
  const { name } = object.metadata;
  const unusable = (reason: string, message: string, key?: CertificateKey): StoredSecret => ({
    object,
    key,
    defect: { reason, message },
  });

  const entry = hasDeviceKey(object) ? "key.uri" : "tls.key";
  const keyPem = secretBytes(object, entry);
  if (!keyPem?.length) return unusable("MissingData", `Secret ${name} has no tls.key`);
  let key: CertificateKey;
  try {
    key = entry === "key.uri" ? readDeviceKey(object) : parsePrivateKey(keyPem);
  } catch (error) {
    return unusable("InvalidKeyPair", `${entry} of Secret ${name} cannot be read: ${messageOf(error)}`);
  }

  const chainPem = secretBytes(object, "tls.crt");
  if (!chainPem?.length) return unusable("MissingData", `Secret ${name} has no tls.crt`, key);
  try {
    const chain = parseCertificates(chainPem);
    if (!keyMatches(key, chain[0])) {
      return unusable("InvalidKeyPair", `${entry} of Secret ${name} is not the key of its tls.crt`, key);
    }
    const { cas, caProblem } = readCas(object);
    return { object, key, caProblem, pair: keyPairOf(key, chain, cas, now) };
  } catch (error) {
    return unusable(
      "InvalidCertificate",
      `tls.crt of Secret ${name} cannot be read: ${messageOf(error)}`,
      key,
    );
  }
}

function readCas(secret: Secret): { cas: readonly ParsedCertificate[]; caProblem?: string } {
  const pem = secretBytes(secret, "ca.crt");
  try {
    return { cas: pem?.length ? parseCertificates(pem) : [] };
  } catch (error) {
    return { cas: [], caProblem: messageOf(error) };
  }
}
