import { RevocationRequest } from "../../api/certloom/revocation-request.js";
import type { HistoryRecorder } from "../../authority/history/recorder.js";
import { followRevocations } from "../../authority/revocation/index.js";
import { sampledGauge } from "../../runtime/metrics.js";
import type { Runtime } from "../../runtime/runtime.js";
import { HistorySearch } from "./history-search.js";
import { addRevocationOnDelete } from "./on-delete.js";
import { stateOf } from "./progress.js";
import { addRequestController } from "./request-controller.js";
import { addCertificateRevocationController } from "./revocation-controller.js";

/** Adds the controllers that revoke certificates and have them replaced. */
export function addRevokeControllers(
  runtime: Runtime,
  recorder: HistoryRecorder,
  clusterResourceNamespace: string,
): void {
  const revoked = followRevocations(runtime, clusterResourceNamespace);
  const dependencies = {
    runtime,
    revoked,
    history: new HistorySearch(runtime.store, () => recorder.flush()),
    requests: runtime.cache(RevocationRequest, { namespace: revoked.namespace, mayBeForbidden: true }),
  };
  addCertificateRevocationController(dependencies);
  addRequestController(dependencies);
  addRevocationOnDelete(dependencies);

  sampledGauge(
    runtime.metrics,
    "certloom_revocation_requests",
    "Certificates that are to be revoked, and are not yet.",
    () => {
      const states = dependencies.requests.list().map(stateOf);
      return ["Waiting", "Failed"].map((state) => ({
        labels: { state: state.toLowerCase() },
        value: states.filter((each) => each === state).length,
      }));
    },
  );
}
