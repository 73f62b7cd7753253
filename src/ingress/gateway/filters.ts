import type {
  BackendRef,
  HeaderModifier,
  PathModifier,
  RouteFilter,
} from "../../api/kubernetes/gateway-routes.js";
import type { Backend } from "../model/backend.js";
import { encodePath, regexText } from "../model/patterns.js";
import type { Header, HeaderChanges, Policy } from "../model/policies.js";
import { withoutTrailingSlash } from "../model/precedence.js";
import type { PathMatch } from "../model/routing.js";
import type { Template } from "../model/template.js";
import { isHostname } from "./hostnames.js";
import { checkedToken, UnsupportedRule } from "./matches.js";

/** What a filter acts on: the path that matched, and the listener as clients know it. */
export interface FilterContext {
  readonly path: PathMatch;
  readonly scheme: string;
  readonly port: number;
  /** Returns the backend of an authentication service, or nothing if the reference cannot be resolved. */
  consult(ref: BackendRef): Backend | undefined;
}

const SCHEME_PORTS = new Map([
  ["http", 80],
  ["https", 443],
]);
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];

const USUAL_MAX_AGE = 5;

function headerChanges({ set = [], add = [], remove = [] }: HeaderModifier): HeaderChanges {
  const pair = ({ name, value }: { name: string; value: string }): Header => {
    if (/(?!\t)\p{Cc}/u.test(value)) throw new UnsupportedRule(`the header ${name} has a control character`);
    return [checkedToken(name), [value]];
  };
  return { set: set.map(pair), add: add.map(pair), remove: remove.map(checkedToken) };
}

function newPath(modifier: PathModifier | undefined, matched: PathMatch): Template | undefined {
  if (!modifier) return undefined;
  const { type, replaceFullPath, replacePrefixMatch } = modifier;
  const value = type === "ReplaceFullPath" ? replaceFullPath : replacePrefixMatch;
  if (value === undefined) throw new UnsupportedRule(`the path of type ${type} has no value`);
  // Without its slash, a redirect's path would become part of the host.
  const path = value.startsWith("/") ? value : `/${value}`;
  if (type === "ReplaceFullPath") return [encodePath(path)];
  if (matched.type !== "prefix") throw new UnsupportedRule("ReplacePrefixMatch needs a PathPrefix match");

  const prefix = regexText(encodePath(withoutTrailingSlash(matched.value)));
  const start = encodePath(withoutTrailingSlash(path));
  return [start || "/", { field: "pathAfter", pattern: start ? prefix : `${prefix}/?` }];
}

function hostOf(hostname: string | undefined): Template | undefined {
  if (hostname === undefined) return undefined;
  if (isHostname(hostname) && !hostname.startsWith("*")) return [hostname];
  throw new UnsupportedRule(`${JSON.stringify(hostname)} is not a host name`);
}

function redirect(wanted: NonNullable<RouteFilter["requestRedirect"]>, context: FilterContext): Policy[] {
  const { statusCode: status = 302, scheme = context.scheme } = wanted;
  const usualPort = SCHEME_PORTS.get(scheme);
  if (!usualPort) throw new UnsupportedRule(`the scheme ${scheme} is not supported`);
  if (!REDIRECT_STATUSES.includes(status)) throw new UnsupportedRule(`${status} is not a redirect's status`);

  const port = wanted.port ?? (wanted.scheme ? usualPort : context.port);
  const location: Template = [
    `${scheme}://`,
    ...(hostOf(wanted.hostname) ?? [{ field: "host" }]),
    port === usualPort ? "" : `:${port}`,
    ...(newPath(wanted.path, context.path) ?? [{ field: "path" }]),
    { field: "querySuffix" },
  ];
  // ACME challenges are never redirected. Answer them with 404.
  return [
    { type: "redirect", status, location },
    { type: "respond", status: 404 },
  ];
}

