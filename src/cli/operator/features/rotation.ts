import { Certificate } from "../../../api/cert-manager/certificate.js";
import { ClusterIssuer, Issuer } from "../../../api/cert-manager/issuer.js";
import { addRotationController, HOLDER_KINDS } from "../../../rotation/index.js";
import type { OperatorFeature } from "../feature.js";

/** The staged rotation of CA issuers. */
export const rotationFeature: OperatorFeature = {
  kinds: [Issuer, ClusterIssuer, Certificate, ...HOLDER_KINDS],

  setUp(runtime, _flags, { mode, authority, clusterResourceNamespace, trustNamespace }) {
    const hasWorkloads = mode === "cluster";
    addRotationController(runtime, {
      cas: authority.cas,
      hasWorkloads,
      clusterResourceNamespace,
      trustNamespace,
    });
  },
};
