import type { KubeObject } from "../../api/object.js";
import type { Snippet } from "./policies.js";

/** Stands for the socket on which the proxy takes requests from itself. */
export const INNER_PORT = 0;

/** What is logged of each request or connection. */
export type AccessLog = "none" | "usual" | "json" | { readonly snippet: string };

/** The headers that tell endpoints of the client. */
export interface Forwarding {
  /** What to do with the `X-Forwarded-For` that a client sends. */
  readonly forwardedFor: "replace" | "append" | "setIfMissing" | "leave";
  /** A header that keeps the original value when `X-Forwarded-For` is replaced. */
  readonly originalHeader?: string;
  /** A header for the client's address alone. */
  readonly addressHeader?: string;
  /** What to do with `X-Forwarded-Host`, `X-Forwarded-Port` and `Forwarded`. The last is never set. */
  readonly hostHeaders: "remove" | "set" | "leave";
  /** Proxies that are trusted to set those headers, the scheme and the client's address. */
  readonly trustedProxies?: { readonly ranges: readonly string[]; readonly addressHeader: string };
  /** Clients' own headers that begin with this are removed. */
  readonly certificateHeaderPrefix: string;
  /**
   * For a port behind a load balancer that ends TLS. With `all`, every request counts as HTTPS. With
   * `told`, only one whose `X-Forwarded-Proto` says so, and the others are redirected. `toldOrDirect`
   * also serves one without that header, as plain HTTP.
   */
  readonly offloaded?: "all" | "told" | "toldOrDirect";
}

/** A port that the proxy listens on. */
export interface Listener {
  readonly port: number;
  /**
   * `http` and `https` serve routes, and `https` passes streams through beside them. `tcp` serves streams
   * as they come, and `tls` serves them after it has ended TLS.
   */
  readonly protocol: "http" | "https" | "tcp" | "tls";
  readonly owner: KubeObject | undefined;
  /** Such as `127.0.0.1:80`. */
  addresses: string[];
  acceptsProxyProtocol: boolean;
  /** Whether a matching route gets an ACME challenge before our own ACME client does. */
  sharesChallenges?: boolean;
  /** It refuses every connection, since a guard of its own cannot be applied. */
  isClosed?: boolean;
  /** The protocols offered in the TLS handshake, with commas between them. */
  alpn?: string;
  /** For `https`: it serves HTTP/3 too, and sends clients to this UDP port for it. */
  http3?: { readonly advertisedPort: number };
  /** A bad client certificate passes the handshake, so that the route's policy can say what is wrong. */
  routesJudgeCertificates?: boolean;
  /** For `http`: the port that takes this one's place in a redirect to HTTPS. */
  httpsPort?: number;
  forwarding?: Forwarding;
  log?: AccessLog;
  /** The same for the connections to an `https` listener that has passthrough hosts. */
  passthroughLog?: AccessLog;
  readonly snippets: {
    /** Options for each socket. */
    socket?: Snippet;
    /** Before all other rules. */
    early?: Snippet;
    /** Just before a route is chosen. */
    late?: Snippet;
    /** For the connections to an `https` listener that has passthrough hosts. */
    passthrough?: Snippet;
  };
}

/** A listener on one address, which may be empty for all of IPv4. */
export function newListener(
  protocol: Listener["protocol"],
  address: string,
  port: number,
  owner?: KubeObject,
): Listener {
  return {
    port,
    protocol,
    owner,
    addresses: [`${address}:${port}`],
    acceptsProxyProtocol: false,
    snippets: {},
  };
}
