import * as z from "zod";
import type { Kind, Problem } from "./kind.js";
import type { KubeObject } from "./object.js";
import type { CustomResourceDefinition, PrinterColumn } from "./schema/crd.js";
import { type JsonSchema, toJsonSchema } from "./schema/json-schema.js";
import { metadata } from "./schema/metadata.js";
import { schemaProblems } from "./schema/problems.js";
import { prune } from "./schema/prune.js";

/** All that there is to say about a custom resource. */
export interface KindDefinition<Spec extends z.ZodType = z.ZodType, Status extends z.ZodType = z.ZodType> {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
  /** What an object of this kind is for. `kubectl explain` and the reference show it. */
  readonly description?: string;
  readonly shortNames?: readonly string[];
  readonly categories?: readonly string[];
  readonly columns?: readonly PrinterColumn[];
  /** Paths that `--field-selector` may use, such as `.spec.issuerRef.name`. */
  readonly selectableFields?: readonly string[];
  readonly spec: Spec;
  /** With a status, the kind has the status subresource. */
  readonly status?: Status;
}

/** An object with a spec and, once a controller has seen it, a status. */
export interface Resource<Spec, Status> extends KubeObject {
  spec: Spec;
  status?: Status;
}

/** A kind whose schema we hold. */
export interface DefinedKind<T extends KubeObject = KubeObject> extends Kind<T> {
  readonly validate: (object: unknown) => Problem[];
  /** What is wrong with the spec of a stored object. Unknown fields pass: its CRD may be newer than ours. */
  readonly validateSpec: (object: KubeObject) => Problem[];
  /** The object as the API server would store it: without unknown fields and fields set to null. */
  readonly prune: (object: KubeObject) => T;
  /** The CustomResourceDefinition that makes a cluster serve the kind. */
  readonly crd: () => CustomResourceDefinition;
}

function crdOf(definition: KindDefinition): CustomResourceDefinition {
  const { group, version, kind, plural, shortNames, categories, columns, selectableFields } = definition;
  const { description, spec, status } = definition;
  const body = toJsonSchema(z.object({ spec, ...(status && { status: status.optional() }) }));
  const properties = {
    apiVersion: { type: "string" },
    kind: { type: "string" },
    metadata: { type: "object" },
    ...body.properties,
  };

  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: definition.namespaced ? "Namespaced" : "Cluster",
      names: { kind, listKind: `${kind}List`, plural, singular: kind.toLowerCase(), shortNames, categories },
      versions: [
        {
          name: version,
          served: true,
          storage: true,
          subresources: status && { status: {} },
          additionalPrinterColumns: columns,
          selectableFields: selectableFields?.map((jsonPath) => ({ jsonPath })),
          schema: { openAPIV3Schema: { description, ...body, properties } },
        },
      ],
    },
  };
}

/** Makes a kind, with its type, its validation and its CRD, from the zod schemas of its spec and status. */
export function defineKind<Spec extends z.ZodType, Status extends z.ZodType = z.ZodNever>(
  definition: KindDefinition<Spec, Status>,
): DefinedKind<Resource<z.input<Spec>, z.input<Status>>> {
  const { group, version, kind, plural, namespaced, spec, status } = definition;
  const specOnly = z.object({ spec });
  const whole = z.object({
    apiVersion: z.literal(`${group}/${version}`),
    kind: z.literal(kind),
    metadata,
    spec,
    ...(status && { status: status.optional() }),
  });

  // Made at first use, as a controller on a cluster never needs it.
  let shape: JsonSchema | undefined;
  const pruned = (object: unknown): ReturnType<typeof prune> => {
    shape ??= toJsonSchema(whole);
    return prune(object, shape);
  };

  return {
    group,
    versions: [version],
    kind,
    plural,
    namespaced,
    validate(object) {
      const { value, unknownFields } = pruned(object);
      return [...unknownFields, ...schemaProblems(whole, value)];
    },
    validateSpec: (object) => schemaProblems(specOnly, object),
    prune: (object) => pruned(object).value as Resource<z.input<Spec>, z.input<Status>>,
    crd: () => crdOf(definition),
  };
}
