import { quote } from "../../haproxy/text.js";
import { type Backend, respondingBackend } from "../../model/backend.js";
import { CHALLENGE_PATH } from "../../model/routing.js";
import { type Context, key, type Topic } from "../key.js";
import { boolean, integer, listOf, redirectCode, urlPath } from "../values.js";
import { bindKeys } from "./binds.js";

/** A condition for every rule that redirects: ACME challenges must be answered where they are asked. */
export const NOT_A_CHALLENGE = `!{ path_beg ${CHALLENGE_PATH} }`;

/** Holds for a request whose TLS a load balancer has ended. */
const OFFLOADED = "{ var(txn.offloaded) -m found }";

/** A condition that holds for all paths but ACME's and those that begin with one of these. */
export function exceptUnder(paths: readonly string[] = []): string {
  return [NOT_A_CHALLENGE, ...paths.map((path) => `!{ path_beg ${quote(path)} }`)].join(" ");
}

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
    meaning: "Whether `ssl-redirect` holds for such a host.",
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
    type: integer(),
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

function redirectLine(condition: string, settings: Context["settings"]): string {
  return `http-request redirect prefix https://%[var(txn.https_host)] code ${settings.get(keys.code)} if ${condition}`;
}

/** The backend for plain HTTP to a host that has nothing but HTTPS. */
export function httpsRedirect({ settings }: Context): Backend {
  const backend = { ...respondingBackend(404), name: "_redirect_https" };
  backend.lines.redirect.push(redirectLine(NOT_A_CHALLENGE, settings));
  return backend;
}

export const https: Topic = {
  title: "HTTPS",
  keys: Object.values(keys),

  /** A client that names our HTTP port has reached us directly, so a redirect names our HTTPS port. */
  listener({ protocol, port, late }, { settings }) {
    if (protocol !== "http") return;
    const shared = { http: settings.get(bindKeys.httpPort), https: settings.get(bindKeys.httpsPort) };
    const pair = [shared, ...(settings.get(bindKeys.frontends) ?? [])].find(({ http }) => http === port);
    const moved = pair ? `,regsub(:${pair.http}$,:${pair.https})` : "";
    late.push(`http-request set-var(txn.https_host) ${quote(`req.fhdr(host)${moved}`)}`);
  },

  host(host, { settings }) {
    if (host.tls || !settings.get(keys.alwaysAdd)) return;
    host.tls = { port: 0, host: host.name, owner: host.owner, certificates: [], options: [] };
    host.listedForTls = settings.get(keys.alwaysFollow);
  },

  route(_route, { lines }, host, { settings }) {
    if (host.listedForTls && settings.get(keys.redirect)) {
      const isPlain = `!{ ssl_fc } !${OFFLOADED} ${exceptUnder(settings.get(keys.exempt))}`;
      lines.redirect.unshift(redirectLine(isPlain, settings));
    }
    if (!settings.get(keys.hsts)) return;

    const policy = [`max-age=${settings.get(keys.maxAge)}`];
    if (settings.get(keys.subdomains)) policy.push("includeSubDomains");
    if (settings.get(keys.preload)) policy.push("preload");
    lines.response.unshift(
      `http-after-response set-header Strict-Transport-Security ${quote(policy.join("; "))} if { ssl_fc } || ${OFFLOADED}`,
    );
  },
};
