import { DEFAULT_DURATION } from "../../api/cert-manager/certificate-renewal.js";
import type { CertificateRequest } from "../../api/cert-manager/certificate-request.js";
import { fullIssuerRef } from "../../api/cert-manager/issuer-ref.js";
import { decisionOn, describeDecider, policyWaitOf } from "../../api/policy/approval.js";
import { effectiveUsages, type ParsedRequest, parseRequest } from "../../pki/index.js";
import { readPolicyRequest } from "../../policy/request.js";
import { holderJson, holderRows, type ReportRow, rowsText } from "../commands/inspect/report.js";

/** What an issuer is asked to sign: the CSR, with the usages and the CA flag of the request's own fields. */
function askedFor({ spec }: CertificateRequest): ParsedRequest | undefined {
  try {
    const csr = parseRequest(Buffer.from(spec.request, "base64"), { verify: false });
    return { ...csr, isCA: spec.isCA ?? false, usages: effectiveUsages(spec.usages, spec.isCA) };
  } catch {
    // `warningsOn` says why.
    return undefined;
  }
}

function warningsOn(request: CertificateRequest): readonly string[] {
  const { csr } = readPolicyRequest(request);
  return "faults" in csr ? csr.faults : [];
}

/** Who asks for what in a CertificateRequest, for `-o json`. */
export function requestJson(request: CertificateRequest): object {
  const { issuerRef, username, groups, duration = DEFAULT_DURATION } = request.spec;
  const asked = askedFor(request);
  return {
    username,
    groups,
    issuerRef: fullIssuerRef(issuerRef),
    duration,
    ...(asked && holderJson(asked)),
    warnings: warningsOn(request),
    decision: decisionOn(request),
    waiting: policyWaitOf(request),
  };
}

/** Who asks for what in a CertificateRequest, for a person. `ending` takes the place of how the request stands. */
export function requestText(
  request: CertificateRequest,
  ending: readonly ReportRow[] = decisionRows(request),
): string {
  const { issuerRef, username, duration = `${DEFAULT_DURATION} (the default)` } = request.spec;
  const { kind, name } = fullIssuerRef(issuerRef);
  const asked = askedFor(request);
  return rowsText([
    ["Requester", username ?? "(not named)"],
    ["Issuer", `${kind} ${name}`],
    ["Duration", duration],
    ...(asked ? holderRows(asked) : []),
    ...warningsOn(request).map((warning): ReportRow => ["Warning", warning]),
    ...ending,
  ]);
}

function decisionRows(request: CertificateRequest): ReportRow[] {
  const decision = decisionOn(request);
  if (decision) return [[decision.type, `by ${describeDecider(decision)}: ${decision.message}`]];
  return [["Waiting", policyWaitOf(request)?.message ?? "for approval"]];
}
