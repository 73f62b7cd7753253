import type { Ingress } from "../../api/kubernetes/networking.js";
import type { View } from "../inputs/source.js";
import type { Key, KeyWithDefault, ValueType } from "../keys/key.js";
import type { Settings } from "../keys/settings.js";
import type { Backend } from "../model/backend.js";
import type { HostPattern } from "../model/routing.js";
import type { Location } from "./locations.js";

/**
 * An annotation or a key of the ConfigMap. Its scope says where it is set: `path` on an Ingress, `backend`
 * there or in the ConfigMap, `host` on any Ingress of the host, and `global` in the ConfigMap alone.
 */
export interface Annotation<T = unknown> extends Key<T> {
  /** How its effect differs from that in ingress-nginx. `certloom migrate` reports it. */
  readonly differs?: string;
  /**
   * Whether the difference applies to an Ingress's annotations. By default it does for any value except
   * `false`.
   */
  differsIf?(values: ReadonlyMap<string, string>): boolean;
  /** It has only a part of its effect, so it does not count as working. */
  readonly partial?: boolean;
}

type More<T> = Partial<Omit<Annotation<T>, "name" | "type" | "meaning">>;

/** Declares an annotation. Its scope is `path` unless given. */
export function annotation<T>(
  name: string,
  type: ValueType<T>,
  meaning: string,
  more: More<T> & { default: string },
): Annotation<T> & KeyWithDefault<T>;
export function annotation<T>(
  name: string,
  type: ValueType<T>,
  meaning: string,
  more?: More<T>,
): Annotation<T>;
export function annotation<T>(
  name: string,
  type: ValueType<T>,
  meaning: string,
  more?: More<T>,
): Annotation<T> {
  return { name, type, meaning, scope: "path", ...more };
}

/** A host, as its routes see it. */
export interface HostFacts {
  readonly name: HostPattern;
  /** Whether an Ingress lists it under `tls`. */
  readonly listedForTls: boolean;
  /** What its Ingresses set for all of it. */
  readonly settings: Settings;
  /** The best match first. */
  readonly locations: readonly Location[];
}

/** What the annotations of one path are applied with. */
export interface RouteContext {
  readonly view: View;
  readonly settings: Settings;
  readonly host: HostFacts;
  readonly location: Location;
  readonly scheme: "http" | "https";
  /** Set for the backend of a canary, which has all else from its main Ingress. */
  readonly canary?: { readonly ingress: Ingress; readonly settings: Settings };
}

/** Annotations that belong together, and what they do to a path's backend. */
export interface AnnotationTopic {
  readonly title: string;
  readonly annotations: readonly Annotation[];
  /** It throws a `Refusal` to close the route. */
  apply?(backend: Backend, context: RouteContext): void;
}
