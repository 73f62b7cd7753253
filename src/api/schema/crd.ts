import type { Kind } from "../kind.js";
import type { KubeObject } from "../object.js";
import type { JsonSchema } from "./json-schema.js";

/** A column of `kubectl get`. */
export interface PrinterColumn {
  readonly name: string;
  readonly type: "string" | "integer" | "number" | "boolean" | "date";
  readonly jsonPath: string;
  /** 1 shows the column only with `-o wide`. */
  readonly priority?: number;
  readonly description?: string;
}

/** A CustomResourceDefinition, as far as we write one. */
export interface CustomResourceDefinition extends KubeObject {
  spec: {
    group: string;
    scope: "Namespaced" | "Cluster";
    names: {
      kind: string;
      listKind: string;
      plural: string;
      singular: string;
      shortNames?: readonly string[];
      categories?: readonly string[];
    };
    versions: {
      name: string;
      served: boolean;
      storage: boolean;
      schema: { openAPIV3Schema: JsonSchema };
      subresources?: { status: Record<string, never> };
      additionalPrinterColumns?: readonly PrinterColumn[];
      selectableFields?: { jsonPath: string }[];
    }[];
  };
}
export const CustomResourceDefinition: Kind<CustomResourceDefinition> = {
  group: "apiextensions.k8s.io",
  versions: ["v1"],
  kind: "CustomResourceDefinition",
  plural: "customresourcedefinitions",
  namespaced: false,
};

/** The column that shows the status of one condition, under the condition's name. */
export function conditionColumn(type: string): PrinterColumn {
  return { name: type, type: "string", jsonPath: `.status.conditions[?(@.type == "${type}")].status` };
}

/** The wide column that shows the message of the `Ready` condition. */
export const statusColumn: PrinterColumn = {
  name: "Status",
  type: "string",
  jsonPath: '.status.conditions[?(@.type == "Ready")].message',
  priority: 1,
};

/** The usual last column. */
export const ageColumn: PrinterColumn = {
  name: "Age",
  type: "date",
  jsonPath: ".metadata.creationTimestamp",
};
