import type { Registry } from "prom-client";
import type { Certificate, CertificateStatus } from "../api/cert-manager/certificate.js";
import { conditionOf, type WithConditions } from "../api/condition.js";
import type { Cache } from "../runtime/cache.js";
import { type Sample, sampledGauge } from "../runtime/metrics.js";
import type { BuiltInIssuer } from "./issuers.js";

type TimeField = keyof Pick<CertificateStatus, "notBefore" | "notAfter" | "renewalTime">;

const TIMES: readonly (readonly [name: string, field: TimeField, help: string])[] = [
  ["expiration", "notAfter", "When the certificate expires"],
  ["not_after", "notAfter", "When the certificate expires"],
  ["not_before", "notBefore", "When the certificate became valid"],
  ["renewal", "renewalTime", "When the certificate will be renewed"],
];

/** Registers the gauges of Certificates and issuers, with cert-manager's names and labels, so that alerts carry over. */
export function certificateMetrics(
  registry: Registry,
  certificates: Cache<Certificate>,
  issuers: readonly Cache<BuiltInIssuer>[],
): void {
  sampledGauge(
    registry,
    "certmanager_certificate_ready_status",
    "1 for the status that the Certificate's Ready condition has.",
    () => certificates.list().flatMap((certificate) => readiness(certificate, labelsOf(certificate))),
  );

  for (const [name, field, help] of TIMES) {
    sampledGauge(
      registry,
      `certmanager_certificate_${name}_timestamp_seconds`,
      `${help}, in Unix time; 0 if there is none.`,
      () =>
        certificates.list().map((certificate) => ({
          labels: labelsOf(certificate),
          value: Date.parse(certificate.status?.[field] ?? "") / 1000 || 0,
        })),
    );
  }

  for (const cache of issuers) {
    const { kind } = cache.kind;
    sampledGauge(
      registry,
      `certmanager_${kind.toLowerCase()}_ready_status`,
      `1 for the status that the ${kind}'s Ready condition has.`,
      () =>
        cache.list().flatMap((issuer) => {
          const { name, namespace } = issuer.metadata;
          return readiness(issuer, namespace ? { name, namespace } : { name });
        }),
    );
  }
}

function labelsOf({ metadata, spec }: Certificate): Sample["labels"] {
  const { name = "", kind = "", group = "" } = spec?.issuerRef ?? {};
  return {
    name: metadata.name,
    namespace: metadata.namespace ?? "",
    issuer_name: name,
    issuer_kind: kind,
    issuer_group: group,
  };
}

function readiness(object: WithConditions, labels: Sample["labels"]): Sample[] {
  const status = conditionOf(object, "Ready")?.status ?? "Unknown";
  return ["True", "False", "Unknown"].map((condition) => ({
    labels: { ...labels, condition },
    value: condition === status ? 1 : 0,
  }));
}
