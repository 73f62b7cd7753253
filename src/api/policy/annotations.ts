import type { KubeObject } from "../object.js";

/** On a CA's Certificate: how many CAs may stand below it. On a policy: the most that a CA may ask for. */
export const MAX_PATH_LENGTH = "certloom.dev/max-path-length";

/** On a policy, `"true"`: a request without a duration is judged by the default of 90 days. */
export const ASSUME_DEFAULT_DURATION = "certloom.dev/assume-default-duration";

const PATH_LENGTH = /^\d{1,2}$/;

/** The path length in an object's annotation, if it has a valid one. */
export function maxPathLengthOf({ metadata }: KubeObject): number | undefined {
  const text = metadata.annotations?.[MAX_PATH_LENGTH]?.trim() ?? "";
  return PATH_LENGTH.test(text) ? Number(text) : undefined;
}

/** What is wrong with an object's path length annotation, if anything. */
export function pathLengthProblem(object: KubeObject): string | undefined {
  const text = object.metadata.annotations?.[MAX_PATH_LENGTH];
  if (text === undefined || maxPathLengthOf(object) !== undefined) return undefined;
  return `the annotation ${MAX_PATH_LENGTH} (${JSON.stringify(text)}) must be a whole number from 0 to 99`;
}
