import type { Authority } from "../authority/authority.js";
import { originOf } from "../authority/history/origin.js";
import { type Issuance, issue } from "../authority/issue.js";
import { DeviceError, RETRY_DEVICE } from "../authority/keys/device-driver.js";
import {
  type IssuerContext,
  IssuerError,
  PendingError,
  PermanentError,
  type SigningRequest,
} from "../issuer-sdk/index.js";
import {
  type CertificateTemplate,
  type IssuerUrls,
  isEmptySubject,
  listNames,
  type ParsedCertificate,
  PkiError,
  parseRequest,
} from "../pki/index.js";
import { messageOf } from "../runtime/log.js";
import { later } from "../time/clock.js";

/** Turns an issuer not Ready, so that its requests wait. */
export function deviceFault(error: unknown): IssuerError {
  return new IssuerError(`The CA's key cannot sign: ${messageOf(error)}`, {
    reason: "KeyUnavailable",
    retryAfter: RETRY_DEVICE,
  });
}

/** Signs a request with a key of ours, and turns what goes wrong into the SDK's errors. */
export async function signRequest(
  authority: Authority,
  request: SigningRequest,
  { ca, urls }: { readonly ca: Issuance["ca"]; readonly urls?: IssuerUrls },
  { clock }: IssuerContext,
): Promise<ParsedCertificate> {
  const now = clock.now();
  try {
    const template = { ...requestedTemplate(request, now), urls };
    return await issue(authority, { template, ca, origin: originOf(request.object), now });
  } catch (error) {
    if (error instanceof PkiError) throw new PermanentError(`Cannot sign: ${error.message}`);
    if (error instanceof DeviceError && ca.path) throw deviceFault(error);
    // A self-signed key's device, or the store of the history, is away. That is not the request's fault.
    throw new PendingError(`Cannot sign yet: ${messageOf(error)}`, { cause: error });
  }
}

/**
 * The certificate that a request asks for. Usages and the CA flag come from the resource, which is
 * what an approver saw, and never from the CSR.
 */
export function requestedTemplate(request: SigningRequest, now: Date): CertificateTemplate {
  const csr = parseRequest(request.csr);
  if (isEmptySubject(csr.subject) && listNames(csr.names).length === 0) {
    throw new PkiError("the certificate request has neither a subject nor an alternative name");
  }

  return {
    profile: { ...csr, usages: request.usages, isCA: request.isCA },
    spki: csr.spki,
    notBefore: now,
    notAfter: later(now, request.duration),
  };
}
