import type {
  HeaderModifier,
  HTTPRouteRule,
  PathModifier,
  RouteFilter,
} from "../../api/kubernetes/gateway-routes.js";
import { parseDuration } from "../../time/duration.js";
import { encodePath, regexText } from "../model/patterns.js";
import type { Header, HeaderChanges, Policy } from "../model/policies.js";
import { withoutTrailingSlash } from "../model/precedence.js";
import type { PathMatch } from "../model/routing.js";
import type { Template } from "../model/template.js";
import { isHostname } from "./hostnames.js";
import { token, UnsupportedRule } from "./matches.js";

/** What a filter acts on: the path that matched, and the listener as clients know it. */
export interface FilterContext {
  readonly path: PathMatch;
  readonly scheme: string;
  readonly port: number;
}

const SCHEME_PORTS = new Map([
  ["http", 80],
  ["https", 443],
]);
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];

/** The longest timeout that the proxy takes, about 24 days. */
const NO_TIMEOUT = 2 ** 31 - 1;

function headerChanges({ set = [], add = [], remove = [] }: HeaderModifier): HeaderChanges {
  const pair = ({ name, value }: { name: string; value: string }): Header => {
    if (/(?!\t)\p{Cc}/u.test(value)) throw new UnsupportedRule(`the header ${name} has a control character`);
    return [token(name), [value]];
  };
  return { set: set.map(pair), add: add.map(pair), remove: remove.map(token) };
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
  // What is left are ACME's challenges, which are never redirected.
  return [
    { type: "redirect", status, location },
    { type: "respond", status: 404 },
  ];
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
    default:
      throw new UnsupportedRule(`the filter ${filter.type} is not supported`);
  }
}

/** Filters as policies. It throws `UnsupportedRule`. */
export function filtersOf(filters: readonly RouteFilter[], context: FilterContext): Policy[] {
  const types = new Set(filters.map(({ type }) => type));
  if (types.has("RequestRedirect") && types.has("URLRewrite"))
    throw new UnsupportedRule("RequestRedirect cannot be combined with URLRewrite", "IncompatibleFilters");
  // The spec forbids skipping a filter that cannot be resolved.
  if (types.has("ExtensionRef")) return [{ type: "respond", status: 500 }];
  return filters.flatMap((filter) => translate(filter, context));
}

/** The shorter of a rule's timeouts, in milliseconds. With no retries, both limit the one wait. */
export function timeoutOf({ timeouts }: HTTPRouteRule): number | undefined {
  const limits = [timeouts?.request, timeouts?.backendRequest].flatMap((text) => {
    if (text === undefined) return [];
    if (!/^(\d{1,5}(h|m|s|ms)){1,4}$/.test(text))
      throw new UnsupportedRule(`the timeout ${JSON.stringify(text)} is not a duration such as 10s`);
    return [parseDuration(text) || NO_TIMEOUT];
  });
  return limits.length > 0 ? Math.min(NO_TIMEOUT, ...limits) : undefined;
}
