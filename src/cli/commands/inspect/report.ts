import type { Inspection } from "../../../insight/inspect/findings.js";
import {
  describeKey,
  listNames,
  type NameConstraints,
  type ParsedCertificate,
  type ParsedRequest,
  subjectText,
} from "../../../pki/index.js";
import { timestamp } from "../../../time/clock.js";
import { formatTable, printable } from "../../output/print.js";

/** A name and a value. A row without a value is left out. */
export type ReportRow = [string, string];

/** What a certificate or a CSR says of its holder, for `-o json`. */
export function holderJson(holder: ParsedCertificate | ParsedRequest) {
  const { subject, names, key, usages, isCA, maxPathLength, nameConstraints } = holder;
  return { subject: subjectText(subject), ...names, key, usages, isCA, maxPathLength, nameConstraints };
}

function certificateJson(certificate: ParsedCertificate) {
  return {
    ...holderJson(certificate),
    issuer: subjectText(certificate.issuer),
    notBefore: timestamp(certificate.notBefore),
    notAfter: timestamp(certificate.notAfter),
    serialNumber: certificate.serialNumber,
    fingerprint: certificate.fingerprint,
    signatureAlgorithm: certificate.signatureAlgorithm,
  };
}

/** The document that `-o json` prints. */
export function reportJson({ source, ok, certificates, cas, request, key, findings }: Inspection): object {
  return {
    source,
    ok,
    certificates: certificates.map(certificateJson),
    ca: cas.map(certificateJson),
    request: request && holderJson(request),
    privateKey: key,
    findings,
  };
}

function constraintText(side: NameConstraints["permitted"]): string {
  return Object.values(side ?? {})
    .flat()
    .join(", ");
}

/** What a certificate or a CSR says of its holder. */
export function holderRows(holder: ParsedCertificate | ParsedRequest): ReportRow[] {
  const pathLength = holder.maxPathLength === undefined ? "" : `, path length ${holder.maxPathLength}`;
  return [
    ["Subject", subjectText(holder.subject) || "(empty)"],
    ["Names", listNames(holder.names).join(", ")],
    ["Key", describeKey(holder.key)],
    ["Usages", holder.usages.join(", ")],
    ["CA", holder.isCA ? `yes${pathLength}` : ""],
    ["Permits", constraintText(holder.nameConstraints?.permitted)],
    ["Excludes", constraintText(holder.nameConstraints?.excluded)],
  ];
}

function certificateRows(certificate: ParsedCertificate): ReportRow[] {
  return [
    ...holderRows(certificate),
    ["Issuer", subjectText(certificate.issuer) || "(empty)"],
    ["Valid", `${timestamp(certificate.notBefore)} to ${timestamp(certificate.notAfter)}`],
    ["Serial", certificate.serialNumber],
    ["SHA-256", certificate.fingerprint],
  ];
}

/** Rows, indented and aligned. */
export function rowsText(rows: readonly ReportRow[]): string {
  const filled = rows.filter(([, value]) => value !== "");
  return formatTable(filled.map(([name, value]) => [`  ${name}`, value]));
}

function section(title: string, rows: readonly ReportRow[]): string {
  return `${title}\n${rowsText(rows)}`;
}

/** The report for a person: what there is, then what was found. */
export function reportText(
  { source, certificates, cas, request, findings }: Inspection,
  details = "",
): string {
  const sections = (noun: string, list: readonly ParsedCertificate[]) =>
    list.map((each, index) =>
      section(list.length > 1 ? `${noun} ${index + 1} of ${list.length}` : noun, certificateRows(each)),
    );

  return [
    `${printable(source)}\n${details}`,
    ...sections("Certificate", certificates),
    ...sections("CA", cas),
    ...(request ? [section("Certificate request", holderRows(request))] : []),
    formatTable(findings.map(({ level, message }) => [level === "problem" ? "PROBLEM" : level, message])),
  ].join("\n");
}
