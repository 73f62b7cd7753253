import type { Registry } from "prom-client";
import { type Sample, sampledGauge, samplesOf } from "../../runtime/metrics.js";
import { type Clock, SECOND } from "../../time/clock.js";
import type { FoundCertificate } from "../inventory/find-certificates.js";
import { weaknessesOf } from "../inventory/weaknesses.js";
import type { Latest } from "./latest.js";

/** Registers the gauges of the certificates that no Certificate keeps. */
export function inventoryGauges(
  registry: Registry,
  latest: Latest<readonly FoundCertificate[]>,
  clock: Clock,
): void {
  const gauge = (
    name: string,
    help: string,
    sample: (found: FoundCertificate) => Sample | Sample[] | undefined,
  ): void =>
    sampledGauge(registry, name, help, async () => samplesOf(distinct((await latest()) ?? []), sample));
  const timeGauge = (name: string, help: string, field: "notBefore" | "notAfter"): void =>
    gauge(name, help, (found) => {
      const first = found.chain?.firstToExpire ?? found.certificate;
      return first && { labels: labelsOf(found), value: first[field].getTime() / SECOND };
    });

  timeGauge(
    "certloom_inventory_expiration_timestamp_seconds",
    "When a certificate that nothing here renews, or a CA of its chain, expires, in Unix time.",
    "notAfter",
  );
  timeGauge(
    "certloom_inventory_not_before_timestamp_seconds",
    "When that certificate became valid, in Unix time.",
    "notBefore",
  );
  gauge(
    "certloom_inventory_weakness",
    "1 for each weakness of a certificate that nothing here renews.",
    (found) =>
      weaknessesOf(found, clock.now()).map(({ reason }) => ({
        labels: { ...labelsOf(found), reason },
        value: 1,
      })),
  );
}

/** A field may hold one certificate twice, and Prometheus refuses a series that comes twice. */
function* distinct(certificates: readonly FoundCertificate[]): Iterable<FoundCertificate> {
  const seen = new Set<string>();
  for (const found of certificates) {
    const key = Object.values(labelsOf(found)).join("\n");
    if (!seen.has(key)) yield found;
    seen.add(key);
  }
}

function labelsOf({ kind, namespace = "", name, field, certificate }: FoundCertificate): Sample["labels"] {
  // Whoever writes a Secret chooses the subject, so its length is capped.
  return {
    kind,
    namespace,
    name,
    field,
    subject: certificate?.subject.slice(0, 120) ?? "",
    serial: certificate?.serial.slice(0, 42) ?? "",
  };
}
