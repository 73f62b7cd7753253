import { parseAllDocuments, stringify } from "yaml";

/** YAML of any number of documents, an object, or a list of either. */
export type Manifests = string | object | readonly (string | object)[];

/** An object of any kind. */
// biome-ignore lint/suspicious/noExplicitAny: tests look into objects of every shape
export type Manifest = Record<string, any>;

/** The objects in `manifests`. */
export function objectsIn(manifests: Manifests): Manifest[] {
  if (Array.isArray(manifests)) return manifests.flatMap(objectsIn);
  if (typeof manifests !== "string") return [manifests];

  return parseAllDocuments(manifests).flatMap((document) => {
    if (document.errors.length > 0) throw document.errors[0];
    return document.toJS({ maxAliasCount: -1 }) ?? [];
  });
}

/** `manifests` as the text of a file. Text stays exactly as it is. */
export function yamlOf(manifests: Manifests): string {
  if (Array.isArray(manifests)) return manifests.map(yamlOf).join("\n---\n");
  return typeof manifests === "string" ? manifests : stringify(manifests, { version: "1.1" });
}
