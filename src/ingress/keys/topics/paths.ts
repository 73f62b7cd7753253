import { encodePath, regexText } from "../../model/patterns.js";
import { withoutTrailingSlash } from "../../model/precedence.js";
import type { HttpRoute, PathMatch } from "../../model/routing.js";
import type { Template } from "../../model/template.js";
import { templateOf } from "../formats.js";
import { type Context, key, type Topic, type ValueType } from "../key.js";
import { boolean, headerLines, listOf, matching, oneOf } from "../values.js";

const type = oneOf("exact", "prefix", "begin", "regex");
const order: ValueType<PathMatch["type"][]> = {
  expects: "exact, prefix, begin and regex in any order, with commas between them",
  parse(text) {
    const types = listOf(type).parse(text);
    return types?.length === 4 && new Set(types).size === 4 ? types : undefined;
  },
};

/** How a path of type ImplementationSpecific is matched. */
export const pathType = key({
  name: "path-type",
  scope: "path",
  type,
  default: "begin",
  meaning:
    "How an `ImplementationSpecific` path is matched. `begin` matches any path that starts with the same characters, in upper or lower case.",
});
/** Whether a host's unmatched paths are kept from wildcards and rules without a host. */
export const strictHost = key({
  name: "strict-host",
  scope: "global",
  type: boolean,
  default: "false",
  meaning:
    "A path that its host lacks goes to the default backend, not to a wildcard's rules or those without a host.",
});

const keys = {
  order: key({
    name: "path-type-order",
    scope: "global",
    type: order,
    default: "exact,prefix,begin,regex",
    meaning:
      "If `regex` is listed before both `prefix` and `begin`, regular expressions win over those paths. If it is listed first, they also win over `exact` paths. Otherwise the longest path wins.",
  }),
  header: key({
    name: "http-header-match",
    scope: "path",
    type: headerLines,
    guards: true,
    meaning: "Headers, one a line as `NAME: VALUE`, that a request must have to take the Ingress's paths.",
  }),
  headerRegex: key({
    name: "http-header-match-regex",
    scope: "path",
    type: headerLines,
    guards: true,
    meaning: "The same, with regular expressions for values.",
  }),
  rewrite: key({
    name: "rewrite-target",
    scope: "path",
    type: matching(/^\/[^\s?#\p{Cc}]*$/u, "a path that begins with /"),
    meaning:
      "Replaces the matched start of the path. With a `regex` path and groups such as `\\1`, it replaces the whole path.",
  }),
};

/** A reference to a group of the path's regular expression. */
const GROUP = /\\([1-9])/;

function rankOf({ path, rank }: HttpRoute, { settings }: Context): number {
  const types = settings.get(keys.order);
  const before = types.slice(0, types.indexOf("regex"));
  if (rank !== 0 || before.some((earlier) => earlier !== "exact")) return rank;
  if (before.includes(path.type)) return -2;
  return path.type === "regex" ? -1 : 0;
}

function rewritten({ type, value }: PathMatch, text: string, context: Context): Template {
  const target = templateOf(text, keys.rewrite, context).map((part) =>
    typeof part === "string" ? encodePath(part) : part,
  );
  if (type === "regex" && GROUP.test(text))
    return target.flatMap((part) => (typeof part === "string" ? withGroups(part, value) : part));

  if (GROUP.test(text)) {
    const message =
      "rewrite-target names a group, which is sent as text; only a path with path-type: regex has groups";
    context.view.warn(context.settings.origin(keys.rewrite)?.object, "UninterpretedValue", message);
  }
  const start = type === "regex" ? `(?:${value})` : regexText(encodePath(withoutTrailingSlash(value)));
  const pattern = `${type === "begin" ? "(?i)" : ""}${start}${text.endsWith("/") ? "/?" : ""}`;
  return [...target, { field: "pathAfter", pattern }];
}

function withGroups(text: string, pattern: string): Template {
  return text
    .split(GROUP)
    .map((part, index) => (index % 2 ? { field: "pathGroup", pattern, group: Number(part) } : part));
}

export const paths: Topic = {
  title: "Matching and rewriting",
  keys: [pathType, ...Object.values(keys), strictHost],

  match(route, context) {
    const { settings } = context;
    route.rank = rankOf(route, context);
    for (const matches of [keys.header, keys.headerRegex]) {
      for (const [name, value] of settings.get(matches) ?? []) {
        route.conditions.push({
          type: "header",
          name: name.toLowerCase(),
          value,
          regex: matches === keys.headerRegex,
        });
      }
    }
  },

  route({ path }, { policies }, _host, context) {
    const target = context.settings.get(keys.rewrite);
    if (target) policies.push({ type: "rewrite", path: rewritten(path, target, context) });
  },
};
