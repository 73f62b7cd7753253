import { annotations } from "../api/cert-manager/annotations.js";
import type { Certificate } from "../api/cert-manager/certificate.js";
import type { CertificateRequest } from "../api/cert-manager/certificate-request.js";
import { conditionOf } from "../api/condition.js";
import { fittedName, generatedName } from "../api/generated-name.js";
import { base64 } from "../api/kubernetes/core.js";
import { controllerReference } from "../api/object.js";
import { policyWaitOf, type Requester } from "../api/policy/approval.js";
import {
  type Certificates,
  memo,
  type ParsedCertificate,
  type ParsedRequest,
  parseCertificates,
  parseRequest,
} from "../pki/index.js";
import { messageOf } from "../runtime/log.js";
import type { Draft } from "../store/store.js";
import type { Cause } from "./decide/cause.js";

/** On a request that follows a failed one: which attempt at its revision it is. */
const ATTEMPT = "certloom.dev/attempt";

/** On a request: how far ahead its Certificate has used up the limit on re-issues, this one included. */
const ALLOWANCE_USED_UNTIL = "certloom.dev/reissue-allowance-used-until";

/** A name of 52 characters leaves room for the revision within the 63 of a label. */
const LONGEST_STEM = 52;

/** Parsing is cached: each reconcile reads its request again, and all answers of one CA contain the same roots. */
const csrIn = memo(String, (encoded: string) =>
  parseRequest(Buffer.from(encoded, "base64"), { verify: false }),
);
const certificatesIn = memo(String, (encoded: string) => parseCertificates(Buffer.from(encoded, "base64")));

/** What has become of a request. */
export type Answer =
  | { readonly kind: "pending"; readonly message: string }
  | { readonly kind: "failed"; readonly cause: Cause }
  | {
      readonly kind: "issued";
      readonly chain: Certificates;
      readonly cas: Certificates | readonly [];
      readonly at?: Date;
    };

/** A CertificateRequest, read. */
export interface ReadRequest {
  readonly object: CertificateRequest;
  /** Missing if it cannot be read. */
  readonly csr: ParsedRequest | undefined;
  readonly attempt: number;
  readonly allowanceUsedUntil: Date | undefined;
  readonly answer: Answer;
}

/** The revision of its Certificate that a request is for. */
export function revisionOf(request: CertificateRequest): number {
  return Number(request.metadata.annotations?.[annotations.certificateRevision]);
}

/** The revision that a Certificate's next issuance will have. */
export function nextRevision(certificate: Certificate): number {
  return (certificate.status?.revision ?? 0) + 1;
}

/** Reads a request. It never throws. */
export function readRequest(object: CertificateRequest): ReadRequest {
  const attempt = Number(object.metadata.annotations?.[ATTEMPT]) || 1;
  const usedUntil = Date.parse(object.metadata.annotations?.[ALLOWANCE_USED_UNTIL] ?? "");
  const allowanceUsedUntil = usedUntil ? new Date(usedUntil) : undefined;
  return { object, csr: readCsr(object), attempt, allowanceUsedUntil, answer: answerTo(object) };
}

/** Whether `leaf` came from this request. */
export function wasAnsweredWith(request: ReadRequest | undefined, leaf: ParsedCertificate): boolean {
  const answer = request?.answer;
  return (
    answer?.kind === "issued" && answer.chain.some(({ fingerprint }) => fingerprint === leaf.fingerprint)
  );
}

function readCsr({ spec }: CertificateRequest): ParsedRequest | undefined {
  try {
    return csrIn(spec.request);
  } catch {
    return undefined;
  }
}

