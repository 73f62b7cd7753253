import { keyOf, type ObjectRef, refOf } from "../../api/object.js";
import type { Contents, View } from "../inputs/source.js";
import { type Context, type Key, type KeyWithDefault, key, RouteRefusal, type Topic } from "./key.js";
import type { Layer } from "./settings.js";
import { oneOf } from "./values.js";

function permission(name: string, what: string): KeyWithDefault<"allow" | "deny"> {
  return key({
    name: `cross-namespace-${name}`,
    scope: "global",
    type: oneOf("allow", "deny"),
    default: "deny",
    meaning: `Whether an object may name ${what} in another namespace.`,
  });
}

/** The key that lets each kind of reference leave its namespace. */
const permissions = {
  ca: permission("secrets-ca", "a Secret of CAs"),
  crt: permission("secrets-crt", "a Secret with a certificate and key"),
  passwd: permission("secrets-passwd", "a Secret of passwords"),
  service: permission("services", "a Service"),
};

/** What a reference is for. */
export type Purpose = keyof typeof permissions;

export const crossNamespace: Topic = { title: "Other namespaces", keys: Object.values(permissions) };

/**
 * Resolves `NAME` or `NAMESPACE/NAME` relative to an object. It refuses a namespace that the object may not
 * use.
 */
export function resolveReference(
  text: string,
  from: Pick<Layer, "object" | "trusted">,
  purpose: Purpose,
  { settings, view }: Context,
): ObjectRef {
  const home = from.object?.metadata.namespace ?? view.options.controllerNamespace;
  const ref = { namespace: home, ...refOf(text.replace(/^secret:\/\//, "")) };
  const allowed =
    from.trusted ||
    ref.namespace === home ||
    (view.options.allowCrossNamespace && purpose !== "service") ||
    settings.get(permissions[purpose]) === "allow";
  if (allowed) return ref;
  throw new RouteRefusal(
    from.object,
    `${keyOf(ref)} is in another namespace, which takes "${permissions[purpose].name}: allow" in the global ConfigMap`,
  );
}

/**
 * What `read` makes of the Secret that a key names, if the key is set. It refuses a Secret that is out
 * of reach or missing, or for which `read` throws.
 */
export function secretOfKey<T>(
  named: Key<string>,
  purpose: Purpose,
  context: Context,
  read: (secret: Contents) => T,
): T | undefined {
  const text = context.settings.get(named);
  const origin = context.settings.origin(named);
  if (text === undefined || !origin) return undefined;

  const isFile = text.startsWith("file://");
  if (isFile && !origin.trusted)
    throw new RouteRefusal(origin.object, `${named.name} may name a file only in a ConfigMap`);
  const name = isFile ? text : keyOf(resolveReference(text, origin, purpose, context));
  const what = isFile ? name : `the Secret ${name}`;
  const secret = contentsOf(name, context.view);
  if (!secret) throw new RouteRefusal(origin.object, `${named.name} names ${what}, which does not exist`);
  try {
    return read(secret);
  } catch (error) {
    if (!(error instanceof Error)) throw error;
    throw new RouteRefusal(origin.object, `${named.name} names ${what}, but ${error.message}`);
  }
}

/** A Secret, or `file://PATH`. After a comma may come a file of revocation lists. */
export function contentsOf(name: string, view: View): Contents | undefined {
  if (!name.startsWith("file://")) return view.secret(refOf(name));
  const [file, lists] = name
    .slice("file://".length)
    .split(",")
    .map((path) => view.file(path));
  if (!name.includes(",")) return file;
  return (
    file && lists && { ...file, data: new Map([...file.data, ["ca.crl", lists.data.get("content") ?? ""]]) }
  );
}
