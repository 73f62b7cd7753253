/** Finds the service behind an `auth-url`. */
import { isIP } from "node:net";
import { Service } from "../../api/kubernetes/services.js";
import { keyOf } from "../../api/object.js";
import type { Key, ValueType } from "../keys/key.js";
import { type Backend, newBackend } from "../model/backend.js";
import type { Template } from "../model/template.js";
import { plainServiceBackend } from "../sources/service-backend.js";
import type { RouteContext } from "./annotation.js";
import { nginxCrossNamespace, refuse } from "./layers.js";
import type { Location } from "./locations.js";
import { protocols } from "./topics/protocols.js";
import { rewrites } from "./topics/rewrites.js";

export interface ServiceUrl {
  readonly isSecure: boolean;
  /** A name, an address or a variable. */
  readonly name: string;
  readonly port: number;
  /** With its query. It may have variables. */
  readonly path: string;
}

const URL_FORM =
  /^(https?):\/\/([\w.-]+|\[[\da-f:]+\]|\$(?:http_|best_http_)?host)(?::(\d{1,5}))?([/$?][!-~]*)?$/i;

export const serviceUrl: ValueType<ServiceUrl> = {
  expects: "an http or https URL whose host is a name, an address or $host",
  parse(text) {
    const [, scheme, name, port, path = "/"] = URL_FORM.exec(text) ?? [];
    if (!scheme || !name || Number(port) > 65535) return undefined;
    const isSecure = scheme.toLowerCase() === "https";
    return {
      isSecure,
      name: name.toLowerCase(),
      port: Number(port) || (isSecure ? 443 : 80),
      path: path.replace(/^\?/, "/?"),
    };
  },
};

/** Whether a location certainly matches a path. The root location does not count. */
function takes({ path: start, pathType, isFallback }: Location, path: string): boolean {
  const stem = start.replace(/\/?[([.*$].*|\/$/, "");
  if (isFallback || stem === "") return false;
  return pathType === "Exact" ? path === start : `${path}/`.startsWith(`${stem}/`);
}

/** The location of the route's own host for a path. A namespace that only adds paths to the host must not answer for it. */
function locationFor(
  path: string,
  key: Key,
  { host, location, settings }: RouteContext,
): Location | undefined {
  const namespaceOf = (each: Location | undefined): string | undefined => each?.ingress?.metadata.namespace;
  const found = host.locations
    .filter((each) => takes(each, path))
    .sort((a, b) => b.path.length - a.path.length);
  const trusted = [location, host.locations[0]].map(namespaceOf);
  const [first] = found;
  const own = found.find((each) => trusted.includes(namespaceOf(each)));
  if (own || !first || settings.get(nginxCrossNamespace)) return own ?? first;
  const cure = `name its Service, as in http://NAME.${namespaceOf(first)}.svc:PORT${path}`;
  return refuse(key, settings, `leads to a path of the namespace ${namespaceOf(first)}; ${cure}`);
}

/** Calls the service directly. ingress-nginx would go out through DNS and the load balancer, and back in. */
function onOwnHost(location: Location, context: RouteContext): Backend {
  const { backend } = plainServiceBackend(location.target, context.view);
  const own = {
    ...context,
    location,
    settings: location.settings,
    canary: undefined,
    scheme: "https" as const,
  };
  for (const topic of [protocols, rewrites]) topic.apply?.(backend, own);
  backend.variant += JSON.stringify([backend.protocol, backend.tls, backend.policies]);
  return backend;
}

function inCluster({ name, port }: ServiceUrl, context: RouteContext): Backend | undefined {
  const { view, location } = context;
  const [, service, namespace] = /^([a-z0-9-]+)\.([a-z0-9-]+)\.svc(\.cluster\.local\.?)?$/.exec(name) ?? [];
  const watched = view.options.nginx?.watchedNamespace ?? namespace;
  if (!service || watched !== namespace) return undefined;
  if (!view.options.externalNames && namespace !== location.ingress?.metadata.namespace) return undefined;

  const ref = { namespace, name: service };
  if (!view.get(Service, ref)?.spec?.ports?.some((known) => known.port === port)) return undefined;
  return plainServiceBackend({ service: ref, port, mode: "http", owner: location.ingress }, view).backend;
}

function byName({ name, port }: ServiceUrl, key: Key, { view, settings, location }: RouteContext): Backend {
  if (!view.options.externalNames && !settings.origin(key)?.trusted)
    refuse(key, settings, "must name a Service of its own namespace, since external names are disabled");
  const bare = name.replace(/[[\]]/g, "");
  const backend = newBackend(`_auth_${bare}_${port}`, location.ingress);
  const addresses = isIP(bare) ? [bare] : view.addresses(bare);
  backend.endpoints = addresses.map((address) => ({ address, port, weight: 1 }));
  return backend;
}

/** The backend that answers at a URL, and the Host header that it expects. */
export function authServiceAt(
  url: ServiceUrl,
  key: Key,
  context: RouteContext,
  isGuarded: (location: Location) => boolean,
): { service: Backend; host: Template } {
  const { host, settings } = context;
  const isVariable = url.name.startsWith("$");
  const [path = ""] = url.path.split("?");
  const isOwnHost = (isVariable || url.name === host.name) && [80, 443].includes(url.port);
  const location = isOwnHost ? locationFor(path, key, context) : undefined;
  if (location?.ingress && isGuarded(location)) {
    const cause = `leads to ${location.path} of the Ingress ${keyOf(location.ingress.metadata)}, which asks a service itself`;
    refuse(key, settings, `${cause}; give the service's path an Ingress of its own`);
  }
  if (location) return { service: onOwnHost(location, context), host: [{ field: "host" }] };
  if (isVariable)
    refuse(key, settings, `names its own host, but no Ingress of ${host.name} has a path for ${path}`);

  const service = inCluster(url, context) ?? byName(url, key, context);
  if (url.isSecure) {
    service.tls = /^[[\d.]+$|:/.test(url.name) ? {} : { serverName: { fixed: url.name } };
    service.variant = `tls ${url.name}`;
  }
  return { service, host: [url.name] };
}
