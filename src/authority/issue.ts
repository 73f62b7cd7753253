import {
  type Certificates,
  type CertificateTemplate,
  constraintViolation,
  type ParsedCertificate,
  PkiError,
  type SigningKey,
  signCertificateWith,
} from "../pki/index.js";
import type { Authority } from "./authority.js";
import { issuedEntry, type Origin } from "./history/entry.js";
import { withRevocationUrls } from "./revocation/urls.js";

/** Why a request for a compromised key is refused. */
export const COMPROMISED_KEY =
  "the key was revoked as compromised, and is never certified again; make a new key";

/** One certificate to be signed. */
export interface Issuance {
  readonly template: CertificateTemplate;
  /** The signing key and the CA's path. A self-signed certificate has its own key, and no path. */
  readonly ca: { readonly key: SigningKey; readonly path?: Certificates };
  /** Who asked, and who agreed. */
  readonly origin: Origin;
  readonly now: Date;
}

/**
 * The one way to a certificate from a CA of ours: check the CA's constraints, sign, and record.
 * The certificate is returned only after the history has it.
 *
 * A `PkiError` means that the request can never be signed. After any other error, try again later.
 */
export async function issue(
  { history, revocations, revocationUrl }: Authority,
  { template, ca, origin, now }: Issuance,
): Promise<ParsedCertificate> {
  const violation = constraintViolation(template.profile, ca.path ?? []);
  if (violation) throw new PkiError(violation);
  if (await revocations.isCompromised(() => template)) throw new PkiError(COMPROMISED_KEY);

  const urls =
    ca.path && revocationUrl ? withRevocationUrls(template.urls, ca.path[0], revocationUrl) : template.urls;
  const certificate = await signCertificateWith({ ...template, urls }, ca.key, ca.path?.[0]);
  await history.record(issuedEntry(origin, certificate, now, ca.path?.[0] ?? certificate));
  return certificate;
}
