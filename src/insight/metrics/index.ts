import type { Runtime } from "../../runtime/runtime.js";
import { type OperatorNamespaces, Overview } from "../health/overview.js";
import { findCertificates } from "../inventory/find-certificates.js";
import { CachedSource } from "../objects/cached-source.js";
import { healthGauges } from "./health.js";
import { inventoryGauges } from "./inventory.js";
import { latestOf } from "./latest.js";
import { trustGauges } from "./trust.js";

/** Adds the gauges of verdicts, CAs, rotations, Bundles, copies and the inventory. They cost nothing until a scrape. */
export function addInsightMetrics(runtime: Runtime, namespaces: OperatorNamespaces): void {
  const { store, metrics, clock, log, namespace } = runtime;
  // It reads only what controllers watch anyway, and so needs no right of its own.
  const source = new CachedSource({
    store,
    caches: runtime,
    isUsable: async ({ state }) => state === "synced",
  });
  const loadOverview = (): Promise<Overview> =>
    Overview.load(source, { ...namespaces, namespace, operator: "running" });
  const overview = latestOf(loadOverview, log);
  const unmanaged = latestOf(
    async () => findCertificates(source, await loadOverview(), { unmanagedOnly: true }),
    log,
  );

  healthGauges(metrics, overview, clock);
  trustGauges(metrics, overview, clock);
  inventoryGauges(metrics, unmanaged, clock);
}
