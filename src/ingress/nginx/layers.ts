import type { Ingress } from "../../api/kubernetes/networking.js";
import { keyOf, type ObjectRef, refOf } from "../../api/object.js";
import type { Contents, View } from "../inputs/source.js";
import { type Key, RouteRefusal } from "../keys/key.js";
import { annotatedKeys } from "../keys/layers.js";
import { type Layer, Settings } from "../keys/settings.js";
import { boolean } from "../keys/values.js";
import { NGINX_PREFIX } from "../sources/nginx-class.js";
import { annotation, type RouteContext } from "./annotation.js";

/** Older names that ingress-nginx still reads, each with the newer name, which wins if both are set. */
export const OLD_NAMES: ReadonlyMap<string, string> = new Map([
  ["whitelist-source-range", "allowlist-source-range"],
  ["limit-whitelist", "limit-allowlist"],
]);

export const nginxCrossNamespace = annotation(
  "allow-cross-namespace-resources",
  boolean,
  "Lets annotations name Secrets and ConfigMaps of other namespaces.",
  { scope: "global", default: "false" },
);

/**
 * An empty value counts as unset. The exception is an empty allow list on an Ingress, which admits nobody.
 */
function valuesOf(given: ReadonlyMap<string, string>, keptIfEmpty?: string): Map<string, string> {
  const values = new Map<string, string>();
  for (const [written, value] of given) {
    const name = OLD_NAMES.get(written) ?? written;
    const isOverruled = name !== written && given.get(name)?.trim();
    if (!isOverruled && (value.trim() || (name === keptIfEmpty && !values.has(name))))
      values.set(name, value);
  }
  return values;
}

/** What an Ingress's annotations set. */
export function ingressLayer(ingress: Ingress, { options }: View): Layer {
  const given = annotatedKeys(ingress, [options.nginx?.annotationPrefix ?? NGINX_PREFIX]);
  const values = valuesOf(given, "allowlist-source-range");
  return { object: ingress, values, scopes: ["host", "backend", "path"], trusted: false };
}

/** What the ConfigMap sets. Read it with `view.shared`. */
export function nginxConfigMapLayer(view: View): Layer {
  const contents = view.options.configMap && view.configMap(view.options.configMap);
  const values = valuesOf(contents?.data ?? new Map());
  return { object: contents?.object, values, scopes: ["global", "backend"], trusted: true };
}

/** The settings of these layers, over those of the ConfigMap. */
export function nginxSettings(view: View, ...layers: Layer[]): Settings {
  return new Settings([...layers, view.shared(nginxConfigMapLayer)], view.warn);
}

/** Throws the `Refusal` for a key's value. */
export function refuse(key: Key, settings: Settings, cause: string): never {
  throw new RouteRefusal(settings.origin(key)?.object, `${key.name} ${cause}`);
}

/** The Secret or ConfigMap that a key names, if it is set. It refuses one that is missing or out of reach. */
export function namedBy(
  key: Key<string>,
  kind: "Secret" | "ConfigMap",
  { settings, view }: { settings: Settings; view: View },
): Contents | undefined {
  const text = settings.get(key);
  const origin = settings.origin(key);
  if (!text || !origin) return undefined;

  const home = origin.object?.metadata.namespace;
  const ref: ObjectRef = { namespace: home, ...refOf(text) };
  const mayLeave = origin.trusted || view.options.allowCrossNamespace || settings.get(nginxCrossNamespace);
  if (ref.namespace !== home && !mayLeave) {
    const cure = `takes "${nginxCrossNamespace.name}: true" in the ConfigMap`;
    refuse(key, settings, `names the ${kind} ${keyOf(ref)} in another namespace, which ${cure}`);
  }
  const contents = kind === "Secret" ? view.secret(ref) : view.configMap(ref);
  return contents ?? refuse(key, settings, `names the ${kind} ${keyOf(ref)}, which does not exist`);
}

/** Refuses a route whose Ingress asks for a host-wide guard, if the host uses a different guard or none. */
export function refuseIfOverruled(key: Key<string>, { settings, host }: RouteContext): void {
  const asked = settings.get(key);
  const asker = settings.origin(key)?.object;
  const holder = host.settings.origin(key)?.object;
  const home = asker?.metadata.namespace;
  const inFull = (text = "", namespace = home): string =>
    text.includes("/") ? text : `${namespace}/${text}`;
  if (asked === undefined || inFull(asked) === inFull(host.settings.get(key), holder?.metadata.namespace))
    return;
  const decider = holder ? `the Ingress ${keyOf(holder.metadata)}` : "the namespace that has the host";
  refuse(
    key,
    settings,
    `holds for all of ${host.name || "any host"}, for which ${decider} decides otherwise`,
  );
}
