import { type Backend, respondingBackend } from "../../model/backend.js";
import { ANY_HOST, catchAll, type HttpRoute, type TlsHost } from "../../model/routing.js";
import type { Template } from "../../model/template.js";
import { type Context, type IngressHost, type Key, key, type Topic } from "../key.js";
import { hostname, listOf, location, oneLine, redirectCode, urlPath } from "../values.js";

const keys = {
  appRoot: key({
    name: "app-root",
    scope: "host",
    type: location,
    meaning: "Where to redirect requests for `/`.",
  }),
  to: key({
    name: "redirect-to",
    scope: "path",
    type: location,
    meaning: "Where to redirect every request for the Ingress's paths.",
  }),
  toCode: key({
    name: "redirect-to-code",
    scope: "frontend",
    type: redirectCode,
    default: "302",
    meaning: "The status of that redirect.",
  }),
  from: key({
    name: "redirect-from",
    scope: "host",
    type: listOf(hostname),
    meaning:
      "Host names to redirect to this host, with their port, path and query, unless an Ingress serves them.",
  }),
  fromRegex: key({
    name: "redirect-from-regex",
    scope: "host",
    type: oneLine,
    meaning: "A regular expression for more such names.",
  }),
  fromCode: key({
    name: "redirect-from-code",
    scope: "frontend",
    type: redirectCode,
    default: "302",
    meaning: "The status of those redirects.",
  }),
  exempt: key({
    name: "no-redirect-locations",
    scope: "global",
    type: listOf(urlPath),
    meaning:
      "Beginnings of paths that `redirect-to` and `redirect-from` leave alone. ACME's challenges are never redirected.",
  }),
  unmatched: key({
    name: "default-backend-redirect",
    scope: "global",
    type: location,
    meaning: "Where to redirect requests that match no rule, if there is no default backend.",
  }),
  unmatchedCode: key({
    name: "default-backend-redirect-code",
    scope: "global",
    type: redirectCode,
    default: "302",
    meaning: "The status of that redirect.",
  }),
  alias: key({
    name: "server-alias",
    scope: "host",
    type: listOf(hostname),
    meaning:
      "More names for the host, unless an Ingress serves them. Not for a host with client certificates.",
  }),
  aliasRegex: key({
    name: "server-alias-regex",
    scope: "host",
    type: oneLine,
    meaning:
      "A regular expression for more such names, which get the default certificate. The port is no part of a name.",
  }),
};

/**
 * Added to routes' ranks. Aliases go before redirects, both before a default backend (which has 1), and
 * patterns before rules without a host.
 */
const RANKS = { aliasRegex: -20, redirectRegex: -10, alias: 0.25, redirect: 0.5, appRoot: 0.75 };

/** A backend that redirects every request, except those for exempt paths, which get 404. */
function redirecting(location: Template, status: number, { settings }: Context): Backend {
  const backend = { ...respondingBackend(404), name: "_redirect" };
  backend.policies.push({ type: "redirect", location, status, exceptUnder: settings.get(keys.exempt) });
  return backend;
}

/** The backend that redirects requests which match no rule, if a key asks for that. */
export function unmatchedRedirect(context: Context): Backend | undefined {
  const { settings } = context;
  const target = settings.get(keys.unmatched);
  return target ? redirecting([target], settings.get(keys.unmatchedCode), context) : undefined;
}

interface Served {
  routes: HttpRoute[];
  tlsHosts: TlsHost[];
}

/** Some routes of a host, and the keys that give them other names. */
interface Renaming {
  readonly routes: readonly HttpRoute[];
  readonly names: Key<string[]>;
  readonly pattern: Key<string>;
  readonly rank: number;
  readonly patternRank: number;
}

