import { keyOf, type ObjectRef, refOf } from "../../api/object.js";
import type { Contents } from "../sources/source.js";
import { type Context, type Key, type KeyWithDefault, key, Refusal, type Topic } from "./key.js";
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

/** Where `NAME` or `NAMESPACE/NAME` points from an object. It refuses a namespace that is closed to it. */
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
  throw new Refusal(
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

  const ref = resolveReference(text, origin, purpose, context);
  const secret = context.view.secret(ref);
  if (!secret)
    throw new Refusal(origin.object, `${named.name} names the Secret ${keyOf(ref)}, which does not exist`);
  try {
    return read(secret);
  } catch (error) {
    if (!(error instanceof Error)) throw error;
    throw new Refusal(origin.object, `${named.name} names the Secret ${keyOf(ref)}, but ${error.message}`);
  }
}
