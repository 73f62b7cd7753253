import type { Registry } from "prom-client";
import type { Certificate } from "../../api/cert-manager/certificate.js";
import { SERVED } from "../../api/certloom/served.js";
import { conditionOf } from "../../api/condition.js";
import type { Cache } from "../../runtime/cache.js";
import { conditionSamples, sampledGauge, samplesOf } from "../../runtime/metrics.js";
import { SECOND } from "../../time/clock.js";

/** Registers the gauges of what is served. A Certificate that has no place has no series. */
export function servedMetrics(
  registry: Registry,
  certificates: Cache<Certificate>,
  servedExpiry: (certificate: Certificate) => Date | undefined,
): void {
  sampledGauge(
    registry,
    "certloom_certificate_served_expiration_timestamp_seconds",
    "When the first of the certificates that a Certificate's places present expires, in Unix time.",
    () =>
      samplesOf(certificates.list(), (certificate) => {
        const { name, namespace = "" } = certificate.metadata;
        const expiry = servedExpiry(certificate);
        return expiry ? { labels: { name, namespace }, value: expiry.getTime() / SECOND } : [];
      }),
  );

  sampledGauge(
    registry,
    "certloom_certificate_served_status",
    "1 for the status that the Certificate's Served condition has.",
    () =>
      samplesOf(certificates.list(), (certificate) => {
        const { name, namespace = "" } = certificate.metadata;
        const status = conditionOf(certificate, SERVED)?.status;
        return status && conditionSamples({ name, namespace }, status);
      }),
  );
}
