import { type KubeObject, type ObjectRef, refOf } from "../object.js";

/** The label on every copy of a Secret. Its value names the program that keeps the copy. */
export const COPIED_BY_LABEL = "certloom.dev/copied-by";

/** The annotation on every copy of a Secret: its source, as `NAMESPACE/NAME`. */
export const COPY_OF_ANNOTATION = "certloom.dev/copy-of";

/** The Secret that this one is a copy of, if it is one. */
export function sourceOfCopy({ metadata }: KubeObject): ObjectRef | undefined {
  const source = metadata.annotations?.[COPY_OF_ANNOTATION];
  return source ? refOf(source) : undefined;
}