function answerTo(request: CertificateRequest): Answer {
  const label = `CertificateRequest ${request.metadata.name}`;
  const failed = (reason: string, what: string, why: string | undefined): Answer => ({
    kind: "failed",
    cause: { reason, message: why ? `${label} ${what}: ${why}` : `${label} ${what}` },
  });
  const [ready, denied, invalid, approved] = ["Ready", "Denied", "InvalidRequest", "Approved"].map((type) =>
    conditionOf(request, type),
  );

  if (denied?.status === "True") return failed("Denied", "was denied", denied.message || denied.reason);
  if (invalid?.status === "True") return failed("Failed", "is invalid", invalid.message);
  if (ready?.status === "False" && ready.reason === "Failed")
    return failed("Failed", "failed", ready.message);
  const policyWait = policyWaitOf(request);
  if (policyWait)
    return { kind: "pending", message: `${label} is waiting for approval: ${policyWait.message}` };
  if (ready?.status !== "True") {
    const waiting = approved ? "is waiting for its issuer" : "is waiting for approval";
    return {
      kind: "pending",
      message: approved && ready?.message ? `${label}: ${ready.message}` : `${label} ${waiting}`,
    };
  }

  try {
    const { certificate = "", ca } = request.status ?? {};
    return {
      kind: "issued",
      chain: certificatesIn(certificate),
      cas: ca ? certificatesIn(ca) : [],
      at: ready.lastTransitionTime ? new Date(ready.lastTransitionTime) : undefined,
    };
  } catch (error) {
    return failed("Failed", "was answered with something unreadable", messageOf(error));
  }
}

/**
 * The name of a Certificate's next request. It is always the same, so two tries make one request.
 * The usual one may be taken, as by a request that was restored from a backup.
 */
export function requestName(certificate: Certificate, isTaken: (name: string) => boolean): string {
  const { name, uid = "" } = certificate.metadata;
  const stem = fittedName(name, LONGEST_STEM);
  const usual = `${stem}-${nextRevision(certificate)}`;
  return isTaken(usual) ? `${generatedName(name, [uid], LONGEST_STEM)}-${nextRevision(certificate)}` : usual;
}

/** What goes into a new request besides its Certificate. */
export interface RequestParts {
  readonly name: string;
  readonly csr: string;
  readonly keySecretName: string;
  /** The user that creates the request. A folder has none. */
  readonly requester: Requester | undefined;
  /** Prefixes of the annotations to copy: `*` for all, and with a leading `-` to leave out. */
  readonly copiedAnnotationPrefixes: readonly string[];
  readonly allowanceUsedUntil: Date | undefined;
}

/** The request for a Certificate's next revision. */
export function draftRequest(certificate: Certificate, parts: RequestParts): Draft<CertificateRequest> {
  const { metadata, spec, status } = certificate;
  const failures = status?.failedIssuanceAttempts ?? 0;
  const copied = Object.entries(metadata.annotations ?? {}).filter(([key]) =>
    isCopied(key, parts.copiedAnnotationPrefixes),
  );

  return {
    metadata: {
      name: parts.name,
      namespace: metadata.namespace,
      labels: metadata.labels,
      annotations: {
        ...Object.fromEntries(copied),
        ...(failures > 0 && { [ATTEMPT]: String(failures + 1) }),
        ...(parts.allowanceUsedUntil && { [ALLOWANCE_USED_UNTIL]: parts.allowanceUsedUntil.toISOString() }),
        [annotations.certificateName]: metadata.name,
        [annotations.certificateRevision]: String(nextRevision(certificate)),
        [annotations.privateKeySecretName]: parts.keySecretName,
      },
      ownerReferences: [controllerReference(certificate)],
    },
    spec: {
      issuerRef: spec.issuerRef,
      request: base64(parts.csr),
      duration: spec.duration,
      isCA: spec.isCA,
      usages: spec.usages,
      // Without `extra`, which names the token and so changes with it.
      username: parts.requester?.username,
      uid: parts.requester?.uid,
      groups: parts.requester?.groups,
    },
  };
}

function isCopied(key: string, prefixes: readonly string[]): boolean {
  const excluded = prefixes.some((prefix) => prefix.startsWith("-") && key.startsWith(prefix.slice(1)));
  return !excluded && prefixes.some((prefix) => prefix === "*" || key.startsWith(prefix));
}
