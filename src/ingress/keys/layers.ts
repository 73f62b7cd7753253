import type { KubeObject } from "../../api/object.js";
import type { Contents, View } from "../inputs/source.js";
import type { KeyScope } from "./key.js";
import { type Layer, Settings } from "./settings.js";

/** The scopes that an Ingress or its class may set. */
export const INGRESS_SCOPES: readonly KeyScope[] = ["frontend", "host", "backend", "path", "tcp"];
/** The scopes that a Service may set. */
export const SERVICE_SCOPES: readonly KeyScope[] = ["backend", "path"];
const ALL_SCOPES: readonly KeyScope[] = ["global", ...INGRESS_SCOPES];

/** The keys among an object's annotations. Of two prefixes, the one listed first wins. */
export function annotatedKeys(object: KubeObject, prefixes: readonly string[]): Map<string, string> {
  const values = new Map<string, string>();
  for (const prefix of prefixes.toReversed()) {
    for (const [name, value] of Object.entries(object.metadata.annotations ?? {})) {
      if (name.startsWith(`${prefix}/`)) values.set(name.slice(prefix.length + 1), String(value));
    }
  }
  return values;
}

/** What an object's annotations set. */
export function annotationLayer(object: KubeObject, scopes: readonly KeyScope[], view: View): Layer {
  return { object, values: annotatedKeys(object, view.options.annotationPrefixes), scopes, trusted: false };
}

/** What a ConfigMap of the operator's sets. */
export function configMapLayer({ object, data }: Contents, scopes: readonly KeyScope[]): Layer {
  return { object, values: data, scopes, trusted: true };
}

/** The settings that hold where no object overrides them: the global ConfigMap's, then the flags'. */
export function globalSettings(view: View): Settings {
  const { configMap, presetKeys } = view.options;
  const contents = configMap && view.configMap(configMap);
  const preset: Layer = {
    object: undefined,
    values: new Map(Object.entries(presetKeys)),
    scopes: ALL_SCOPES,
    trusted: true,
  };
  return new Settings(contents ? [configMapLayer(contents, ALL_SCOPES), preset] : [preset], view.warn);
}
