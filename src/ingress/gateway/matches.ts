import type { GRPCRouteMatch, HTTPRouteMatch, ValueMatch } from "../../api/kubernetes/gateway-routes.js";
import type { PathMatch, RequestCondition } from "../model/routing.js";

/** Something in a rule that cannot be served. */
export class UnsupportedRule extends Error {
  constructor(
    message: string,
    readonly reason = "UnsupportedValue",
  ) {
    super(message);
  }
}

/** What a request must meet, in the model's terms. */
export interface Match {
  readonly path: PathMatch;
  readonly conditions: readonly RequestCondition[];
}

const PATH_TYPES = new Map<string, PathMatch["type"]>([
  ["Exact", "exact"],
  ["PathPrefix", "prefix"],
]);

/** The name of a header or a query parameter, which must be a token (RFC 9110, section 5.6.2). */
export function checkedToken(name: string): string {
  if (/^[\w!#$%&'*+.^`|~-]+$/.test(name)) return name;
  throw new UnsupportedRule(`${JSON.stringify(name)} is not a valid name`);
}

/**
 * Wraps a regular expression in a group. It must be valid alone, or an unbalanced `)` could close the group.
 */
function group(pattern: string): string {
  try {
    new RegExp(pattern.replace(/^\(\?i\)/, ""));
  } catch {
    throw new UnsupportedRule(`${JSON.stringify(pattern)} is not a regular expression`);
  }
  return `(?:${pattern})`;
}

function isRegex(type = "Exact"): boolean {
  if (type === "Exact" || type === "RegularExpression") return type !== "Exact";
  throw new UnsupportedRule(`the match type ${type} is not supported`);
}

/** Of several entries for one name, only the first counts. */
function valueConditions(type: "header" | "query", matches: readonly ValueMatch[] = []): RequestCondition[] {
  const byName = new Map<string, RequestCondition>();
  for (const match of matches) {
    const name = checkedToken(type === "header" ? match.name.toLowerCase() : match.name);
    const regex = isRegex(match.type);
    if (!byName.has(name))
      byName.set(name, { type, name, regex, value: regex ? `^${group(match.value)}$` : match.value });
  }
  return [...byName.values()];
}

function pathOf({ type = "PathPrefix", value = "/" }: HTTPRouteMatch["path"] = {}): PathMatch {
  if (type === "RegularExpression") return { type: "regex", value: `${group(value)}$` };
  const plainType = PATH_TYPES.get(type);
  if (!plainType) throw new UnsupportedRule(`the path type ${type} is not supported`);
  if (!value.startsWith("/"))
    throw new UnsupportedRule(`the path ${JSON.stringify(value)} must begin with /`);
  return { type: plainType, value };
}

/** One match of an HTTPRoute. */
export function httpMatch({ path, method, headers, queryParams }: HTTPRouteMatch): Match {
  return {
    path: pathOf(path),
    conditions: [
      ...(method ? [{ type: "method", value: method } as const] : []),
      ...valueConditions("header", headers),
      ...valueConditions("query", queryParams),
    ],
  };
}

/** A call is a request for `/SERVICE/METHOD`. */
function callPath({ type, service, method }: GRPCRouteMatch["method"] = {}): PathMatch {
  const anyName = "[^/]+";
  if (isRegex(type))
    return { type: "regex", value: `/${group(service || anyName)}/${group(method || anyName)}$` };
  if (!method) return { type: "prefix", value: `/${service ?? ""}` };
  if (service) return { type: "exact", value: `/${service}/${method}` };
  if (!/^\w+$/.test(method)) throw new UnsupportedRule(`${JSON.stringify(method)} is not a method's name`);
  return { type: "regex", value: `/${anyName}/${method}$` };
}

/** One match of a GRPCRoute. */
export function grpcMatch({ method, headers }: GRPCRouteMatch): Match {
  return { path: callPath(method), conditions: valueConditions("header", headers) };
}
