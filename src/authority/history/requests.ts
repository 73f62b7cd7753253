import { CertificateRequest } from "../../api/cert-manager/certificate-request.js";
import { conditionOf, isTrue } from "../../api/condition.js";
import type { CertificateSigningRequest } from "../../api/kubernetes/signing-requests.js";
import {
  encodeCertificates,
  isIssuedBy,
  PkiError,
  parseCertificates,
  parseRequest,
} from "../../pki/index.js";
import { hasCertificate, hasRequest } from "../../runtime/packed-pem.js";
import { deniedEntry, type HistoryEntry, issuedEntry } from "./entry.js";
import { originOf } from "./origin.js";

/** A request that anybody may answer: one of our issuers, or another program. */
export type RecordableRequest = CertificateRequest | CertificateSigningRequest;

/** The cluster's own signers serve its nodes and users, and are none of our business. */
function isOfKubernetes({ kind, spec }: RecordableRequest): boolean {
  return (
    kind !== CertificateRequest.kind && "signerName" in spec && spec.signerName.startsWith("kubernetes.io/")
  );
}

/** Whether a request has a certificate or a denial to record. */
export function isDecided(request: RecordableRequest): boolean {
  // cert-manager's CRD lets a request go without a spec.
  if (!hasRequest(request.spec) || isOfKubernetes(request)) return false;
  return hasCertificate(request.status) || isTrue(request, "Denied");
}

function parsed<T>(base64: string | undefined, parse: (pem: Buffer) => T): T | undefined {
  try {
    return base64 ? parse(Buffer.from(base64, "base64")) : undefined;
  } catch (error) {
    if (error instanceof PkiError) return undefined;
    throw error;
  }
}

function timeOf(request: RecordableRequest, type: string): Date | undefined {
  const time = new Date(conditionOf(request, type)?.lastTransitionTime ?? Number.NaN);
  return Number.isNaN(time.getTime()) ? undefined : time;
}

/**
 * The entry that a decided request shows. It has none if its certificate cannot be read, or if
 * `isKnown` says so of the certificate's fingerprint.
 */
export function entryOf(
  request: RecordableRequest,
  now: Date,
  isKnown: (fingerprint: string) => boolean = () => false,
): HistoryEntry | undefined {
  const { spec, status } = request;
  if (!status?.certificate) {
    const asked = parsed(spec.request, (pem) => parseRequest(pem, { verify: false }));
    return deniedEntry(originOf(request), asked, timeOf(request, "Denied") ?? now);
  }

  const [certificate, ...chain] = parsed(status.certificate, parseCertificates) ?? [];
  if (!certificate || isKnown(certificate.fingerprint)) return undefined;
  const roots = "ca" in status ? (parsed(status.ca, parseCertificates) ?? []) : [];
  const ca = [...chain, ...roots].find((each) => isIssuedBy(certificate, each));
  const time = timeOf(request, "Ready") ?? timeOf(request, "Approved") ?? now;
  return { ...issuedEntry(originOf(request), certificate, time, ca), pem: encodeCertificates([certificate]) };
}
