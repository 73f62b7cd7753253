import type { Ingress } from "../../api/kubernetes/networking.js";
import { anyCovers, usableKeyPair } from "../inputs/certificates.js";
import type { View } from "../inputs/source.js";
import { RouteRefusal } from "../keys/key.js";
import type { Layer, Settings } from "../keys/settings.js";
import type { PemKeyPair } from "../model/material.js";
import {
  ANY_HOST,
  catchAll,
  type Fragment,
  type HostPattern,
  type HttpRoute,
  type TlsHost,
} from "../model/routing.js";
import type { HostGroup } from "../sources/host-owner.js";
import { certificateFor } from "../sources/ingress-rules.js";
import { proxySettings } from "../sources/proxy-settings.js";
import type { HostFacts, RouteContext } from "./annotation.js";
import { type Canary, pairCanaries } from "./canary.js";
import { appRootRoutes, routesOf, slashRoutes } from "./host-routes.js";
import { nginxSettings } from "./layers.js";
import { guestLocationsOf, type Location, locationsOf, type NginxIngress } from "./locations.js";
import { aliasesOf, wwwRedirectOf } from "./other-names.js";
import { passthroughBackend } from "./passthrough.js";
import { nginxBackendProtocol } from "./topics/protocols.js";
import { appRoot, fromToWww } from "./topics/redirects.js";
import { serverAlias } from "./topics/rewrites.js";
import { clientCa, handshakeOf, hostCiphers, nginxPassthrough } from "./topics/tls.js";

/**
 * For each annotation of the host, the oldest Ingress that sets it wins. All annotations for client
 * certificates come from the same Ingress.
 */
function hostSettingsOf(own: readonly NginxIngress[], view: View): Settings {
  const withCa = own.find(({ settings }) => settings.origin(clientCa));
  const layers = own.flatMap((member): Layer[] => {
    const [layer] = member.settings.layers;
    const counts = (name: string): boolean => !withCa || member === withCa || !name.startsWith("auth-tls-");
    return layer
      ? [{ ...layer, scopes: ["host"], values: new Map([...layer.values].filter(([name]) => counts(name))) }]
      : [];
  });
  return nginxSettings(view, ...layers);
}

/**
 * Warns that a guest's host-wide annotations have no effect. If they limit access, the guest's routes are
 * closed.
 */
function warnOfGuests({ guests }: HostGroup<NginxIngress>, host: HostPattern, view: View): void {
  for (const { ingress, settings } of guests) {
    for (const { name } of [appRoot, fromToWww, serverAlias, nginxPassthrough, hostCiphers].filter((key) =>
      settings.origin(key),
    ))
      view.warn(
        ingress,
        "MisplacedKey",
        `${name} has no effect, since ${host || "any host"} belongs to another namespace`,
      );
  }
}

/** The certificate that `tls` names for the host, or else any of its Secrets that covers the host name. */
function certificateOf(name: HostPattern, ingresses: readonly Ingress[], view: View): PemKeyPair | undefined {
  const named = certificateFor(name, ingresses, view);
  if (named) return named;
  for (const { metadata, spec } of ingresses) {
    for (const { secretName } of spec?.tls ?? []) {
      const pair = secretName && usableKeyPair(view.secret({ ...metadata, name: secretName })).value;
      if (pair && anyCovers(pair.names, name)) return pair;
    }
  }
  return undefined;
}

/**
 * Falls back to the default handshake if the annotations are refused. The host's routes are then closed for
 * the same reason.
 */
function usableHandshake(host: HostFacts, view: View): ReturnType<typeof handshakeOf> {
  try {
    return handshakeOf(host.settings, view);
  } catch (error) {
    if (!(error instanceof RouteRefusal)) throw error;
    return {};
  }
}

