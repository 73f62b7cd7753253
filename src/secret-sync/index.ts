export type { Kind } from "../api/kind.js";
export { Gateway } from "../api/kubernetes/gateway.js";
export { Ingress } from "../api/kubernetes/networking.js";
export { ReferenceGrant } from "../api/kubernetes/reference-grant.js";
export type { KubeObject } from "../api/object.js";
export { copyName } from "./claims.js";
export { gatewaySecrets, ingressSecrets } from "./references.js";
export { type Registration, runSecretSync, type SecretSyncOptions, type Watched } from "./registrations.js";
