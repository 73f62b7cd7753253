import type { Registry } from "prom-client";
import { type Certificate, secretOf } from "../api/cert-manager/certificate.js";
import { chainExpiryOf } from "../api/certloom/issuance.js";
import { conditionOf, type WithConditions } from "../api/condition.js";
import type { KubeObject } from "../api/object.js";
import type { Cache } from "../runtime/cache.js";
import { conditionSamples, type Sample, sampledGauge, samplesOf } from "../runtime/metrics.js";
import type { BuiltInIssuer } from "./issuers.js";

/** Registers the gauges of Certificates and issuers, with cert-manager's names and labels, so that alerts carry over. */
export function certificateMetrics(
  registry: Registry,
  certificates: Cache<Certificate>,
  issuers: readonly Cache<BuiltInIssuer>[],
  secrets: Cache<KubeObject>,
): void {
  sampledGauge(
    registry,
    "certmanager_certificate_ready_status",
    "1 for the status that the Certificate's Ready condition has.",
    () => samplesOf(certificates.list(), (certificate) => readiness(certificate, labelsOf(certificate))),
  );

  const timeGauge = (
    name: string,
    help: string,
    timeOf: (certificate: Certificate) => Date | string | undefined,
  ): void =>
    sampledGauge(
      registry,
      `certmanager_certificate_${name}_timestamp_seconds`,
      `${help}, in Unix time; 0 if there is none.`,
      () =>
        samplesOf(certificates.list(), (certificate) => ({
          labels: labelsOf(certificate),
          value: new Date(timeOf(certificate) ?? 0).getTime() / 1000 || 0,
        })),
    );
  const expiry = (certificate: Certificate): Date | string | undefined =>
    certificate.status?.notAfter &&
    (chainExpiryOf(secrets.get(secretOf(certificate))) ?? certificate.status.notAfter);

  timeGauge("expiration", "When the certificate, or a CA of its chain, expires", expiry);
  timeGauge("not_after", "When the certificate, or a CA of its chain, expires", expiry);
  timeGauge("not_before", "When the certificate became valid", ({ status }) => status?.notBefore);
  timeGauge("renewal", "When the certificate will be renewed", ({ status }) => status?.renewalTime);

  for (const cache of issuers) {
    const { kind } = cache.kind;
    sampledGauge(
      registry,
      `certmanager_${kind.toLowerCase()}_ready_status`,
      `1 for the status that the ${kind}'s Ready condition has.`,
      () =>
        samplesOf(cache.list(), (issuer) => {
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
  return conditionSamples(labels, conditionOf(object, "Ready")?.status ?? "Unknown");
}
