import { Counter, Gauge, type Registry } from "prom-client";

/** How often each controller reconciled, and how often that failed. */
export interface SyncMetrics {
  readonly calls: Counter<"controller">;
  readonly errors: Counter<"controller">;
}

/** Registers the counts of reconciles, under cert-manager's names. */
export function syncMetrics(registry: Registry): SyncMetrics {
  const counter = (name: string, help: string): Counter<"controller"> =>
    new Counter({ name, help, labelNames: ["controller"], registers: [registry] });

  return {
    calls: counter("certmanager_controller_sync_call_count", "Reconciles made by a controller."),
    errors: counter("certmanager_controller_sync_error_count", "Reconciles that ended in an error."),
  };
}

/** One series of a gauge. */
export interface Sample {
  readonly labels: Record<string, string>;
  readonly value: number;
}

/**
 * Registers a gauge that is worked out at each scrape. It holds nothing between scrapes,
 * and the series of a deleted object cannot linger.
 */
export function sampledGauge(registry: Registry, name: string, help: string, sample: () => Sample[]): void {
  const gauge = new Gauge({ name, help, registers: [registry] });
  const describe = gauge.get.bind(gauge);
  gauge.get = async () => ({ ...(await describe()), values: sample() });
}
