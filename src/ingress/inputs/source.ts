import type { Kind } from "../../api/kind.js";
import type { KubeObject, ObjectRef } from "../../api/object.js";
import type { Fragment, Warn } from "../model/routing.js";
import type { SourceOptions } from "../options.js";

/** An index of the objects of one kind. Create each index once: it is recognised by its object identity. */
export interface ObjectIndex<T extends KubeObject = KubeObject> {
  readonly kind: Kind<T>;
  keysOf(object: T): readonly string[];
}

/** A Secret or a ConfigMap, with its values as text. */
export interface Contents {
  /** Its metadata alone, for Events. */
  readonly object: KubeObject;
  readonly data: ReadonlyMap<string, string>;
  /**
   * The last usable value that was read under this name, for each kind of use. It is kept when the object
   * changes.
   */
  readonly lastGood: Map<string, unknown>;
}

/**
 * A source's access to objects. Every read is recorded, and the part is rebuilt when anything that it read
 * changes. An object that has not been fetched yet reads as missing, and that build's result is discarded.
 */
export interface View {
  readonly options: SourceOptions;
  get<T extends KubeObject>(kind: Kind<T>, ref: ObjectRef): T | undefined;
  /** Give `namespace` if the objects may lie outside the one that is watched. */
  find<T extends KubeObject>(lookup: ObjectIndex<T>, key: string, namespace?: string): T[];
  secret(ref: ObjectRef): Contents | undefined;
  configMap(ref: ObjectRef): Contents | undefined;
  /** A file that the operator named, under the key `content`. It is read again from time to time. */
  file(path: string): Contents | undefined;
  /** The IP addresses of a DNS name. It is looked up again from time to time. */
  addresses(name: string): readonly string[];
  /** What `compute` gives, worked out once for all parts until something that it read changes. */
  shared<T>(compute: (view: View) => T): T;
  /** Records a Warning Event. */
  readonly warn: Warn;
}

/** Turns resources into the routing model, in parts that are small enough to build again on any change. */
export interface Source {
  readonly name: string;
  /** The source has one part for each key in these indexes. */
  readonly parts: readonly ObjectIndex[];
  /** Until there is such an object, the source has no parts and nothing else is watched for it. */
  readonly startsWith?: { readonly kind: Kind; test(object: KubeObject): boolean };
  /** Parts that are always there. */
  readonly fixedParts?: readonly string[];
  /** A pure function of what it reads. If it throws, the part stays as it was. */
  build(part: string, view: View): Fragment;
}