function serveUnderOtherNames(
  renaming: Renaming,
  served: Served,
  host: IngressHost,
  { settings }: Context,
): void {
  if (!host.hasRules) return;
  const { routes } = renaming;
  const ownTls = served.tlsHosts.filter((tls) => tls.host === host.name);

  for (const name of (settings.get(renaming.names) ?? []).map((text) => text.toLowerCase())) {
    const claims = host.claimsOn?.(name);
    if (claims?.routed || name === host.name) continue;
    served.routes.push(
      ...routes.map((route) => ({ ...route, host: name, rank: route.rank + renaming.rank })),
    );
    if (!claims?.secured)
      served.tlsHosts.push(...ownTls.map((tls) => ({ ...tls, host: name, clientAuthority: undefined })));
  }

  const value = settings.get(renaming.pattern);
  for (const route of value ? routes : []) {
    served.routes.push({
      ...route,
      host: ANY_HOST,
      rank: route.rank + renaming.patternRank,
      conditions: [...route.conditions, { type: "hostRegex", value: `(?i)${value}` }],
    });
  }
}

function addAliases(served: Served, host: IngressHost, context: Context): void {
  const origin = context.settings.origin(keys.alias) ?? context.settings.origin(keys.aliasRegex);
  if (!origin) return;
  // Refuse the alias: another Ingress could choose which CA is trusted under that name.
  if (host.tls?.clientAuthority) {
    context.view.warn(
      origin.object,
      "InvalidKey",
      "a host with auth-tls-secret can have no alias; give each name a rule",
    );
    return;
  }
  const aliases = {
    names: keys.alias,
    pattern: keys.aliasRegex,
    rank: RANKS.alias,
    patternRank: RANKS.aliasRegex,
  };
  serveUnderOtherNames({ ...aliases, routes: [...served.routes] }, served, host, context);
}

function addRedirects(served: Served, host: IngressHost, context: Context): void {
  const { settings, view } = context;
  const origin = settings.origin(keys.from) ?? settings.origin(keys.fromRegex);
  if (!origin) return;
  if (host.name === ANY_HOST || host.name.startsWith("*")) {
    view.warn(
      origin.object,
      "InvalidKey",
      "redirect-from needs a rule with a whole host name to redirect to",
    );
    return;
  }

  const location: Template = [`//${host.name}`, { field: "portSuffix" }, { field: "pathAndQuery" }];
  const backend = redirecting(location, settings.get(keys.fromCode), context);
  const routes = [...host.httpPorts, ...host.httpsPorts].map((port) =>
    catchAll({ port, host: host.name, owner: host.owner }, backend, 0),
  );
  const sources = {
    names: keys.from,
    pattern: keys.fromRegex,
    rank: RANKS.redirect,
    patternRank: RANKS.redirectRegex,
  };
  serveUnderOtherNames({ ...sources, routes }, served, host, context);
}

/** `app-root` holds for `/` even if no rule takes that path. */
function addAppRoot({ routes }: Served, host: IngressHost, { settings }: Context): void {
  const root = settings.get(keys.appRoot);
  const takesRoot = routes.some(({ path, conditions }) => path.value === "/" && conditions.length === 0);
  if (!root || root === "/" || takesRoot || !host.hasRules) return;

  const backend = { ...respondingBackend(404), name: "_redirect" };
  backend.policies.push({ type: "redirect", location: [root], status: 302, onlyPath: "/" });
  for (const port of [...host.httpPorts, ...(host.tls ? host.httpsPorts : [])]) {
    const route = catchAll({ port, host: host.name, owner: host.owner }, backend, RANKS.appRoot);
    routes.push({ ...route, path: { type: "exact", value: "/" } });
  }
}

export const redirects: Topic = {
  title: "Redirects and aliases",
  keys: Object.values(keys),

  route({ path }, { policies }, _host, { settings }) {
    const root = settings.get(keys.appRoot);
    if (root && root !== "/" && (path.value === "/" || path.type === "regex")) {
      policies.push({ type: "redirect", location: [root], status: 302, onlyPath: "/" });
    }
    const target = settings.get(keys.to);
    if (target) {
      policies.push({
        type: "redirect",
        location: [target],
        status: settings.get(keys.toCode),
        exceptUnder: settings.get(keys.exempt),
      });
    }
  },

  served(served, host, context) {
    addAppRoot(served, host, context);
    addAliases(served, host, context);
    addRedirects(served, host, context);
  },
};
