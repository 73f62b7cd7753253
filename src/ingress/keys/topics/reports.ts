import { quote, section } from "../../haproxy/text.js";
import { keyPairOf } from "../../inputs/certificates.js";
import { contentFile } from "../../model/material.js";
import type { ProxySettings } from "../../model/routing.js";
import { type Context, type Key, key, type Topic } from "../key.js";
import { secretOfKey } from "../references.js";
import { bindAddress, boolean, integer, matching, secretName } from "../values.js";
import { response, returning } from "./responses.js";
import { linesForProxy } from "./snippets.js";

/** A page of HAProxy's own, on a port of its own. */
interface Page {
  readonly name: string;
  readonly port: Key<number>;
  readonly address: Key<string>;
}

function page(name: string, byDefault: string, what: string): Page {
  return {
    name,
    port: key({
      name: `${name}-port`,
      scope: "global",
      type: integer(0, 65535),
      default: byDefault,
      meaning: `The port of ${what}. 0 for none.`,
    }),
    address: key({
      name: `bind-ip-addr-${name}`,
      scope: "global",
      type: bindAddress,
      guards: true,
      meaning: "Its address. Every IPv4 address unless set.",
    }),
  };
}

const healthz = page("healthz", "10253", "HAProxy's `/healthz`");
const prometheus = page("prometheus", "0", "HAProxy's `/metrics`");
const stats = page("stats", "1936", "HAProxy's statistics page");

const keys = {
  auth: key({
    name: "stats-auth",
    scope: "global",
    type: matching(/^[^:\p{Cc}]+:\P{Cc}+$/u, "USER:PASSWORD"),
    guards: true,
    meaning: "`USER:PASSWORD` for the statistics page.",
  }),
  proxyProtocol: key({
    name: "stats-proxy-protocol",
    scope: "global",
    type: boolean,
    default: "false",
    meaning: "Connections to it must begin with a PROXY protocol header.",
  }),
  certificate: key({
    name: "stats-ssl-cert",
    scope: "global",
    type: secretName,
    guards: true,
    meaning: "A Secret with which it is served over TLS. While that cannot be used, the page is off.",
  }),
  root: key({
    name: "http-response-prometheus-root",
    scope: "global",
    type: response,
    meaning: "The answer for `/` on the port of the metrics.",
  }),
};

const METRICS_HINT = { headers: [], body: "The metrics are at /metrics.\n" };

function statsOptions(proxy: ProxySettings, context: Context): string[] {
  const options = context.settings.get(keys.proxyProtocol) ? ["accept-proxy"] : [];
  const pair = secretOfKey(keys.certificate, "crt", context, keyPairOf);
  if (!pair) return options;
  const file = contentFile(context.view.options.dataFolder, "cert", pair.pem);
  proxy.files.push(file);
  return [...options, "ssl", "crt", file.path];
}

export const reports: Topic = {
  title: "Statistics, health and metrics",
  keys: [
    stats.port,
    stats.address,
    keys.auth,
    keys.proxyProtocol,
    keys.certificate,
    healthz.port,
    healthz.address,
    prometheus.port,
    prometheus.address,
    keys.root,
  ],

  proxy(proxy, context) {
    const { settings } = context;
    const serve = (
      { name, port, address }: Page,
      lines: readonly string[],
      options: readonly string[] = [],
    ): void => {
      if (!settings.get(port)) return;
      const bind = [`${settings.get(address) ?? ""}:${settings.get(port)}`, ...options].map(quote).join(" ");
      proxy.sections.push(
        section(`frontend ${name}`, [`bind ${bind}`, "no log", ...linesForProxy(context, name), ...lines]),
      );
    };

    serve(healthz, ["monitor-uri /healthz", "http-request return status 404"]);
    serve(prometheus, [
      "http-request use-service prometheus-exporter if { path /metrics }",
      `http-request ${returning(200, settings.get(keys.root) ?? METRICS_HINT)} if { path / }`,
      "http-request return status 404",
    ]);
    const auth = settings.get(keys.auth);
    serve(
      stats,
      ["stats enable", "stats uri /", "stats show-legends", ...(auth ? [`stats auth ${quote(auth)}`] : [])],
      statsOptions(proxy, context),
    );
  },
};
