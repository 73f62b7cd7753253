import { SecretSync } from "../../../api/certloom/secret-sync.js";
import { Namespace, Secret } from "../../../api/kubernetes/core.js";
import { Gateway } from "../../../api/kubernetes/gateway.js";
import { Ingress, IngressClass } from "../../../api/kubernetes/networking.js";
import { ReferenceGrant } from "../../../api/kubernetes/reference-grant.js";
import { addSecretSyncControllers } from "../../../secret-sync/resource-controller.js";
import type { OperatorFeature } from "../feature.js";

/** SecretSyncs. They reach across namespaces, so an operator kept to one leaves them alone. */
export const secretSyncFeature: OperatorFeature = {
  kinds: [SecretSync, Secret, Namespace, Ingress, IngressClass, Gateway, ReferenceGrant],

  setUp(runtime) {
    if (!runtime.namespace) addSecretSyncControllers(runtime);
  },
};
