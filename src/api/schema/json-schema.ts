import * as z from "zod";

/** The part of OpenAPI v3 that a CustomResourceDefinition may use. */
export interface JsonSchema {
  type?: string;
  description?: string;
  format?: string;
  default?: unknown;
  enum?: unknown[];
  minimum?: number;
  maximum?: number;
  maxItems?: number;
  maxLength?: number;
  required?: string[];
  properties?: Record<string, JsonSchema>;
  additionalProperties?: JsonSchema | boolean;
  items?: JsonSchema;
  "x-kubernetes-list-type"?: string;
  "x-kubernetes-preserve-unknown-fields"?: boolean;
  "x-kubernetes-validations"?: { rule: string; message: string; fieldPath?: string }[];
}

/** A zod schema in the form that the API server takes. */
export function toJsonSchema(schema: z.ZodType): JsonSchema {
  const converted = z.toJSONSchema(schema, { target: "openapi-3.0", io: "input" });
  return structural(converted as JsonSchema);
}

/** Drops what zod adds and Kubernetes refuses or has no use for, and spells out the list type. */
function structural(schema: JsonSchema): JsonSchema {
  const { properties, items, additionalProperties, ...rest } = schema;
  const result: JsonSchema = rest;

  if (result.minimum === Number.MIN_SAFE_INTEGER) delete result.minimum;
  if (result.maximum === Number.MAX_SAFE_INTEGER) delete result.maximum;

  if (items) {
    result["x-kubernetes-list-type"] ??= "atomic";
    result.items = structural(items);
  }

  const fields = Object.entries(properties ?? {});
  if (fields.length > 0) {
    result.properties = Object.fromEntries(fields.map(([name, field]) => [name, structural(field)]));
  }

  if (typeof additionalProperties === "object") {
    if (Object.keys(additionalProperties).length === 0) result["x-kubernetes-preserve-unknown-fields"] = true;
    else result.additionalProperties = structural(additionalProperties);
  }
  return result;
}
