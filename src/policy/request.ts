import type { Certificate } from "../api/cert-manager/certificate.js";
import { profileOf } from "../api/cert-manager/certificate-profile.js";
import type { CertificateRequest, CertificateRequestSpec } from "../api/cert-manager/certificate-request.js";
import { fullIssuerRef, type IssuerRef } from "../api/cert-manager/issuer-ref.js";
import type { ObjectRef } from "../api/object.js";
import type { Requester } from "../api/policy/approval.js";
import {
  type CertificateProfile,
  effectiveUsages,
  type KeySpec,
  keySpec,
  type Names,
  type ParsedRequest,
  parseRequest,
  readPem,
} from "../pki/index.js";
import { hiddenContent, readUnrecognisedName } from "../pki/request-details.js";
import { readSubject } from "../pki/subject.js";
import { messageOf } from "../runtime/log.js";

/** Values by the object identifier of their type. */
export type ValuesByOid = ReadonlyMap<string, readonly string[]>;

/** What the CSR of a request holds. */
export interface CsrContent {
  readonly names: Pick<Names, "dnsNames" | "ipAddresses" | "uris" | "emailAddresses">;
  readonly otherNames: ValuesByOid;
  readonly subject: ValuesByOid;
  readonly key: KeySpec;
  readonly maxPathLength?: number;
}

/** A request, as policies see it. */
export interface PolicyRequest {
  readonly name: string;
  readonly namespace: string;
  readonly issuerRef: Required<IssuerRef>;
  readonly requester: Requester;
  readonly duration?: string;
  readonly isCA: boolean;
  readonly usages: readonly string[];
  /** Or why no policy can allow the CSR. */
  readonly csr: CsrContent | { readonly faults: readonly string[] };
}

type Declared = Omit<CertificateRequestSpec, "request">;

/**
 * Stands for an unknown requester. Only authenticated users can create a request, so that much is always
 * known.
 */
const UNNAMED: Requester = { groups: ["system:authenticated"] };

/** A CertificateRequest, for judging. It never throws on what the CSR holds. */
export function readPolicyRequest({ metadata, spec }: CertificateRequest): PolicyRequest {
  return withContent(metadata, spec, () => {
    const pem = Buffer.from(spec.request, "base64");
    // The issuer verifies the signature, so it need not be done twice.
    const csr = parseRequest(pem, { verify: false });
    const hidden = [...hiddenContent(csr), ...(readPem(pem).length > 1 ? ["more than one PEM block"] : [])];
    const faults = hidden.map((what) => `the CSR holds ${what}, which no policy can allow`);
    return contentOf(csr, csr.key, [...faults, ...undeclaredPowers(csr, spec)]);
  });
}

/** The request that `requester` would make for a Certificate's next revision. */
export function foreseenRequest(certificate: Certificate, requester: Requester = {}): PolicyRequest {
  const { metadata, spec, status } = certificate;
  const { issuerRef, duration, isCA, usages } = spec;
  const ref = { namespace: metadata.namespace, name: `${metadata.name}-${(status?.revision ?? 0) + 1}` };
  return withContent(ref, { ...requester, issuerRef, duration, isCA, usages }, () =>
    contentOf(profileOf(certificate), keySpec(spec.privateKey ?? {}), []),
  );
}

function withContent(ref: ObjectRef, spec: Declared, read: () => PolicyRequest["csr"]): PolicyRequest {
  const { username, uid, groups, extra, duration, isCA = false, usages = [] } = spec;
  let csr: PolicyRequest["csr"];
  try {
    csr = read();
  } catch (error) {
    csr = { faults: [`the CSR cannot be read: ${messageOf(error)}`] };
  }
  return {
    name: ref.name,
    namespace: ref.namespace ?? "",
    issuerRef: fullIssuerRef(spec.issuerRef),
    requester: username ? { username, uid, groups, extra } : UNNAMED,
    duration,
    isCA,
    usages,
    csr,
  };
}

/** Policies judge the request's own fields, but some issuers take these from the CSR. */
function undeclaredPowers(csr: ParsedRequest, { isCA, usages }: Declared): string[] {
  const declared = effectiveUsages(usages, isCA);
  return [
    ...(csr.isCA && !isCA ? ["the CSR asks for a CA, but spec.isCA is not true"] : []),
    ...csr.usages
      .filter((usage) => !declared.includes(usage))
      .map((usage) => `the CSR asks for the usage "${usage}", which spec.usages does not list`),
  ];
}

function contentOf(profile: CertificateProfile, key: KeySpec, earlierFaults: string[]): PolicyRequest["csr"] {
  const { names, maxPathLength } = profile;
  const faults = [...earlierFaults];

  const subject = new Map<string, string[]>();
  for (const { type, text } of readSubject(profile.subject).flat()) {
    if (text === undefined)
      faults.push(`the subject's attribute ${type} is not text; write it as a UTF8String`);
    else addValue(subject, type, text);
  }

  const otherNames = new Map<string, string[]>();
  for (const { oid, utf8Value } of names.otherNames) addValue(otherNames, oid, utf8Value);
  for (const name of (names.unrecognised ?? []).map(readUnrecognisedName)) {
    if (typeof name === "string") faults.push(`the CSR holds a ${name}, which no policy can allow`);
    else addValue(otherNames, name.oid, name.value);
  }

  // A client that stops reading at a NUL would see "bank.test" in "bank.test\0.example.com".
  const values = [
    names.dnsNames,
    names.uris,
    names.emailAddresses,
    ...subject.values(),
    ...otherNames.values(),
  ];
  const garbled = values.flat().find((value) => /\p{Cc}/u.test(value));
  if (garbled) faults.push(`${quoted(garbled)} holds a control character, which no policy can allow`);

  return faults.length > 0 ? { faults } : { names, otherNames, subject, key, maxPathLength };
}

function addValue(values: Map<string, string[]>, oid: string, value: string): void {
  if (!values.has(oid)) values.set(oid, []);
  values.get(oid)?.push(value);
}

const LONGEST_QUOTE = 120;

/** A value from a request, fit for a message. */
export function quoted(value: string): string {
  return JSON.stringify(value.length > LONGEST_QUOTE ? `${value.slice(0, LONGEST_QUOTE)}...` : value);
}
