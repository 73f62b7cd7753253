import type { Kind } from "../kind.js";
import type { KubeObject } from "../object.js";

/** How the API server reaches a webhook. `caBundle` is PEM in base64. */
export interface WebhookClientConfig {
  url?: string;
  service?: { namespace: string; name: string; path?: string; port?: number };
  caBundle?: string;
}

/** A validating or a mutating webhook configuration. */
export interface WebhookConfiguration extends KubeObject {
  webhooks?: { name: string; rules?: { apiGroups?: string[] }[]; clientConfig?: WebhookClientConfig }[];
}
export const ValidatingWebhookConfiguration: Kind<WebhookConfiguration> = {
  group: "admissionregistration.k8s.io",
  versions: ["v1"],
  kind: "ValidatingWebhookConfiguration",
  plural: "validatingwebhookconfigurations",
  namespaced: false,
};
export const MutatingWebhookConfiguration: Kind<WebhookConfiguration> = {
  ...ValidatingWebhookConfiguration,
  kind: "MutatingWebhookConfiguration",
  plural: "mutatingwebhookconfigurations",
};

/** An APIService, which hands an API group to another server. */
export interface APIService extends KubeObject {
  spec?: {
    service?: { namespace: string; name: string; port?: number };
    insecureSkipTLSVerify?: boolean;
    caBundle?: string;
  };
}
export const APIService: Kind<APIService> = {
  group: "apiregistration.k8s.io",
  versions: ["v1"],
  kind: "APIService",
  plural: "apiservices",
  namespaced: false,
};
