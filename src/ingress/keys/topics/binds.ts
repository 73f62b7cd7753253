import { type Listener, newListener } from "../../model/listener.js";
import { type Context, type Key, key, type Topic, type ValueType } from "../key.js";
import { bindAddress, boolean, listOf, matching, oneOf, port, wholeNumber, words } from "../values.js";

/** The ports on which a group of Ingresses is served. */
export interface IngressPorts {
  readonly http: number;
  readonly https: number;
}

const frontend: ValueType<IngressPorts & { id: string }> = {
  expects: "a line such as internal=8080/8443",
  parse(text) {
    const [, id, ...numbers] = /^([a-z][a-z0-9]{0,19})=(\d+)\/(\d+)$/i.exec(text) ?? [];
    const [http, https] = numbers.map(port.parse);
    return id && http && https && http !== https ? { id, http, https } : undefined;
  },
};

function bindKey(name: string, what: string): Key<string[]> {
  const type = words(
    /(?:(?:ipv[46]@)?[\da-fA-F:.*[\]]*:\d+,?)+|v4v6|v6only|accept-proxy|transparent|defer-accept|tfo|(?:interface|mss|backlog|maxconn|name|tcp-ut) [\w.-]+/,
    "addresses such as :80,:::80, and then socket options such as v4v6",
  );
  const meaning = `The addresses, with commas between them, and socket options for ${what}. It overrides the port and the address.`;
  return key({ name, scope: "frontend", type, meaning });
}

/** The keys that say where the proxy listens. */
export const bindKeys = {
  httpPort: key({
    name: "http-port",
    scope: "global",
    type: port,
    default: "80",
    meaning: "The port for plain HTTP.",
  }),
  httpsPort: key({
    name: "https-port",
    scope: "global",
    type: port,
    default: "443",
    meaning: "The port for HTTPS.",
  }),
  httpAddress: key({
    name: "bind-ip-addr-http",
    scope: "frontend",
    type: bindAddress,
    meaning: "The address for HTTP and HTTPS. Every address unless set.",
  }),
  tcpAddress: key({
    name: "bind-ip-addr-tcp",
    scope: "global",
    type: bindAddress,
    meaning: "The address for TCP services. Every address unless set.",
  }),
  ipMode: key({
    name: "ip-mode",
    scope: "global",
    type: oneOf("v4", "v6", "v4v6"),
    default: "v4",
    meaning:
      "The IP versions on which ports for traffic listen, where no address is set. `--ip-mode` sets it too.",
  }),
  http3: key({
    name: "http3",
    scope: "global",
    type: boolean,
    default: "false",
    meaning: "Serves HTTP/3 on the UDP port of `https-port`, if HAProxy was built with QUIC.",
  }),
  http3Port: key({
    name: "http3-advertised-port",
    scope: "global",
    type: port,
    default: "443",
    meaning: "The UDP port at which clients reach HTTP/3, for the header `Alt-Svc`.",
  }),
  http: bindKey("bind-http", "plain HTTP"),
  https: bindKey("bind-https", "HTTPS"),
  offloaded: {
    ...bindKey("bind-http-passthrough", "HTTP from a load balancer that has ended TLS"),
    formerNames: ["bind-fronting-proxy"],
  },
  allowLocal: key({
    name: "allow-local-bind",
    scope: "global",
    type: boolean,
    default: "false",
    meaning:
      "Lets annotations set `bind-http`, `bind-https` and `bind-http-passthrough`, for the ports of their `http-frontend`.",
  }),
  proxyProtocol: key({
    name: "use-proxy-protocol",
    scope: "frontend",
    type: boolean,
    default: "false",
    meaning: "HTTP and HTTPS connections must begin with a PROXY protocol header.",
  }),
  frontends: key({
    name: "http-frontends",
    scope: "global",
    type: listOf(frontend),
    meaning: "More pairs of ports, one a line, as `ID=HTTP/HTTPS`. They are open while an Ingress uses them.",
  }),
  frontend: key({
    name: "http-frontend",
    scope: "frontend",
    type: matching(/^\w+$/, "an ID of http-frontends"),
    guards: true,
    meaning:
      "Serves the Ingress on the ports of this ID alone. With an unknown ID it is not served. Not in the global ConfigMap.",
  }),
  isOffloaded: key({
    name: "http-passthrough",
    scope: "frontend",
    type: boolean,
    default: "false",
    meaning:
      "The HTTP port is behind a load balancer that ends TLS. Its requests count as HTTPS, and keep their `X-Forwarded-Proto` and `X-SSL-*` headers.",
  }),
  offloadedPort: key({
    name: "http-passthrough-port",
    formerNames: ["fronting-proxy-port", "https-to-http-port"],
    scope: "global",
    type: wholeNumber(0, 65535),
    meaning:
      "An extra port that works like `http-passthrough`, beside the HTTP port. Let only the load balancer reach it.",
  }),
  createDefault: key({
    name: "create-default-frontends",
    scope: "global",
    type: boolean,
    needless: true,
    meaning: "The HTTP and HTTPS ports are always open, so that the first Ingress needs no reload.",
  }),
};

