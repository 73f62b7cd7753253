import type { Kind } from "../../api/kind.js";
import {
  APIService,
  MutatingWebhookConfiguration,
  ValidatingWebhookConfiguration,
  type WebhookClientConfig,
  type WebhookConfiguration,
} from "../../api/kubernetes/extensions.js";
import type { KubeObject } from "../../api/object.js";
import { CustomResourceDefinition } from "../../api/schema/crd.js";
import type { MergePatch } from "../../store/store.js";

/** The `caBundle` fields of one object. */
export interface CaFields {
  /** Their values, empty where unset. */
  readonly values: readonly string[];
  /** The patch that gives each the value that `next` makes of its present one. */
  patch(next: (value: string) => string): object;
}

/** A kind that has `caBundle` fields. */
export interface Injectable<T extends KubeObject = KubeObject> {
  readonly kind: Kind<T>;
  /** What it returns is remembered, so it must not keep a large object alive. */
  fieldsOf(object: T): CaFields;
}

interface ConvertingDefinition extends KubeObject {
  spec?: { conversion?: { strategy?: string; webhook?: { clientConfig?: WebhookClientConfig } } };
}

function webhookFields({ webhooks = [] }: WebhookConfiguration): CaFields {
  return {
    values: webhooks.map(({ clientConfig }) => clientConfig?.caBundle ?? ""),
    patch: (next): MergePatch<WebhookConfiguration> => ({
      webhooks: webhooks.map((webhook) => ({
        ...webhook,
        clientConfig: { ...webhook.clientConfig, caBundle: next(webhook.clientConfig?.caBundle ?? "") },
      })),
    }),
  };
}

function conversionFields({ spec }: ConvertingDefinition): CaFields {
  const value = spec?.conversion?.webhook?.clientConfig?.caBundle ?? "";
  return {
    values: spec?.conversion?.strategy === "Webhook" ? [value] : [],
    patch: (next): MergePatch<ConvertingDefinition> => ({
      spec: { conversion: { webhook: { clientConfig: { caBundle: next(value) } } } },
    }),
  };
}

function apiServiceFields({ spec }: APIService): CaFields {
  const value = spec?.caBundle ?? "";
  return {
    values: [value],
    patch: (next): MergePatch<APIService> => ({ spec: { caBundle: next(value) } }),
  };
}

/** Every kind that can have a CA injected. */
export const injectables: readonly Injectable[] = [
  { kind: ValidatingWebhookConfiguration, fieldsOf: webhookFields },
  { kind: MutatingWebhookConfiguration, fieldsOf: webhookFields },
  { kind: CustomResourceDefinition, fieldsOf: conversionFields },
  { kind: APIService, fieldsOf: apiServiceFields },
];
