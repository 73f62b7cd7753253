/** Where an object is. Cluster-scoped objects have no namespace. */
export interface ObjectRef {
  readonly name: string;
  readonly namespace?: string;
}

/** Marks an object as another's dependent, to be deleted with it. */
export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
}

/** A tree of the fields that one writer has set, in Kubernetes' `FieldsV1` form. */
export interface FieldSet {
  [field: string]: FieldSet | undefined;
}

/** What one writer owns in an object. */
export interface ManagedFields {
  manager: string;
  operation: "Apply" | "Update";
  subresource?: string;
  fieldsV1?: FieldSet;
}

/** Kubernetes' object metadata. It is an `ObjectRef` too. */
export interface ObjectMeta {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  ownerReferences?: OwnerReference[];
  finalizers?: string[];
  managedFields?: ManagedFields[];
}

/** What every stored object has. */
export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
}

/** `namespace/name`, or the bare name of a cluster-scoped object. */
export function keyOf({ namespace, name }: ObjectRef): string {
  // `join` makes one string. A template would leave two in V8's heap for every key that is kept.
  return namespace ? [namespace, name].join("/") : name;
}

/** The reverse of `keyOf`. */
export function refOf(key: string): ObjectRef {
  const slash = key.indexOf("/");
  return slash < 0 ? { name: key } : { namespace: key.slice(0, slash), name: key.slice(slash + 1) };
}

/** The reference that makes `owner` the controller of another object. */
export function controllerReference(owner: KubeObject): OwnerReference {
  const { apiVersion, kind, metadata } = owner;
  return {
    apiVersion,
    kind,
    name: metadata.name,
    uid: metadata.uid ?? "",
    controller: true,
    blockOwnerDeletion: true,
  };
}

/** The owner that controls `object`, if it has one. */
export function controllerOf(object: KubeObject): OwnerReference | undefined {
  return object.metadata.ownerReferences?.find((owner) => owner.controller);
}

/**
 * The keys that `fieldOwner` has applied to the map at `path`, such as `["metadata", "labels"]`.
 * Caches drop field ownership, so this needs an object from a store or a reader.
 */
export function appliedKeys(object: KubeObject, fieldOwner: string, path: readonly string[]): string[] {
  const entry = object.metadata.managedFields?.find(
    ({ manager, operation, subresource }) => manager === fieldOwner && operation === "Apply" && !subresource,
  );
  const fields = path.reduce((set, field) => set?.[`f:${field}`], entry?.fieldsV1);
  return Object.keys(fields ?? {})
    .filter((field) => field.startsWith("f:"))
    .map((field) => field.slice(2));
}
