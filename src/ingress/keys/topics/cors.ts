import { quote, regexText } from "../../haproxy/text.js";
import { literally } from "../formats.js";
import { type Context, key, type Topic } from "../key.js";
import { boolean, integer, listOf, matching } from "../values.js";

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
      "Regular expressions for more of them, with blanks between. With these, `*` is no longer the default.",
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
    meaning: "`Access-Control-Allow-Credentials`. Browsers heed it only for an origin that is named.",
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
    type: integer(-1),
    default: "86400",
    meaning: "How many seconds a browser may remember the answer to `OPTIONS`.",
  }),
};

/** The rules that put the origin to allow, if there is one, in `txn.origin`. */
function originRules({ settings }: Context): { rules: string[]; varies: boolean } {
  const patterns = settings.get(keys.patterns) ?? [];
  const listed = patterns.length > 0 && !settings.origin(keys.origins) ? [] : settings.get(keys.origins);
  const [only] = listed;
  if (listed.includes("*") || (only && listed.length === 1 && patterns.length === 0 && !only.includes("*"))) {
    return {
      rules: [`http-request set-var-fmt(txn.origin) ${literally(listed.includes("*") ? "*" : (only ?? ""))}`],
      varies: false,
    };
  }

  const exact = listed.map((text) => `^${text.split("*").map(regexText).join("[\\w.-]+")}$`);
  const rule = (pattern: string): string =>
    `http-request set-var(txn.origin) req.fhdr(origin) if { req.fhdr(origin) -m reg ${quote(`(?:${pattern})`)} }`;
  return { rules: [...exact, ...patterns].map(rule), varies: true };
}

export const cors: Topic = {
  title: "CORS",
  keys: Object.values(keys),

  backend({ mode, lines }, context) {
    const { settings } = context;
    if (mode !== "http" || !settings.get(keys.enable)) return;
    const { rules, varies } = originRules(context);
    const exposed = settings.get(keys.exposed);
    const headers = {
      "Allow-Origin": "%[var(txn.origin)]",
      "Allow-Methods": literally(settings.get(keys.methods)),
      "Allow-Headers": literally(settings.get(keys.headers)),
      ...(settings.get(keys.credentials) ? { "Allow-Credentials": "true" } : {}),
      ...(exposed ? { "Expose-Headers": literally(exposed) } : {}),
    };

    // First, so that a browser can read a refusal too.
    lines.redirect.unshift(...rules);
    lines.answer.push(
      `http-request return status 204 hdr Access-Control-Max-Age ${settings.get(keys.maxAge)} if METH_OPTIONS`,
    );
    lines.response.push(
      "http-after-response del-header access-control-allow- -m beg",
      ...Object.entries(headers).map(
        ([name, value]) =>
          `http-after-response set-header Access-Control-${name} ${value} if { var(txn.origin) -m found }`,
      ),
      ...(varies ? ["http-after-response add-header Vary Origin"] : []),
    );
  },
};