/** Where HTTP and HTTPS listeners listen. */
export const httpAddress = bindKeys.httpAddress;
/** Where TCP listeners listen. */
export const tcpAddress = bindKeys.tcpAddress;

/** The port for a load balancer that ends TLS. Older releases opened it by `bind-fronting-proxy` alone. */
export function offloadedPort({ settings }: Context): number | undefined {
  const port = settings.get(bindKeys.offloadedPort);
  if (port || !settings.origin(bindKeys.offloaded)?.values.has("bind-fronting-proxy")) return port;
  return Number(/:(\d+)(,|$)/.exec(settings.get(bindKeys.offloaded)?.[0] ?? "")?.[1]) || undefined;
}

/** Whether a listener's requests come from a load balancer that has ended their TLS. */
export function isOffloaded({ protocol, port }: Listener, context: Context): boolean {
  return (
    protocol === "http" && (context.settings.get(bindKeys.isOffloaded) || port === offloadedPort(context))
  );
}

function listenerOn(
  protocol: "http" | "https",
  port: number,
  owner: Listener["owner"],
  context: Context,
): Listener {
  const { settings, view } = context;
  const listener = newListener(protocol, settings.get(httpAddress) ?? "", port, owner);
  const bind = isOffloaded(listener, context) ? bindKeys.offloaded : bindKeys[protocol];
  const origin = settings.origin(bind);
  if (origin && !origin.trusted && !settings.get(bindKeys.allowLocal)) {
    view.warn(
      origin.object,
      "InvalidKey",
      `${bind.name} takes "allow-local-bind: true" in the global ConfigMap; it is ignored`,
    );
    return listener;
  }

  // The global ConfigMap's addresses are those of the default ports.
  const [addresses, ...options] =
    (owner?.kind !== "Ingress" || settings.isLocal(bind) ? settings.get(bind) : undefined) ?? [];
  if (addresses) listener.addresses = addresses.split(",").filter(Boolean);
  listener.snippets.socket = options;
  return listener;
}

/** The listeners for Ingresses on a pair of ports. */
export function listenersOn(
  { http, https }: IngressPorts,
  owner: Listener["owner"],
  context: Context,
): Listener[] {
  const secure = listenerOn("https", https, owner, context);
  secure.routesJudgeCertificates = true;
  return [listenerOn("http", http, owner, context), secure];
}

export const binds: Topic = {
  title: "Ports and addresses",
  keys: Object.values(bindKeys),

  proxy(proxy, context) {
    const { settings } = context;
    const ports = { http: settings.get(bindKeys.httpPort), https: settings.get(bindKeys.httpsPort) };
    proxy.listeners.push(...listenersOn(ports, proxy.owner, context));
    const offloaded = offloadedPort(context);
    if (offloaded && offloaded !== ports.http)
      proxy.listeners.push(listenerOn("http", offloaded, proxy.owner, context));
  },

  listener(listener, { settings }) {
    const { port, snippets } = listener;
    const ipMode = settings.get(bindKeys.ipMode);
    if (ipMode !== "v4" && listener.addresses.join() === `:${port}`) {
      listener.addresses = [...(ipMode === "v4v6" ? listener.addresses : []), `:::${port}`];
      snippets.socket = [...(snippets.socket ?? []), "v6only"];
    }
    if (
      listener.protocol === "https" &&
      port === settings.get(bindKeys.httpsPort) &&
      settings.get(bindKeys.http3)
    )
      listener.http3 = { advertisedPort: settings.get(bindKeys.http3Port) };
    if (listener.protocol === "http" || listener.protocol === "https") {
      listener.acceptsProxyProtocol = settings.get(bindKeys.proxyProtocol);
    }
  },
};
