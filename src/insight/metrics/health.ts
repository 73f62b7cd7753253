import type { Registry } from "prom-client";
import { type Sample, sampledGauge, samplesOf } from "../../runtime/metrics.js";
import { type Clock, SECOND } from "../../time/clock.js";
import type { Verdict } from "../health/judge.js";
import type { Overview } from "../health/overview.js";
import type { Latest } from "./latest.js";

/** Registers the judge's verdict on each Certificate. Each is judged as its series is written, so in slices. */
export function healthGauges(registry: Registry, latest: Latest<Overview>, clock: Clock): void {
  const gauge = (
    name: string,
    help: string,
    sample: (verdict: Verdict, labels: Sample["labels"]) => Sample | undefined,
  ): void =>
    sampledGauge(registry, name, help, async () => {
      const overview = await latest();
      if (!overview) return [];
      const now = clock.now();
      return samplesOf(overview.certificates(), (certificate) => {
        const { name, namespace = "" } = certificate.metadata;
        return sample(overview.verdictOf(certificate, now), { name, namespace });
      });
    });

  gauge(
    "certloom_certificate_health",
    "Always 1. The labels give the Certificate's health and the first reason.",
    ({ health, findings }, labels) => ({
      labels: { ...labels, health, reason: findings[0]?.reason ?? "" },
      value: 1,
    }),
  );
  gauge(
    "certloom_certificate_expires_timestamp_seconds",
    "When a Certificate stops working if nobody acts, counting its chain and what is served, in Unix time.",
    ({ expires }, labels) => expires && { labels, value: expires.getTime() / SECOND },
  );
}
