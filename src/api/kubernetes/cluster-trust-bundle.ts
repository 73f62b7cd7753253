import type { Kind } from "../kind.js";
import type { KubeObject } from "../object.js";

/** A ClusterTrustBundle: the roots of one signer, for pods to mount. */
export interface ClusterTrustBundle extends KubeObject {
  spec: { signerName?: string; trustBundle: string };
}
export const ClusterTrustBundle: Kind<ClusterTrustBundle> = {
  group: "certificates.k8s.io",
  versions: ["v1", "v1beta1", "v1alpha1"],
  kind: "ClusterTrustBundle",
  plural: "clustertrustbundles",
  namespaced: false,
};
