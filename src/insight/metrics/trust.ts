import type { Registry } from "prom-client";
import type { Issuer } from "../../api/cert-manager/issuer.js";
import { ROTATING } from "../../api/certloom/rotation.js";
import { conditionOf } from "../../api/condition.js";
import {
  conditionSamples,
  type Sample,
  type Samples,
  sampledGauge,
  samplesOf,
} from "../../runtime/metrics.js";
import { type Clock, SECOND } from "../../time/clock.js";
import type { Overview } from "../health/overview.js";
import type { Latest } from "./latest.js";

/** Registers the gauges of CAs, rotations, Bundles and copies. */
export function trustGauges(registry: Registry, latest: Latest<Overview>, clock: Clock): void {
  const gauge = (name: string, help: string, sample: (overview: Overview) => Samples): void =>
    sampledGauge(registry, name, help, async () => {
      const overview = await latest();
      return overview ? sample(overview) : [];
    });
  const caGauge = (name: string, help: string, field: "notBefore" | "notAfter"): void =>
    gauge(name, help, (overview) =>
      samplesOf(overview.issuers, (issuer) => {
        const ca = overview.caOf(issuer, clock.now());
        return (
          ca && {
            labels: { ...labelsOf(issuer), renewal: ca.renewal },
            value: ca.firstToExpire[field].getTime() / SECOND,
          }
        );
      }),
    );

  caGauge(
    "certloom_ca_expiration_timestamp_seconds",
    "When a CA issuer's CA, or one above it, expires, in Unix time.",
    "notAfter",
  );
  caGauge(
    "certloom_ca_not_before_timestamp_seconds",
    "When that CA became valid, in Unix time.",
    "notBefore",
  );

  gauge(
    "certloom_rotation_started_timestamp_seconds",
    "When a CA rotation that has not ended began, or was blocked, in Unix time.",
    ({ issuers }) =>
      samplesOf(issuers, (issuer) => {
        const {
          status = "False",
          reason: step = "",
          lastTransitionTime = "",
        } = conditionOf(issuer, ROTATING) ?? {};
        if (status === "False") return undefined;
        return { labels: { ...labelsOf(issuer), step }, value: Date.parse(lastTransitionTime) / SECOND || 0 };
      }),
  );

  gauge(
    "certloom_bundle_synced_status",
    "1 for the status that the Bundle's Synced condition has.",
    ({ bundles }) =>
      samplesOf(bundles, (bundle) =>
        conditionSamples({ name: bundle.metadata.name }, conditionOf(bundle, "Synced")?.status ?? "Unknown"),
      ),
  );

  gauge(
    "certloom_secretsync_ready_status",
    "1 for the status that the SecretSync's Ready condition has.",
    ({ secretSyncs }) =>
      samplesOf(secretSyncs, (sync) =>
        conditionSamples({ name: sync.metadata.name }, conditionOf(sync, "Ready")?.status ?? "Unknown"),
      ),
  );

  gauge(
    "certloom_secretsync_copies",
    "A SecretSync's copies by state. All but those that are current count up to 50.",
    ({ secretSyncs }) =>
      samplesOf(secretSyncs, ({ metadata: { name }, status }) => {
        const counts = {
          current: status?.copies,
          conflict: status?.conflicts?.length,
          failed: status?.failures?.length,
          missing: status?.missing?.length,
        };
        return Object.entries(counts).map(([state, value = 0]) => ({ labels: { name, state }, value }));
      }),
  );
}

function labelsOf({ metadata: { name, namespace = "" } }: Issuer): Sample["labels"] {
  return { name, namespace };
}
