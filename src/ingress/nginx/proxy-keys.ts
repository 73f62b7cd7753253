/** The keys of the ConfigMap that hold for the whole proxy, and so for the other dialects too. */
import type { View } from "../inputs/source.js";
import { RouteRefusal, type ValueType } from "../keys/key.js";
import type { Settings } from "../keys/settings.js";
import { boolean, time, token, wholeNumber } from "../keys/values.js";
import type { Forwarding } from "../model/listener.js";
import type { ProxySettings } from "../model/settings.js";
import { annotation } from "./annotation.js";
import { nginxSettings } from "./layers.js";
import { tlsVersions, versionRange } from "./topics/protocols.js";
import { ranges, seconds, size } from "./values.js";

const global = { scope: "global" } as const;

/** `NUMBER SIZE`, read as their product. HAProxy has one buffer for all headers. */
const buffers: ValueType<number> = {
  expects: "a number and a size, such as 4 16k, of at most 1m together",
  parse(text) {
    const [, count, each = ""] = /^(\d+) +(\S+)$/.exec(text) ?? [];
    const bytes = Number(count) * (size.parse(each) ?? Number.NaN);
    return bytes <= 2 ** 20 ? bytes : undefined;
  },
};

const keys = {
  headerBytes: annotation(
    "large-client-header-buffers",
    buffers,
    "Raises the limit on the headers of a message.",
    global,
  ),
  trusts: annotation(
    "use-forwarded-headers",
    boolean,
    "Believes the `X-Forwarded-*` headers of a proxy before this one, and takes the client's address from them.",
    global,
  ),
  realIp: annotation("enable-real-ip", boolean, "The same.", {
    ...global,
    differs: "The scheme, the host and the port are believed too.",
  }),
  proxies: annotation("proxy-real-ip-cidr", ranges, "The addresses of such proxies.", {
    ...global,
    default: "0.0.0.0/0",
    guards: true,
  }),
  header: annotation("forwarded-for-header", token, "Their header for the client's address.", {
    ...global,
    default: "X-Forwarded-For",
  }),
  appends: annotation("compute-full-forwarded-for", boolean, "Appends to their `X-Forwarded-For`.", global),
  http2: annotation("use-http2", boolean, "Offers clients HTTP/2.", { ...global, default: "true" }),
  versions: annotation(
    "ssl-protocols",
    tlsVersions,
    "The lowest and the highest version of TLS for clients.",
    global,
  ),
  keepAlive: annotation("keep-alive", seconds, "How long to wait for a connection's next request.", global),
  headerTime: annotation("client-header-timeout", seconds, "How long a request's headers may take.", global),
  bodyTime: annotation("client-body-timeout", seconds, "How long a client may be silent.", global),
  connections: annotation(
    "max-worker-connections",
    wholeNumber(),
    "The most connections of the whole proxy.",
    global,
  ),
  stopTime: annotation(
    "worker-shutdown-timeout",
    time,
    "How long a replaced process keeps its connections.",
    global,
  ),
};

export const proxyKeys = Object.values(keys);

function trustedProxiesOf(settings: Settings, view: View): Forwarding["trustedProxies"] {
  if (!settings.get(keys.trusts) && !settings.get(keys.realIp)) return undefined;
  try {
    return { ranges: settings.get(keys.proxies), addressHeader: settings.get(keys.header) };
  } catch (error) {
    if (!(error instanceof RouteRefusal)) throw error;
    view.warn(error.object, "InvalidKey", `${error.message}; no proxy is trusted`);
    return undefined;
  }
}

/** Applies these keys, and what the dialect needs of every port. */
export function adjustProxy(proxy: ProxySettings, view: View): void {
  const settings = nginxSettings(view);
  const { timeouts, process } = proxy;
  proxy.normalizesPaths = true;
  timeouts.keepAlive = settings.get(keys.keepAlive) || timeouts.keepAlive;
  timeouts.requestHeaders = settings.get(keys.headerTime) || timeouts.requestHeaders;
  timeouts.client = settings.get(keys.bodyTime) || timeouts.client;
  process.maxConnections = settings.get(keys.connections) || process.maxConnections;
  process.stopTimeout = settings.get(keys.stopTime) || process.stopTimeout;
  process.maxHeaderBytes =
    Math.max(settings.get(keys.headerBytes) ?? 0, process.maxHeaderBytes ?? 0) || undefined;
  const versions = settings.get(keys.versions);
  if (versions) proxy.tls = { ...proxy.tls, ...versionRange(versions) };

  const trustedProxies = trustedProxiesOf(settings, view);
  for (const listener of proxy.listeners) {
    const { forwarding } = listener;
    if (listener.alpn && !settings.get(keys.http2)) listener.alpn = "http/1.1";
    listener.forwarding = forwarding && {
      ...forwarding,
      hostHeaders: forwarding.hostHeaders === "remove" ? "set" : forwarding.hostHeaders,
      trustedProxies: trustedProxies ?? forwarding.trustedProxies,
      forwardedFor: trustedProxies && settings.get(keys.appends) ? "append" : forwarding.forwardedFor,
    };
  }
}
