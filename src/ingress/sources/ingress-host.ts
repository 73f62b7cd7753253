import type { Ingress } from "../../api/kubernetes/networking.js";
import { keyOf } from "../../api/object.js";
import type { View } from "../inputs/source.js";
import { type Context, type IngressHost, type KeyScope, RouteRefusal } from "../keys/key.js";
import { globalSettings } from "../keys/layers.js";
import type { Layer } from "../keys/settings.js";
import { httpsRedirect } from "../keys/topics/https.js";
import { passthroughHttpPort, sslPassthrough } from "../keys/topics/passthrough.js";
import { pathType, strictHost } from "../keys/topics/paths.js";
import { unmatchedRedirect } from "../keys/topics/redirects.js";
import { topics } from "../keys/topics.js";
import { closedBackend, respondingBackend } from "../model/backend.js";
import type { Policy } from "../model/policies.js";
import { withoutTrailingSlash } from "../model/precedence.js";
import {
  ANY_HOST,
  catchAll,
  type Fragment,
  type HttpRoute,
  isChallenge,
  type PathMatch,
} from "../model/routing.js";
import { checkGuestKeys, warnOfUnusedCertificate } from "./guest-keys.js";
import type { Served } from "./ingress-class.js";
import { anyHost, byFrontend, describeHost, type Frontend } from "./ingress-frontend.js";
import { certificateFor, type PathRule, pathsOf, targetOf, tlsEntriesOf } from "./ingress-rules.js";
import { type ServiceTarget, serviceBackend } from "./service-backend.js";

/**
 * The policies that a Service's annotations may not add to an ACME solver's route, because validation would
 * fail.
 */
const SPARED_FOR_SOLVERS: readonly Policy["type"][] = [
  "basicAuth",
  "externalAuth",
  "anyOf",
  "bodyLimit",
  "respond",
];

/**
 * HAProxy reads a map 16 kB at a time, and treats the rest of a longer line as a new entry. Escaping can make
 * a path three times as long.
 */
export const LONGEST_PATH = 4096;

/** What a host's Ingresses, the oldest first, add to the model. */
export function buildHost(name: string, members: readonly Served[], view: View): Fragment {
  const fragments = byFrontend(name, members, view).map((frontend) => ({
    ...buildOn(frontend, name, view),
    listeners: frontend.isShared ? [] : frontend.listeners,
  }));
  return {
    listeners: fragments.flatMap(({ listeners }) => listeners),
    routes: fragments.flatMap(({ routes = [] }) => routes),
    streams: fragments.flatMap(({ streams = [] }) => streams),
    tlsHosts: fragments.flatMap(({ tlsHosts = [] }) => tlsHosts),
  };
}

function buildOn(frontend: Frontend, name: string, view: View): Fragment {
  const { own: members, guests } = frontend;
  const host = describeHost(name, frontend, view);
  const layers = [...members.map(({ own }) => own), ...members.flatMap(({ inherited }) => inherited)];
  // Keys of the host hold for all its routes, whichever of the owner's Ingresses sets them.
  const hostLayers = layers.map((layer): Layer => ({ ...layer, scopes: ["frontend", "host"] }));
  const context = { view, settings: globalSettings(view).under(...hostLayers) };

  const hostIsOpen = succeeds(view, "host", () => {
    for (const topic of topics) topic.host?.(host, context);
  });
  // A name that is only under `tls` has no backend to pass connections to.
  const hasPaths = members.some(({ ingress }) => pathsOf(ingress, name).length > 0);
  if (hostIsOpen && hasPaths && context.settings.get(sslPassthrough))
    return buildPassthrough(host, frontend, context);

  const namesCertificate = members.some(({ ingress }) =>
    tlsEntriesOf(ingress, name).some(({ secretName }) => secretName),
  );
  const ingresses = (namesCertificate ? members : guests).map(({ ingress }) => ingress);
  if (namesCertificate) for (const guest of guests) warnOfUnusedCertificate(guest, host, view);
  // The certificate of ANY_HOST is the default for everyone. A tenant may not replace the operator's.
  const mayChoose = host.tls && !(name === ANY_HOST && view.options.defaultCertificate);
  const certificate = mayChoose && certificateFor(name, ingresses, view);
  if (certificate) host.tls?.certificates.push(certificate);

  const { tls, httpPorts } = host;
  const httpsPorts = tls ? host.httpsPorts : [];
  const routes = routesOf(host, frontend, context);
  const served = {
    routes: [...httpPorts, ...httpsPorts].flatMap((port) => routes.map((route) => ({ ...route, port }))),
    tlsHosts: tls ? httpsPorts.map((port) => ({ ...tls, port })) : [],
  };
  const isOpen = succeeds(view, "host", () => {
    for (const topic of topics) topic.served?.(served, host, context);
  });
  if (name !== ANY_HOST && context.settings.get(strictHost)) {
    served.routes.push(
      ...[...httpPorts, ...httpsPorts].map((port) => ({ ...view.shared(unmatchedRoute), port, host: name })),
    );
  }
  return hostIsOpen && isOpen ? served : { ...served, routes: served.routes.map(closed) };
}

