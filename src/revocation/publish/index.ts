import type { CaLoader } from "../../authority/keys/ca-loader.js";
import { followRevocations } from "../../authority/revocation/index.js";
import { type ListenAddress, serveUntil } from "../../runtime/health-server.js";
import type { Runtime } from "../../runtime/runtime.js";
import { addCrlController, type CrlOptions } from "./controller.js";
import { addCrlMetrics } from "./crl-metrics.js";
import { IssuedSerials } from "./issued-serials.js";
import { RevocationSigners } from "./issuer-cas.js";
import { OcspResponder } from "./responder.js";
import { createRevocationServer } from "./server.js";

/** How revocations are published. */
export interface PublishingOptions extends CrlOptions {
  readonly clusterResourceNamespace: string;
  /** Where every replica serves CRLs and OCSP, if anywhere. */
  readonly listen?: ListenAddress;
}

/** Has the leader sign the CRLs of CA issuers, and every replica serve them and answer OCSP requests. */
export function addRevocationPublishing(
  runtime: Runtime,
  loader: CaLoader,
  options: PublishingOptions,
): void {
  const { clusterResourceNamespace, listen, url } = options;
  const stored = followRevocations(runtime, clusterResourceNamespace);
  const cas = new RevocationSigners(runtime, loader, clusterResourceNamespace);
  addCrlController(runtime, cas, stored, options);
  addCrlMetrics(runtime, cas, stored);
  if (!listen) return;

  runtime.task({
    everyReplica: true,
    async run(signal) {
      const { clock, log, metrics, store } = runtime;
      const issued = new IssuedSerials(store, signal);
      const responder = new OcspResponder({
        clock,
        log,
        metrics,
        stored,
        keyFor: (record) => cas.keyFor(record),
        wasIssued: (caKey, serial) => issued.has(caKey, serial),
      });
      const basePath = url ? new URL(url).pathname.replace(/\/$/, "") : "";
      await serveUntil(createRevocationServer({ stored, responder, log, basePath }), listen, signal);
    },
  });
}
