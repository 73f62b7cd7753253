import type { LookupFunction } from "node:net";
import type { ConnectionOptions } from "node:tls";
import { Agent, Dispatcher, ProxyAgent } from "undici";
import { environmentProxy } from "./environment-proxy.js";
import { type TlsMaterial, tlsContext } from "./tls-context.js";

/** How to speak to servers outside the cluster's API. */
export interface OutboundOptions
  extends Pick<Agent.Options, "connections" | "headersTimeout" | "bodyTimeout" | "maxResponseSize"> {
  readonly tls?: TlsMaterial & Pick<ConnectionOptions, "servername" | "rejectUnauthorized">;
  /** Resolves the names of servers that are reached without a proxy. */
  readonly lookup?: LookupFunction;
}

/**
 * The one way out to HTTP servers: a dispatcher for undici that takes its proxies and its roots from the
 * environment as a Go program does.
 */
export class Outbound extends Dispatcher {
  readonly #options: OutboundOptions;
  /** By the scheme and the proxy's URL. Each is made at its first request. */
  readonly #routes = new Map<string, Dispatcher>();
  #closed = false;

  constructor(options: OutboundOptions = {}) {
    super();
    this.#options = options;
  }

  override dispatch(request: Dispatcher.DispatchOptions, handler: Dispatcher.DispatchHandler): boolean {
    if (this.#closed) throw new Error("the client is closed");
    const server = new URL(request.origin ?? "");
    const proxy = environmentProxy(server, process.env);
    const key = `${server.protocol}${proxy ?? ""}`;
    const route = this.#routes.get(key) ?? this.#open(server.protocol === "https:", proxy);
    this.#routes.set(key, route);
    return route.dispatch(request, handler);
  }

  override async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#routes.values()].map((route) => route.close()));
  }

  override async destroy(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#routes.values()].map((route) => route.destroy()));
  }

  #open(secure: boolean, proxy: string | undefined): Dispatcher {
    const {
      tls: { servername, rejectUnauthorized = true, ...material } = {},
      lookup,
      ...limits
    } = this.#options;
    const tls = secure ? { secureContext: tlsContext(material), servername, rejectUnauthorized } : {};
    if (!proxy) return new Agent({ ...limits, connect: { ...tls, lookup, autoSelectFamily: true } });

    // The value is not quoted, since it may hold a password.
    if (!/^(https?|socks5h?):\/\//.test(proxy) || !URL.canParse(proxy)) {
      const variable = secure ? "HTTPS_PROXY" : "HTTP_PROXY";
      throw new Error(`${variable} must be HOST:PORT, or a URL with http://, https:// or socks5://`);
    }
    return new ProxyAgent({
      ...limits,
      uri: proxy.replace(/^socks5h:/, "socks5:"),
      // Proxies commonly allow CONNECT to port 443 alone, so plain HTTP is handed over as it is.
      proxyTunnel: false,
      requestTls: tls,
      proxyTls: proxy.startsWith("https:") ? { secureContext: tlsContext({}) } : undefined,
    });
  }
}
