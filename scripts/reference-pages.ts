import type { CustomResourceDefinition } from "../src/api/schema/crd.js";
import type { JsonSchema } from "../src/api/schema/json-schema.js";

const NOTICE =
  "<!-- biome-ignore-all format: `npm run reference` makes this page from the schemas in src/api. -->";

const FORMAT_NAMES: Record<string, string> = { byte: "base64", "date-time": "time" };

function fileOf(crd: CustomResourceDefinition): string {
  return `${crd.spec.names.singular}.md`;
}

function schemaOf(crd: CustomResourceDefinition): JsonSchema {
  return crd.spec.versions[0]?.schema.openAPIV3Schema ?? {};
}

function code(text: unknown): string {
  return `\`${text}\``;
}

function table(head: string[], rows: string[][]): string {
  const line = (cells: string[]): string =>
    `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [head, head.map(() => "---"), ...rows].map(line).join("\n");
}

/** The rules of a schema as sentences, whose subject is `whole` unless they name a field. */
function rulesOf(schema: JsonSchema, whole: string): string[] {
  return (schema["x-kubernetes-validations"] ?? []).map(
    ({ fieldPath, message }) => `${fieldPath ? code(fieldPath.slice(1)) : whole} ${message}.`,
  );
}

function limitsOf({ minimum, maximum, maxItems }: JsonSchema): string[] {
  return [
    ...(minimum === undefined ? [] : [`At least ${minimum}.`]),
    ...(maximum === undefined ? [] : [`At most ${maximum}.`]),
    ...(maxItems === undefined ? [] : [`At most ${maxItems} items.`]),
  ];
}

function meaningOf(field: JsonSchema): string {
  const { description = "", properties, items } = field;
  return [
    description,
    ...(field.default === undefined ? [] : [`The default is ${code(field.default)}.`]),
    ...limitsOf(field),
    // The rules of an object with fields stand under its own table.
    ...(properties ? [] : rulesOf(field, "It")),
    ...(items && !items.properties ? rulesOf(items, "Each") : []),
  ]
    .join(" ")
    .trim();
}

/** A reference to a Secret needs no table. */
function isPlainReference({ properties = {} }: JsonSchema): boolean {
  return Object.keys(properties).every((name) => name === "name" || name === "key");
}

/** Writes one page. `described` holds where each object has its table, so that a repeat is a link. */
function pageOf(crd: CustomResourceDefinition, described: Map<string, string>): string {
  const file = fileOf(crd);
  const sections = new Map<string, string>();

  function linkTo(object: JsonSchema, path: string): string {
    const shape = JSON.stringify({ ...object, description: undefined });
    if (!described.has(shape)) {
      described.set(shape, `${file}#${path.toLowerCase().replace(/\W/g, "")}`);
      // Reserves the place, so that an object comes before its parts.
      sections.set(path, "");
      sections.set(path, [`## ${code(path)}`, ...fieldsOf(object, `${path}.`)].join("\n\n"));
    }
    return `[object](${described.get(shape)?.replace(new RegExp(`^${file}`), "")})`;
  }

  function typeOf(field: JsonSchema, path: string): string {
    const { items, properties, additionalProperties: values, required = [] } = field;
    if (items) return `list of ${typeOf(items, `${path}[]`)}`;
    if (typeof values === "object") return `map of ${typeOf(values, `${path}.*`)}`;
    if (field.enum) return field.enum.map(code).join(", ");
    if (!properties) return FORMAT_NAMES[field.format ?? ""] ?? field.type ?? "any";
    if (!isPlainReference(field)) return linkTo(field, path);
    return code(
      `{${Object.keys(properties)
        .map((name) => (required.includes(name) ? name : `${name}?`))
        .join(", ")}}`,
    );
  }

  function fieldsOf(object: JsonSchema, prefix: string): string[] {
    const rows = Object.entries(object.properties ?? {}).map(([name, field]) => [
      code(name) + (object.required?.includes(name) ? " (required)" : ""),
      typeOf(field, prefix + name),
      meaningOf(field),
    ]);
    const rules = rulesOf(object, "It").map((rule) => `- ${rule}`);
    return [table(["Field", "Type", "Meaning"], rows), ...(rules.length > 0 ? [rules.join("\n")] : [])];
  }

  const { group, scope, names, versions } = crd.spec;
  const schema = schemaOf(crd);
  const {
    apiVersion: _apiVersion,
    kind: _kind,
    metadata: _metadata,
    ...properties
  } = schema.properties ?? {};
  const kubectlNames = [names.plural, ...(names.shortNames ?? [])].map(code).join(", ");
  const top = fieldsOf({ ...schema, properties }, "");

  return `${[
    NOTICE,
    `# ${names.kind}`,
    schema.description,
    `${code(`${group}/${versions[0]?.name}`)}, ${scope === "Cluster" ? "cluster-scoped" : "namespaced"}. Names for kubectl: ${kubectlNames}.`,
    ...top,
    ...sections.values(),
  ].join("\n\n")}\n`;
}

function indexOf(crds: readonly CustomResourceDefinition[]): string {
  const rows = crds.map((crd) => [
    `[${crd.spec.names.kind}](${fileOf(crd)})`,
    code(`${crd.spec.group}/${crd.spec.versions[0]?.name}`),
    schemaOf(crd).description ?? "",
  ]);
  const introduction =
    "`certloom crds` prints the definitions. [Validation](../validation.md) says who checks what.";
  return `${[NOTICE, "# Resources", introduction, table(["Kind", "API", "What it is"], rows)].join("\n\n")}\n`;
}

/** The reference pages for `crds`, by file name. */
export function referencePages(crds: readonly CustomResourceDefinition[]): Map<string, string> {
  const described = new Map<string, string>();
  const pages = crds.map((crd) => [fileOf(crd), pageOf(crd, described)] as const);
  return new Map([["README.md", indexOf(crds)], ...pages]);
}
