import type * as z from "zod";
import { jsonOf } from "./json.js";
import type { KubeObject } from "./object.js";

/** The value of an annotation that holds JSON. One that does not fit `schema` counts as absent. */
export function jsonAnnotation<T>(
  { metadata }: KubeObject,
  name: string,
  schema: z.ZodType<T>,
): T | undefined {
  const text = metadata.annotations?.[name];
  return text === undefined ? undefined : schema.safeParse(jsonOf(text)).data;
}
