import type { Problem } from "../kind.js";
import type { JsonSchema } from "./json-schema.js";
import { fieldName } from "./problems.js";
import { closestWord } from "./suggestion.js";

/** A value without what the API server would drop from it, and the unknown fields among that. */
export interface Pruned {
  readonly value: unknown;
  readonly unknownFields: Problem[];
}

type Path = Problem["path"];

/** Looks for a known field called `name` one level above or below. Finding one suggests wrong indentation. */
function misplacement(name: string, path: Path, schema: JsonSchema, parent?: JsonSchema): Path | undefined {
  if (Object.hasOwn(parent?.properties ?? {}, name)) return [...path.slice(0, -1), name];

  const children = Object.entries(schema.properties ?? {});
  const child = children.find(([, field]) => Object.hasOwn(field.properties ?? {}, name));
  return child && [...path, child[0], name];
}

function unknownField(name: string, path: Path, schema: JsonSchema, parent?: JsonSchema): Problem {
  const known = Object.keys(schema.properties ?? {});
  const closest = closestWord(name, known);
  const meant = misplacement(name, path, schema, parent) ?? (closest && [...path, closest]);
  const cure = meant ? `; did you mean ${fieldName(meant)}?` : ": remove it";
  return { path: [...path, name], message: `${fieldName([...path, name])} is not a known field${cure}` };
}

/** Drops unknown fields, and fields set to null, which is what YAML makes of a key with no value. */
export function prune(root: unknown, rootSchema: JsonSchema): Pruned {
  const unknownFields: Problem[] = [];

  function visit(value: unknown, path: Path, schema: JsonSchema, parent?: JsonSchema): unknown {
    const { items, properties = {}, additionalProperties } = schema;
    if (Array.isArray(value)) {
      return items ? value.map((item, index) => visit(item, [...path, index], items)) : value;
    }
    if (typeof value !== "object" || value === null || schema.type !== "object") return value;

    const kept: [string, unknown][] = [];
    for (const [name, field] of Object.entries(value)) {
      const fieldSchema = Object.hasOwn(properties, name) ? properties[name] : additionalProperties;
      if (typeof fieldSchema === "object") {
        if (field !== null) kept.push([name, visit(field, [...path, name], fieldSchema, schema)]);
      } else if (schema["x-kubernetes-preserve-unknown-fields"]) {
        kept.push([name, field]);
      } else {
        unknownFields.push(unknownField(name, path, schema, parent));
      }
    }
    return Object.fromEntries(kept);
  }

  return { value: visit(root, [], rootSchema), unknownFields };
}
