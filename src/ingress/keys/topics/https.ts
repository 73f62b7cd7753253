import { type Backend, respondingBackend } from "../../model/backend.js";
import { type Context, key, type Topic } from "../key.js";
import { boolean, listOf, redirectCode, urlPath, wholeNumber } from "../values.js";
import { bindKeys } from "./binds.js";
import { linesForProxy } from "./snippets.js";

const keys = {
  redirect: key({
    name: "ssl-redirect",
    scope: "path",
    type: boolean,
    default: "true",
    meaning: "Redirects plain HTTP to HTTPS, on hosts that are listed under `tls`.",
  }),
  code: key({
    name: "ssl-redirect-code",
    scope: "global",
    type: redirectCode,
    default: "302",
    meaning: "The status of that redirect.",
  }),
  exempt: key({
    name: "no-tls-redirect-locations",
    scope: "global",
    type: listOf(urlPath),
    meaning: "Beginnings of paths that are not redirected to HTTPS. ACME's challenges never are.",
  }),
  alwaysAdd: key({
    name: "ssl-always-add-https",
    scope: "host",
    type: boolean,
    default: "false",
    meaning: "Serves a host that is not listed under `tls` over HTTPS too, with the default certificate.",
  }),
  alwaysFollow: key({
    name: "ssl-always-follow-redirect",
    scope: "host",
    type: boolean,
    default: "true",
    meaning: "Whether `ssl-redirect` applies to a host that only `ssl-always-add-https` serves over HTTPS.",
  }),
  hsts: key({
    name: "hsts",
    scope: "path",
    type: boolean,
    default: "true",
    meaning: "Adds `Strict-Transport-Security` to answers over HTTPS.",
  }),
  maxAge: key({
    name: "hsts-max-age",
    scope: "path",
    type: wholeNumber(),
    default: "15768000",
    meaning: "Its `max-age`, in seconds.",
  }),
  subdomains: key({
    name: "hsts-include-subdomains",
    scope: "path",
    type: boolean,
    default: "false",
    meaning: "Adds `includeSubDomains` to it.",
  }),
  preload: key({
    name: "hsts-preload",
    scope: "path",
    type: boolean,
    default: "false",
    meaning: "Adds `preload` to it.",
  }),
};

/** The backend for plain HTTP to a host that has nothing but HTTPS. */
export function httpsRedirect(context: Context): Backend {
  const { settings } = context;
  const backend = { ...respondingBackend(404), name: "_redirect_https" };
  backend.policies.push({ type: "httpsRedirect", status: settings.get(keys.code) });
  const lines = linesForProxy(context, backend.name);
  if (lines.length > 0) backend.policies.push({ type: "snippet", place: "early", lines });
  return backend;
}

export const https: Topic = {
  title: "HTTPS",
  keys: Object.values(keys),

  listener(listener, { settings }) {
    if (listener.protocol !== "http") return;
    const shared = { http: settings.get(bindKeys.httpPort), https: settings.get(bindKeys.httpsPort) };
    const pairs = [shared, ...(settings.get(bindKeys.frontends) ?? [])];
    listener.httpsPort = pairs.find(({ http }) => http === listener.port)?.https;
  },

  host(host, { settings }) {
    if (host.tls || !settings.get(keys.alwaysAdd)) return;
    host.tls = { port: 0, host: host.name, owner: host.owner, certificates: [] };
    host.listedForTls = settings.get(keys.alwaysFollow);
  },

  route(_route, { policies }, host, { settings }) {
    if (host.listedForTls && settings.get(keys.redirect)) {
      policies.push({
        type: "httpsRedirect",
        status: settings.get(keys.code),
        exceptUnder: settings.get(keys.exempt),
      });
    }
    if (!settings.get(keys.hsts)) return;

    const policy = [`max-age=${settings.get(keys.maxAge)}`];
    if (settings.get(keys.subdomains)) policy.push("includeSubDomains");
    if (settings.get(keys.preload)) policy.push("preload");
    policies.push({
      type: "responseHeaders",
      onlyOverHttps: true,
      set: [["Strict-Transport-Security", [policy.join("; ")]]],
    });
  },
};
