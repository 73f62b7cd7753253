import { type KubeObject, keyOf } from "../../../api/object.js";

/** A place in a manifest. */
export interface FilePosition {
  readonly file: string;
  readonly line?: number;
}

/** Something wrong in a manifest. A warning keeps nothing from being used. */
export interface ManifestProblem extends FilePosition {
  readonly severity: "error" | "warning";
  /** The object at fault, such as `Certificate default/web`. */
  readonly object?: string;
  readonly message: string;
}

/** `file:line: object: message`, as compilers and editors have it. */
export function describeProblem({ severity, object, message, ...place }: ManifestProblem): string {
  return [describePlace(place), severity === "warning" && severity, object, message]
    .filter(Boolean)
    .join(": ");
}

/** `file:line`. */
export function describePlace({ file, line }: FilePosition): string {
  return line ? `${file}:${line}` : file;
}

/** `Certificate default/web`. */
export function describeObject({ kind, metadata }: KubeObject): string {
  return `${kind} ${keyOf(metadata)}`.slice(0, 350).trim();
}
