import http from "node:http";
import https from "node:https";
import type { SecureContext } from "node:tls";
import { urlToHttpOptions } from "node:url";
import { isDeepStrictEqual } from "node:util";
import { type TlsMaterial, tlsContext } from "../../network/tls-context.js";
import { SECOND } from "../../time/clock.js";
import type { ClusterAccess } from "./kubeconfig.js";

/** Idle connections are dropped before a load balancer, which commonly waits 60 s, does so unannounced. */
const KEEP_ALIVE = { keepAlive: true, keepAliveMsecs: 15 * SECOND, timeout: 30 * SECOND };

/** Kept-alive connections to one API server, direct or through a proxy. */
export class ConnectionPool {
  readonly #agent: http.Agent;
  readonly #target: https.RequestOptions;
  readonly #prefix: string;
  #material?: TlsMaterial;
  #tls: https.RequestOptions & { secureContext?: SecureContext } = {};
  #rotations = 0;

  constructor({ server, cluster }: ClusterAccess, agent: http.Agent) {
    const { protocol, hostname, port } = urlToHttpOptions(server);
    const servername = cluster["tls-server-name"];
    this.#agent = agent;
    this.#prefix = server.pathname.replace(/\/$/, "");
    this.#target = {
      protocol,
      hostname,
      port,
      agent,
      rejectUnauthorized: cluster["insecure-skip-tls-verify"] !== true,
      ...(servername && { servername }),
    };
  }

  /** Begins a request. Nothing is sent until it is ended. */
  open(
    method: string,
    path: string,
    headers: http.OutgoingHttpHeaders,
    tls: TlsMaterial,
  ): http.ClientRequest {
    if (tls !== this.#material && !isDeepStrictEqual(tls, this.#material)) {
      // The agent keeps connections apart by their TLS options, which it joins into a name for each request.
      // Rotated credentials need their own, and a short id is much cheaper to join than the PEM texts.
      this.#tls = { secureContext: tlsContext(tls), sessionIdContext: String(++this.#rotations) };
    }
    this.#material = tls;

    const { request } = this.#target.protocol === "http:" ? http : https;
    return request({ ...this.#target, ...this.#tls, method, path: this.#prefix + path, headers });
  }

  /** Where one connection has died unnoticed, the idle ones most likely have too. */
  dropIdle(): void {
    for (const socket of Object.values(this.#agent.freeSockets).flat()) socket?.destroy();
  }

  close(): void {
    this.#agent.destroy();
  }
}

/** The pool for a cluster. Proxy libraries load only where there is a proxy. */
export async function openConnectionPool(access: ClusterAccess): Promise<ConnectionPool> {
  return new ConnectionPool(access, await agentFor(access));
}

async function agentFor({ server, proxy }: ClusterAccess): Promise<http.Agent> {
  const plain = server.protocol === "http:";
  if (!proxy) return plain ? new http.Agent(KEEP_ALIVE) : new https.Agent(KEEP_ALIVE);

  if (/^socks5h?:\/\//.test(proxy)) {
    const { SocksProxyAgent } = await import("socks-proxy-agent");
    // As with kubectl, it is the proxy that resolves the server's name.
    return new SocksProxyAgent(proxy.replace(/^socks5:/, "socks5h:"), { keepAlive: true });
  }
  if (/^https?:\/\//.test(proxy)) {
    const { HttpProxyAgent, HttpsProxyAgent } = await import("hpagent");
    return new (plain ? HttpProxyAgent : HttpsProxyAgent)({ ...KEEP_ALIVE, proxy });
  }
  throw new Error("a proxy-url or HTTPS_PROXY must start with http://, https:// or socks5://");
}
