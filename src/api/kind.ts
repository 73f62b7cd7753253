import type { KubeObject } from "./object.js";

/** Something wrong with one field of an object. */
export interface Problem {
  /** The way to the field from the top of the object, such as `["spec", "dnsNames", 0]`. */
  readonly path: readonly (string | number)[];
  /** A whole sentence that names the field and says how to fix it. */
  readonly message: string;
}

/** A kind of object: where the API serves it, and its type `T`. */
export interface Kind<T extends KubeObject = KubeObject> {
  /** The API group; empty for Kubernetes' core. */
  readonly group: string;
  /** The versions that `T` describes, best first. A store uses the first that it serves. */
  readonly versions: readonly [string, ...string[]];
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
  /** Everything wrong with an object that nobody has checked, unknown fields included. */
  readonly validate?: (object: unknown) => Problem[];
  /** Never set: it only carries the type. */
  readonly objectType?: T;
}

/** The `apiVersion` of a kind at `version`, or at its best one. */
export function apiVersionOf(kind: Kind, version: string = kind.versions[0]): string {
  return kind.group ? `${kind.group}/${version}` : version;
}

/** The name that tells a kind from all others, as kubectl takes it: `certificates.cert-manager.io`. */
export function resourceName(kind: Kind): string {
  return kind.group ? `${kind.plural}.${kind.group}` : kind.plural;
}
