import type { KubeObject } from "../../api/object.js";

/** The maps in which a kind keeps data, each key of which becomes a file. */
const DATA_FIELDS: Record<string, Record<string, "base64" | "utf8">> = {
  Secret: { data: "base64", stringData: "utf8" },
  ConfigMap: { data: "utf8", binaryData: "base64" },
};

/** The files that stand for a Secret or ConfigMap. Other kinds have none. */
export function dataFilesOf(object: KubeObject): Map<string, Buffer> | undefined {
  const fields = dataFieldsOf(object);
  if (!fields) return undefined;
  const maps = object as unknown as Record<string, Record<string, string> | undefined>;
  return new Map(
    Object.entries(fields).flatMap(([field, encoding]) =>
      Object.entries(maps[field] ?? {}).map(([key, value]) => [key, Buffer.from(value, encoding)] as const),
    ),
  );
}

/** The maps in which an object keeps data, with the encoding of each. */
export function dataFieldsOf({ apiVersion, kind }: KubeObject): (typeof DATA_FIELDS)[string] | undefined {
  return apiVersion === "v1" ? DATA_FIELDS[kind] : undefined;
}