function cors(wanted: NonNullable<RouteFilter["cors"]>): Policy {
  const { allowOrigins = [], allowCredentials: credentials = false, exposeHeaders = [] } = wanted;
  const odd = allowOrigins.find((origin) => !/^(\*|https?:\/\/[\w*.-]+(:\d+)?)$/.test(origin));
  if (odd !== undefined) throw new UnsupportedRule(`${JSON.stringify(odd)} is not an origin`);
  const joined = (names: readonly string[] = []): Template | undefined =>
    names.length > 0 ? [names.map(checkedToken).join(", ")] : undefined;
  // Browsers do not accept `*` together with credentials, so echo the values that they ask for.
  const allowed = (names: readonly string[] | undefined, asked: string): Template | undefined =>
    names?.includes("*") ? [{ field: "header", name: `access-control-request-${asked}` }] : joined(names);

  return {
    type: "cors",
    // Browsers leave out the scheme's usual port.
    origin: {
      listed: allowOrigins.map((origin) =>
        origin.toLowerCase().replace(/^(http:.*):80$|^(https:.*):443$/, "$1$2"),
      ),
    },
    methods: allowed(wanted.allowMethods, "method"),
    headers: allowed(wanted.allowHeaders, "headers"),
    exposedHeaders: joined(exposeHeaders.filter((name) => name !== "*" || !credentials)),
    credentials,
    maxAge: wanted.maxAge ?? USUAL_MAX_AGE,
    answers: "preflights",
  };
}

function externalAuth(wanted: NonNullable<RouteFilter["externalAuth"]>, context: FilterContext): Policy {
  if (wanted.protocol !== "HTTP")
    throw new UnsupportedRule(`ExternalAuth by ${wanted.protocol} is not supported`);
  if (wanted.forwardBody?.maxSize) throw new UnsupportedRule("externalAuth.forwardBody is not supported");
  const { path = "", allowedHeaders = [], allowedResponseHeaders = [] } = wanted.http ?? {};
  const shownHeaders = ["authorization", ...allowedHeaders.map(checkedToken)];
  const passedHeaders = allowedResponseHeaders.length > 0 ? allowedResponseHeaders.map(checkedToken) : ["*"];
  const prefix = encodePath(withoutTrailingSlash(path.startsWith("/") ? path : `/${path}`));

  const service = context.consult(wanted.backendRef);
  if (!service) return { type: "respond", status: 500 };
  return {
    ...{ type: "externalAuth", service, path: [prefix, { field: "pathAndQuery" }], only200: true },
    ...{ shownHeaders, passedHeaders, refusalHeaders: ["*"] },
  };
}

function translate(filter: RouteFilter, context: FilterContext): Policy | Policy[] {
  const given = <T>(settings: T | undefined): T => {
    if (settings) return settings;
    throw new UnsupportedRule(`the filter ${filter.type} has no settings`);
  };
  switch (filter.type) {
    case "RequestHeaderModifier":
      return { type: "requestHeaders", ...headerChanges(given(filter.requestHeaderModifier)) };
    case "ResponseHeaderModifier":
      return { type: "responseHeaders", ...headerChanges(given(filter.responseHeaderModifier)) };
    case "RequestRedirect":
      return redirect(given(filter.requestRedirect), context);
    case "URLRewrite": {
      const { hostname, path } = given(filter.urlRewrite);
      return { type: "rewrite", host: hostOf(hostname), path: newPath(path, context.path) };
    }
    case "CORS":
      return cors(given(filter.cors));
    case "ExternalAuth":
      return externalAuth(given(filter.externalAuth), context);
    default:
      throw new UnsupportedRule(`the filter ${filter.type} is not supported`);
  }
}

/** Translates filters into policies. It throws `UnsupportedRule` for a filter that cannot be served. */
export function filtersOf(filters: readonly RouteFilter[], context: FilterContext): Policy[] {
  const types = new Set(filters.map(({ type }) => type));
  if (types.has("RequestRedirect") && types.has("URLRewrite"))
    throw new UnsupportedRule("RequestRedirect cannot be combined with URLRewrite", "IncompatibleFilters");
  // The proxy redirects before it authenticates, so the authentication would never run.
  if (types.has("RequestRedirect") && types.has("ExternalAuth"))
    throw new UnsupportedRule("RequestRedirect cannot be combined with ExternalAuth", "IncompatibleFilters");
  // The spec forbids skipping a filter that cannot be resolved.
  if (types.has("ExtensionRef")) return [{ type: "respond", status: 500 }];
  return filters.flatMap((filter) => translate(filter, context));
}
