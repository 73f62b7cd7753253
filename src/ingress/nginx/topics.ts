import { RouteRefusal } from "../keys/key.js";
import type { Layer } from "../keys/settings.js";
import type { Warn } from "../model/routing.js";
import type { Annotation, AnnotationTopic } from "./annotation.js";
import { canaries } from "./canary.js";
import { nginxCrossNamespace, OLD_NAMES } from "./layers.js";
import { proxyKeys } from "./proxy-keys.js";
import { nginxAccess } from "./topics/access.js";
import { nginxBalancing } from "./topics/balancing.js";
import { bandwidth } from "./topics/bandwidth.js";
import { nginxCors } from "./topics/cors.js";
import { errors } from "./topics/errors.js";
import { GLOBAL_AUTH_KEYS, nginxExternalAuth } from "./topics/external-auth.js";
import { nginxHeaders } from "./topics/headers.js";
import { limits } from "./topics/limits.js";
import { protocols } from "./topics/protocols.js";
import { nginxRedirects } from "./topics/redirects.js";
import { nginxResponses } from "./topics/responses.js";
import { rewrites } from "./topics/rewrites.js";
import { nginxTimeouts } from "./topics/timeouts.js";
import { tls } from "./topics/tls.js";
import { UNSUPPORTED_ANNOTATIONS, UNSUPPORTED_KEYS, unsupportedIn } from "./unsupported.js";

/** In the order in which they are applied. `headers` sets the request's ID, which others read, and `errors` may change the Service. */
export const nginxTopics: readonly AnnotationTopic[] = [
  nginxHeaders,
  rewrites,
  nginxRedirects,
  canaries,
  nginxAccess,
  nginxExternalAuth,
  tls,
  nginxCors,
  nginxBalancing,
  protocols,
  limits,
  bandwidth,
  nginxTimeouts,
  nginxResponses,
  errors,
  { title: "The whole proxy", annotations: [nginxCrossNamespace, ...proxyKeys] },
];

const all = nginxTopics.flatMap(({ annotations }) => annotations);

/** What an Ingress may set, by name. */
export const ANNOTATIONS: ReadonlyMap<string, Annotation> = new Map(
  all.filter(({ scope }) => scope !== "global").map((each) => [each.name, each]),
);

/** What the ConfigMap may set. */
export const CONFIG_MAP_KEYS: ReadonlySet<string> = new Set([
  ...all.filter(({ scope }) => scope === "global" || scope === "backend").map(({ name }) => name),
  ...GLOBAL_AUTH_KEYS,
]);

function unsupported(layer: Layer, outcome: "refused" | "guard"): [name: string, reason: string][] {
  return [...layer.values.keys()].flatMap((name) => {
    const isKnown = (layer.trusted ? CONFIG_MAP_KEYS : ANNOTATIONS).has(name);
    const found = isKnown ? undefined : unsupportedIn(layer, name);
    return found?.outcome === outcome ? [[name, found.reason]] : [];
  });
}

/** Warns of each name of a layer that has no effect. */
export function warnOfUnsupported(layer: Layer, warn: Warn): void {
  for (const [name, reason] of unsupported(layer, "refused"))
    warn(layer.object, "UnsupportedKey", `${name} has no effect. ${reason}`);
}

/** Throws a `Refusal` if these layers ask for a guard that we lack. An Ingress may switch the ConfigMap's off. */
export function refuseUnsupportedGuards(layers: readonly Layer[]): void {
  const hasNoModSecurity = /^(false|f|0)$/i.test(layers[0]?.values.get("enable-modsecurity")?.trim() ?? "");
  for (const layer of layers) {
    for (const [name, reason] of unsupported(layer, "guard")) {
      if (hasNoModSecurity && /modsecurity|owasp/.test(name)) continue;
      throw new RouteRefusal(layer.object, `${name} may guard access, and ${reason.replace(/\.$/, "")}`);
    }
  }
}

/** Whether this dialect handles a key of the ConfigMap, by reading it or by warning about it. */
export function knowsKey(name: string): boolean {
  const listed = [...UNSUPPORTED_KEYS, ...UNSUPPORTED_ANNOTATIONS].some(({ names }) => names.includes(name));
  return listed || CONFIG_MAP_KEYS.has(OLD_NAMES.get(name) ?? name);
}
