import { servableKeyPair } from "../../inputs/certificates.js";
import { type Key, key, type Topic } from "../key.js";
import { secretOfKey } from "../references.js";
import { bindAddress, boolean, matching, secretName, wholeNumber } from "../values.js";
import { response } from "./responses.js";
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
      type: wholeNumber(0, 65535),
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

  proxy({ statusPages }, context) {
    const { settings } = context;
    const placeOf = ({ name, port, address }: Page): { address: string; snippet: string[] } => ({
      address: `${settings.get(address) ?? ""}:${settings.get(port)}`,
      snippet: linesForProxy(context, name),
    });

    if (settings.get(healthz.port)) statusPages.push({ type: "healthz", ...placeOf(healthz) });
    if (settings.get(prometheus.port))
      statusPages.push({
        type: "prometheus",
        ...placeOf(prometheus),
        root: settings.get(keys.root) ?? METRICS_HINT,
      });
    if (!settings.get(stats.port)) return;
    statusPages.push({
      type: "stats",
      ...placeOf(stats),
      login: settings.get(keys.auth),
      acceptsProxyProtocol: settings.get(keys.proxyProtocol),
      certificate: secretOfKey(keys.certificate, "crt", context, servableKeyPair),
    });
  },
};