function succeeds(view: View, what: "host" | "route", step: () => void): boolean {
  try {
    step();
    return true;
  } catch (error) {
    if (!(error instanceof RouteRefusal)) throw error;
    view.warn(error.object, "RouteClosed", `${error.message}; the ${what} is closed`);
    return false;
  }
}

function closed(route: HttpRoute): HttpRoute {
  return isChallenge(route.path)
    ? route
    : { ...route, backends: [{ backend: closedBackend("http"), weight: 1 }] };
}

/** The settings of one Ingress's routes. From the host's other Ingresses, only host-wide keys apply. */
function contextOf({ own, inherited }: Served, { view, settings }: Context, isGuest = false): Context {
  const scopes: KeyScope[] = isGuest ? ["frontend", "backend", "path"] : ["backend", "path"];
  const layers = [own, ...inherited].map((layer): Layer => ({ ...layer, scopes }));
  return { view, settings: settings.under(...layers) };
}

function routesOf(host: IngressHost, { own, guests }: Frontend, hostContext: Context): HttpRoute[] {
  const { view } = hostContext;
  const routes = new Map<string, HttpRoute>();

  for (const member of [...own, ...guests]) {
    const { ingress } = member;
    const isGuest = guests.includes(member);
    const context = contextOf(member, hostContext, isGuest);
    const isOpen = !isGuest || succeeds(view, "route", () => checkGuestKeys(member, host, hostContext));
    const listsTls = isGuest && tlsEntriesOf(ingress, host.name).length > 0;
    const seenHost = listsTls && host.tls ? { ...host, listedForTls: true } : host;
    for (const rule of pathsOf(ingress, host.name)) {
      const path = pathMatchOf(rule, ingress, context);
      if (!path) continue;
      const route: HttpRoute = {
        port: 0,
        host: host.name,
        owner: ingress,
        path,
        conditions: [],
        rank: rule.isDefault ? 1 : 0,
        isFallback: rule.isDefault,
        backends: [],
      };
      const matches = succeeds(view, "route", () => {
        for (const topic of isChallenge(path) ? [] : topics) topic.match?.(route, context);
      });
      if (matches && (isOpen || isChallenge(path)))
        fillRoute(route, targetOf(ingress, rule.backend, "http", view.warn), seenHost, context);
      else route.backends = closed(route).backends;

      const value = path.type === "prefix" ? withoutTrailingSlash(path.value) : path.value;
      // The model settles conflicts between namespaces.
      const identity = JSON.stringify([
        ingress.metadata.namespace,
        path.type,
        value,
        route.rank,
        route.conditions,
      ]);
      const winner = routes.get(identity)?.owner;
      if (winner) {
        const what = rule.isDefault ? "the default backend" : `the path ${path.value}`;
        view.warn(
          ingress,
          "RouteConflict",
          `${what} of ${host.name || "any host"} is taken by the Ingress ${keyOf(winner.metadata)}`,
        );
      } else {
        routes.set(identity, route);
      }
    }
  }
  return [...routes.values()];
}

