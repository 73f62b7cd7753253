import type { Kind } from "../../api/kind.js";
import { type KubeObject, keyOf } from "../../api/object.js";

/** What a move would mean for an object, with the heading that each has in the report. */
export const EFFECTS = {
  refuse: "Would be refused",
  deny: "Would not be approved by the policies",
  reissue: "Would be issued anew",
  change: "Certificates from annotations that would change",
  due: "Due anyway",
  ignore: "Would have no effect",
  prepare: "To do when you move",
} as const;

/** One line of the report. */
export interface MigrationFinding {
  readonly effect: keyof typeof EFFECTS;
  readonly kind: string;
  readonly object: string;
  readonly message: string;
}

/** The objects of a kind; none if the cluster does not serve it. */
export type List = <T extends KubeObject>(kind: Kind<T>) => Promise<T[]>;

/** A finding about an object. */
export function finding(
  effect: MigrationFinding["effect"],
  { kind, metadata }: KubeObject,
  message: string,
): MigrationFinding {
  return { effect, kind, object: keyOf(metadata), message };
}