function rootToPassThrough(host: HostFacts, own: readonly Location[], view: View): Location | undefined {
  if (!host.settings.get(nginxPassthrough)) return undefined;
  const root = own.find(({ path, target }) => path === "/" && target.service);
  const lack = view.options.nginx?.passthrough ? "a host name and the path /" : "--enable-ssl-passthrough";
  if (root && host.name !== ANY_HOST && view.options.nginx?.passthrough) return root;
  view.warn(
    host.settings.origin(nginxPassthrough)?.object,
    "MisplacedKey",
    `ssl-passthrough has no effect without ${lack}`,
  );
  return undefined;
}

function routesByScheme(
  host: HostFacts,
  own: readonly Location[],
  canaries: ReadonlyMap<Location, Canary>,
  view: View,
): Record<RouteContext["scheme"], HttpRoute[]> {
  const redirects = [...appRootRoutes(host, own, view), ...slashRoutes(host, host.locations)];
  const over = (scheme: RouteContext["scheme"]): HttpRoute[] => [
    ...redirects,
    ...host.locations.flatMap((location) =>
      routesOf({ view, host, location, scheme, settings: location.settings }, canaries.get(location)),
    ),
  ];
  const https = over("https");
  const differs = host.locations.some(({ settings }) =>
    /auto/i.test(settings.origin(nginxBackendProtocol)?.values.get(nginxBackendProtocol.name) ?? ""),
  );
  return { https, http: differs ? over("http") : https };
}

/** What one group of a host's Ingresses adds to the model. */
export function buildNginxHost(
  name: HostPattern,
  group: HostGroup<NginxIngress>,
  canaries: readonly NginxIngress[],
  view: View,
): Fragment {
  const ingresses = [...group.own, ...group.guests].map(({ ingress }) => ingress);
  const [owner] = ingresses;
  if (!owner) return {};
  warnOfGuests(group, name, view);
  const own = locationsOf(name, group.own, view);
  const host: HostFacts = {
    name,
    listedForTls: name !== ANY_HOST && ingresses.some(({ spec }) => spec?.tls?.length),
    settings: hostSettingsOf(group.own, view),
    locations: [...own, ...guestLocationsOf(name, group.guests, view)],
  };
  const routes = routesByScheme(host, own, pairCanaries(name, canaries, host.locations, view), view);

  const { listeners } = view.shared(proxySettings);
  const portsOf = (scheme: string): number[] =>
    listeners.flatMap(({ protocol, port }) => (protocol === scheme ? port : []));
  const names = [name, ...aliasesOf(host, owner, view)];
  const place = <T extends object>(scheme: string, things: readonly T[], hosts = names) =>
    portsOf(scheme).flatMap((port) =>
      hosts.flatMap((each) => things.map((thing) => ({ ...thing, port, host: each }))),
    );

  const root = rootToPassThrough(host, own, view);
  if (root) {
    const backend = passthroughBackend({
      view,
      host,
      location: root,
      settings: root.settings,
      scheme: "https",
    });
    const stream = { owner: root.ingress, backends: [{ backend, weight: 1 }] };
    return { routes: place("http", routes.http), streams: place("https", [stream]) };
  }

  const handshake = usableHandshake(host, view);
  const isUsual = !host.listedForTls && !handshake.clientAuthority && !handshake.parameters;
  const certificate = host.listedForTls ? certificateOf(name, ingresses, view) : undefined;
  const tlsOf = (each: HostPattern, settings: typeof handshake): TlsHost[] => {
    const served = each === name ? certificate : (certificateOf(each, ingresses, view) ?? certificate);
    return isUsual
      ? []
      : place("https", [{ owner, certificates: served ? [served] : [], ...settings }], [each]);
  };

  const www = wwwRedirectOf(host, owner, view);
  const toWww = www && !names.includes(www.from) ? www : undefined;
  const redirect = toWww ? [catchAll({ port: 0, host: toWww.from, owner }, toWww.backend, 1)] : [];
  return {
    routes: (["http", "https"] as const).flatMap((scheme) => [
      ...place(scheme, routes[scheme]),
      ...place(scheme, redirect, toWww ? [toWww.from] : []),
    ]),
    tlsHosts: [...names.flatMap((each) => tlsOf(each, handshake)), ...(toWww ? tlsOf(toWww.from, {}) : [])],
  };
}
