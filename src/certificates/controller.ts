import type { Runtime } from "../runtime/runtime.js";
import { certificateMetrics } from "./metrics.js";
import { CertificateReconciler, type IssuanceOptions } from "./reconciler.js";
import { Surroundings } from "./surroundings.js";

/** How the Certificate controller works. */
export interface CertificateOptions extends IssuanceOptions {
  readonly clusterResourceNamespace: string;
}

/** Adds the controller that keeps each Certificate's Secret valid. */
export function addCertificateController(runtime: Runtime, options: CertificateOptions): void {
  const around = new Surroundings(runtime, options.clusterResourceNamespace);
  const reconciler = new CertificateReconciler(runtime, around, options);

  runtime.controller({
    name: "certificates",
    concurrency: 32,
    watches: around.watches(),
    reconcile: (ref, signal) => reconciler.reconcile(ref, signal),
  });
  certificateMetrics(runtime.metrics, around.certificates, around.issuers.caches);
}
