import {
  buildNames,
  type CertificateProfile,
  generateKey,
  keySpec,
  type ParsedCertificate,
  type PrivateKey,
  signCertificate,
  subjectFromFields,
} from "../../src/pki/index.js";

export const DAY = 86_400_000;

export interface Holder {
  key: PrivateKey;
  certificate: ParsedCertificate;
}

interface Options extends Partial<CertificateProfile> {
  by?: Holder;
  key?: PrivateKey;
  /** Milliseconds from now. */
  expiresIn?: number;
}

export function profileOf(commonName: string, more: Partial<CertificateProfile> = {}): CertificateProfile {
  return {
    subject: subjectFromFields({ commonName }),
    names: buildNames(),
    usages: [],
    isCA: false,
    ...more,
  };
}

/** A certificate made by our own code: self-signed, unless `by` is given. */
export async function issue(commonName: string, options: Options = {}): Promise<Holder> {
  const {
    by,
    key = await generateKey(keySpec({ algorithm: "ECDSA" })),
    expiresIn = 30 * DAY,
    ...more
  } = options;
  const validity = { notBefore: new Date(Date.now() - 10 * DAY), notAfter: new Date(Date.now() + expiresIn) };
  const template = { profile: profileOf(commonName, more), spki: key.spki, ...validity };
  return { key, certificate: signCertificate(template, by ?? { key }) };
}

export function issueCA(commonName: string, options: Options = {}): Promise<Holder> {
  return issue(commonName, { isCA: true, ...options });
}
