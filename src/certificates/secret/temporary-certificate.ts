import {
  buildNames,
  generateKey,
  keySpec,
  signCertificate,
  subjectFields,
  subjectFromFields,
} from "../../pki/index.js";
import { later } from "../../time/clock.js";
import type { Wanted } from "../decide/wanted.js";
import type { CertificateKey } from "../keys/key-device.js";
import { type KeyPair, keyPairOf } from "./stored-secret.js";

/**
 * The common name of the throwaway CA. It is the same as cert-manager's, so each program recognises the other's
 * temporary certificates.
 */
const TEMPORARY_CA = "cert-manager.local";

/** Whether a key pair only stands in until the real one is issued. */
export function isTemporary({ leaf, cas }: KeyPair): boolean {
  return cas.length === 0 && subjectFields(leaf.issuer).commonName === TEMPORARY_CA;
}

/** A certificate with the right names that nobody trusts, for servers that cannot start without one. */
export async function temporaryPair(
  { profile, duration }: Wanted,
  key: CertificateKey,
  now: Date,
): Promise<KeyPair> {
  const validity = { notBefore: now, notAfter: later(now, duration) };
  const caKey = await generateKey(keySpec({ algorithm: "ECDSA" }));
  const caProfile = {
    subject: subjectFromFields({ commonName: TEMPORARY_CA }),
    names: buildNames(),
    usages: [],
    isCA: true,
  };
  const ca = signCertificate({ profile: caProfile, spki: caKey.spki, ...validity }, { key: caKey });

  // A temporary certificate is never a CA, even if the spec asks for one, since an issuer would then sign with it.
  const leafProfile = {
    subject: profile.subject,
    names: profile.names,
    usages: profile.isCA ? [] : profile.usages,
    isCA: false,
  };
  const leaf = signCertificate(
    { profile: leafProfile, spki: key.spki, ...validity },
    { key: caKey, certificate: ca },
  );
  return keyPairOf(key, [leaf], [], now);
}
