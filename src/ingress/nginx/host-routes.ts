import type { View } from "../inputs/source.js";
import type { Settings } from "../keys/settings.js";
import type { Backend } from "../model/backend.js";
import type { HttpRoute, PathMatch } from "../model/routing.js";
import type { HostFacts, RouteContext } from "./annotation.js";
import { type Canary, canaryRoutes } from "./canary.js";
import { isSolver, type Location } from "./locations.js";
import { backendOf } from "./route.js";
import { appRoot, locationOf, redirectingBackend } from "./topics/redirects.js";
import { header, templateOfKey } from "./variables.js";

/** A route whose port is filled in later. */
function routeOf(
  host: HostFacts,
  location: Location,
  path: PathMatch,
  rank: number,
  backend: Backend,
): HttpRoute {
  return {
    port: 0,
    host: host.name,
    owner: location.ingress,
    path,
    rank,
    conditions: [],
    backends: [{ backend, weight: 1 }],
    isFallback: location.isFallback,
    normalizesPath: !isSolver(location),
  };
}

/** The routes of one location, shared with its canary if it has one. */
export function routesOf(context: RouteContext, canary: Canary | undefined): HttpRoute[] {
  const { host, location } = context;
  const main = backendOf(location.target, context);
  const routes = location.matches.map(({ path, rank }) => routeOf(host, location, path, rank, main));
  if (!canary) return routes;

  const other = backendOf(canary.target, { ...context, canary });
  // As in ingress-nginx, a canary without endpoints gets nothing.
  if (other.endpoints.length === 0) return routes;
  return routes.flatMap((route) => canaryRoutes(route, location, canary, { main, canary: other }));
}

/** The backend that sends `/a` to `/a/`. */
export function slashRedirect(settings: Settings): Backend {
  return redirectingBackend(301, locationOf([{ field: "path" }, "/", { field: "querySuffix" }], settings));
}

/** nginx redirects `/a` to a location `/a/`, unless `/a` is one itself. */
export function slashRoutes(host: HostFacts, locations: readonly Location[]): HttpRoute[] {
  const plain = locations.flatMap((location) =>
    location.matches.flatMap(({ path, rank }) => (rank === 0 ? [{ location, value: path.value }] : [])),
  );
  const taken = new Set(plain.map(({ value }) => value));
  return plain.flatMap(({ location, value }) => {
    const bare = value.slice(0, -1);
    if (!value.endsWith("/") || bare === "" || taken.has(bare)) return [];
    return [routeOf(host, location, { type: "exact", value: bare }, 0, slashRedirect(location.settings))];
  });
}

/** The route that redirects `/`, if an Ingress of the host asks for it. */
export function appRootRoutes(host: HostFacts, locations: readonly Location[], view: View): HttpRoute[] {
  const location = locations.find(({ settings }) => settings.get(appRoot));
  const root =
    location && templateOfKey(appRoot, { view, host, location, settings: location.settings, scheme: "http" });
  if (!location || !root) return [];
  const backend = redirectingBackend(302, [{ field: "scheme" }, "://", header("host"), ...root]);
  return [routeOf(host, location, { type: "exact", value: "/" }, -1, backend)];
}
