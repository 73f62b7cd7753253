import { PermanentError, type SigningRequest } from "../issuer-sdk/index.js";
import { type CertificateTemplate, isEmptySubject, listNames, PkiError, parseRequest } from "../pki/index.js";
import { later } from "../time/clock.js";

/** Runs work on a request. Trying again cannot mend what PKI code finds wrong with it. */
export function failingPermanently<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof PkiError ? new PermanentError(`Cannot sign: ${error.message}`) : error;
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