function pathMatchOf(rule: PathRule, ingress: Ingress, { settings, view }: Context): PathMatch | undefined {
  const value = rule.path || "/";
  if (Buffer.byteLength(value) > LONGEST_PATH) {
    const start = `${value.slice(0, 40)}...`;
    view.warn(ingress, "InvalidPath", `the path ${start} is over ${LONGEST_PATH} bytes long; it is ignored`);
    return undefined;
  }
  const type =
    rule.pathType === "Exact" ? "exact" : rule.pathType === "Prefix" ? "prefix" : settings.get(pathType);
  if (type === "regex" || value.startsWith("/")) return { type, value };
  view.warn(ingress, "InvalidPath", `the path ${value} must begin with /; it is ignored`);
  return undefined;
}

/** Gives a route its backend, with the keys applied. */
export function fillRoute(route: HttpRoute, target: ServiceTarget, host: IngressHost, outer: Context): void {
  // A route of an ACME solver must work whatever the annotations and the ConfigMap ask for.
  const solves = isChallenge(route.path);
  const context = solves
    ? { view: outer.view, settings: outer.settings.without(["backend", "path"]) }
    : outer;

  const backend = serviceBackend(target, context, (draft, inner) => {
    if (solves) return;
    for (const topic of topics) topic.route?.(route, draft, host, inner);
  });
  if (solves) {
    const kept = backend.policies.filter(({ type }) => !SPARED_FOR_SOLVERS.includes(type));
    // Without this guard, a path with `..` could reach the rest of the Service unprotected.
    backend.policies = [...kept, { type: "noTraversal" }];
  }
  route.backends = [{ backend, weight: 1 }];
}

/** The route for what no rule takes: to the default backend, else a redirect, else 404. */
export function unmatchedRoute(view: View): HttpRoute {
  const context = { view, settings: globalSettings(view) };
  const place = { port: 0, host: ANY_HOST, owner: undefined };
  const route = catchAll(place, unmatchedRedirect(context) ?? respondingBackend(404), 2);
  const service = view.options.defaultBackend;
  if (service) fillRoute(route, { service, mode: "http", owner: undefined }, anyHost(false), context);
  return route;
}

/**
 * TLS goes undecrypted to the backend of the root path. Plain HTTP is served as usual, except for the root
 * path.
 */
function buildPassthrough(host: IngressHost, frontend: Frontend, hostContext: Context): Fragment {
  const { view, settings } = hostContext;
  const rules = frontend.own.flatMap((member) =>
    pathsOf(member.ingress, host.name).map((rule) => ({ member, rule })),
  );
  const root = rules.find(({ rule }) => (rule.path || "/") === "/");
  if (!root) {
    view.warn(
      settings.origin(sslPassthrough)?.object,
      "InvalidPath",
      `ssl-passthrough needs the path / on ${host.name}`,
    );
    return {};
  }

  const { ingress } = root.member;
  const context = contextOf(root.member, hostContext);
  const target = targetOf(ingress, root.rule.backend, "tcp", view.warn);
  const place = { port: 0, host: host.name, owner: ingress };
  const backends = [{ backend: serviceBackend(target, context), weight: 1 }];

  const plain = catchAll(place, httpsRedirect(context), 0);
  const plainHost = { ...host, tls: undefined, listedForTls: false };
  const httpPort = settings.get(passthroughHttpPort);
  if (httpPort) fillRoute(plain, { ...target, port: httpPort, mode: "http" }, plainHost, context);
  const routes = [
    plain,
    ...routesOf(plainHost, frontend, hostContext).filter(({ path }) => path.value !== "/"),
  ];

  return {
    streams: host.httpsPorts.map((port) => ({ ...place, port, backends })),
    routes: host.httpPorts.flatMap((port) => routes.map((route) => ({ ...route, port }))),
  };
}
