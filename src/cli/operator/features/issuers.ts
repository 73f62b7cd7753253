import { CertificateRequest } from "../../../api/cert-manager/certificate-request.js";
import { ClusterIssuer, Issuer } from "../../../api/cert-manager/issuer.js";
import { Secret } from "../../../api/kubernetes/core.js";
import { APPROVER } from "../../../api/policy/approval.js";
import { addIssuerControllers } from "../../../issuer-sdk/controllers.js";
import { addAcmeIssuer } from "../../../issuers/acme/index.js";
import { builtInSigner } from "../../../issuers/built-in.js";
import { addPodCertificateSigner } from "../../../issuers/pod-certificates/index.js";
import { signsInMemory } from "../../../issuers/signs-in-memory.js";
import type { OperatorFeature } from "../feature.js";
import { type AcmeFlags, acmeFlags, acmeKinds, acmeOptions } from "./acme.js";
import { pkcs11Flag } from "./authority.js";

/** Issuers and ClusterIssuers, and the requests that they sign. */
export const issuersFeature: OperatorFeature<AcmeFlags> = {
  kinds: [Issuer, ClusterIssuer, CertificateRequest, Secret, ...acmeKinds],
  flags: (mode) => [...acmeFlags(mode), pkcs11Flag()],

  setUp(runtime, flags, setting) {
    const { mode, authority, clusterResourceNamespace } = setting;
    if (mode === "cluster" && runtime.namespace === undefined) {
      addPodCertificateSigner(runtime, authority, clusterResourceNamespace);
    }
    const acme = acmeOptions(flags, setting);
    addIssuerControllers(
      runtime,
      {
        ...builtInSigner(authority, addAcmeIssuer(runtime, acme), acme.dns01.ambientCredentials),
        kinds: [Issuer, ClusterIssuer],
        fieldOwner: "certloom-issuers",
        clusterResourceNamespace,
        revocationNamespace: runtime.namespace ?? clusterResourceNamespace,
      },
      {
        cluster: mode === "cluster",
        approvalGrace: runtime.enabled(APPROVER) ? Number.POSITIVE_INFINITY : 0,
        joint: { offers: setting.approvals, signsInMemory },
      },
    );
  },
};
