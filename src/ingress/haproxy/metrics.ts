import { Counter, Gauge, Histogram, type Registry } from "prom-client";

/** How HAProxy is doing, under haproxy-ingress's names. */
export interface ProxyMetrics {
  /** `dynamic` for changes without a reload, `full` for reloads. */
  readonly updates: Counter<"status">;
  readonly success: Gauge;
  readonly responseTime: Histogram<"command">;
  readonly processing: Counter;
}

/** Registers the metrics, under haproxy-ingress's names. */
export function proxyMetrics(registry: Registry, buckets: readonly number[]): ProxyMetrics {
  const registers = [registry];
  const updates = new Counter({
    name: "haproxyingress_updates_total",
    help: "Changes made to HAProxy: dynamic ones through its runtime API, full ones by a start or a reload.",
    labelNames: ["status"],
    registers,
  });
  for (const status of ["dynamic", "full"]) updates.inc({ status }, 0);

  return {
    updates,
    success: new Gauge({
      name: "haproxyingress_update_success",
      help: "1 if HAProxy took the last configuration that it was given, else 0.",
      registers,
    }),
    responseTime: new Histogram({
      name: "haproxyingress_haproxy_response_time_seconds",
      help: "How long HAProxy's runtime API took to answer.",
      labelNames: ["command"],
      buckets: [...buckets],
      registers,
    }),
    processing: new Counter({
      name: "haproxyingress_haproxy_processing_seconds_total",
      help: "Time that HAProxy has spent working rather than waiting.",
      registers,
    }),
  };
}
