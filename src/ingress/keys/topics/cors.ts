import type { Cors } from "../../model/policies.js";
import type { Template } from "../../model/template.js";
import { type Context, key, type Topic } from "../key.js";
import { boolean, listOf, matching, wholeNumber } from "../values.js";

const names = matching(/^[\w*.-]+([ \t]*,[ \t]*[\w*.-]+)*,?$/, "names with commas between them");
const origin = matching(
  /^(\*|null|[a-z][a-z+.-]*:\/\/[\w.:*[\]-]+)$/i,
  "* or an origin such as https://a.example",
);

const keys = {
  enable: key({
    name: "cors-enable",
    scope: "path",
    type: boolean,
    default: "false",
    meaning: "Answers `OPTIONS` with 204, and adds the headers below to answers.",
  }),
  origins: key({
    name: "cors-allow-origin",
    scope: "path",
    type: listOf(origin),
    default: "*",
    meaning:
      "The origins that are allowed. Of several, the request's own is sent back, and any other gets no header.",
  }),
  patterns: key({
    name: "cors-allow-origin-regex",
    scope: "path",
    type: listOf(matching(/^[!-~]+$/, "a regular expression"), /\s/),
    meaning:
      "Regular expressions for more allowed origins, separated by spaces. With these, `*` is no longer the default.",
  }),
  methods: key({
    name: "cors-allow-methods",
    scope: "path",
    type: names,
    default: "GET, PUT, POST, DELETE, PATCH, OPTIONS",
    meaning: "`Access-Control-Allow-Methods`.",
  }),
  headers: key({
    name: "cors-allow-headers",
    scope: "path",
    type: names,
    default:
      "DNT,X-CustomHeader,Keep-Alive,User-Agent,X-Requested-With,If-Modified-Since,Cache-Control,Content-Type,Authorization",
    meaning: "`Access-Control-Allow-Headers`.",
  }),
  credentials: key({
    name: "cors-allow-credentials",
    scope: "path",
    type: boolean,
    default: "true",
    meaning: "`Access-Control-Allow-Credentials`. Browsers respect it only if the allowed origin is not `*`.",
  }),
  exposed: key({
    name: "cors-expose-headers",
    scope: "path",
    type: names,
    meaning: "`Access-Control-Expose-Headers`.",
  }),
  maxAge: key({
    name: "cors-max-age",
    scope: "path",
    type: wholeNumber(-1),
    default: "86400",
    meaning: "How many seconds a browser may remember the answer to `OPTIONS`.",
  }),
};

function originOf({ settings }: Context): Cors["origin"] {
  const patterns = settings.get(keys.patterns) ?? [];
  const listed = patterns.length > 0 && !settings.origin(keys.origins) ? [] : settings.get(keys.origins);
  if (listed.includes("*")) return { fixed: "*" };
  const [only, ...others] = listed;
  const isAlone = only && others.length === 0 && patterns.length === 0 && !only.includes("*");
  return isAlone ? { fixed: only } : { listed, patterns };
}

/** With credentials, browsers read `*` as a literal name. So echo the values that they ask for. */
function allowed(list: string, question: string, origin: Cors["origin"]): Template {
  const isForAll = "fixed" in origin && origin.fixed === "*";
  return list === "*" && !isForAll
    ? [{ field: "header", name: `Access-Control-Request-${question}` }]
    : [list];
}

export const cors: Topic = {
  title: "CORS",
  keys: Object.values(keys),

  backend({ mode, policies }, context) {
    const { settings } = context;
    if (mode !== "http" || !settings.get(keys.enable)) return;
    const exposed = settings.get(keys.exposed);
    const origin = originOf(context);
    policies.push({
      type: "cors",
      origin,
      methods: allowed(settings.get(keys.methods), "Method", origin),
      headers: allowed(settings.get(keys.headers), "Headers", origin),
      exposedHeaders: exposed ? [exposed] : undefined,
      credentials: settings.get(keys.credentials),
      maxAge: settings.get(keys.maxAge),
      answers: "options",
    });
  },
};
