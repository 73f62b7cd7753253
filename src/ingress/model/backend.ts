import type { TargetRef } from "../../api/kubernetes/services.js";
import type { KubeObject, ObjectRef } from "../../api/object.js";
import { fingerprint, type PemKeyPair, type TlsParameters, type TrustedCas } from "./material.js";
import type { Header, Policy, Snippet } from "./policies.js";
import type { Template } from "./template.js";

/** One address that takes a backend's traffic. */
export interface Endpoint {
  address: string;
  port: number;
  /** From 0, which takes only sticky sessions, to 256. */
  weight: number;
  /** What the proxy's reports call it. Its address unless given. */
  name?: string;
  readonly target?: TargetRef;
  /** A number by which hashing knows it, the same on every replica. */
  id?: number;
  /** Its value of the affinity cookie, if that has no `secret`. */
  cookie?: string;
  /** The address to connect from. */
  sourceAddress?: string;
}

/** How a backend is spoken to over TLS. */
export interface BackendTls {
  /** The name to ask for: a fixed one, that of the request's Host, or that which the client asked for. */
  serverName?: { readonly fixed: string } | "host" | "sni";
  /** Without one, the backend's certificate is not verified. */
  authority?: TrustedCas | "system";
  verifyName?: string;
  clientCertificate?: PemKeyPair;
  parameters?: TlsParameters;
}

/** How a FastCGI application is called. */
export interface FastCgi {
  /** The script for a path that ends with a slash. */
  readonly index?: string;
  readonly parameters: readonly Header[];
}

/** How an endpoint is chosen. */
export type Balancing =
  | { readonly by: "roundRobin" | "leastConnections" | "random" }
  | { readonly by: "hash"; readonly key: Template }
  | { readonly by: "snippet"; readonly words: Snippet };

/** Keeps each client with one endpoint, by a cookie. Times are in seconds. */
export interface Affinity {
  readonly cookie: string;
  /** Whether the proxy sets a cookie of its own, or rewrites or prefixes the endpoint's. */
  readonly mode: "insert" | "rewrite" | "prefix";
  /**
   * If set, the cookie's value is a hash of the endpoint's address. If not, adding an endpoint needs a
   * reload.
   */
  readonly secret?: string;
  /** The endpoint never sees the cookie, and shared caches do not store an answer that sets it. */
  readonly isPrivate?: boolean;
  /** A cookie of that name that the endpoint sets is left alone. */
  readonly preserve?: boolean;
  readonly httpOnly?: boolean;
  readonly secure?: boolean;
  readonly sameSite?: "None" | "Lax" | "Strict";
  domains?: readonly string[];
  readonly path?: string;
  /** How long the browser keeps it. */
  readonly maxAge?: number;
  /** After how long without a request, and after how long in all, the proxy ignores it. */
  readonly idleTimeout?: number;
  readonly lifetime?: number;
  readonly snippet?: Snippet;
}

/** In milliseconds. Any that a backend does not set comes from the proxy's settings. */
export interface Timeouts {
  connect?: number;
  requestHeaders?: number;
  /** Until a connection's next request. */
  keepAlive?: number;
  queue?: number;
  /** How long an endpoint may be silent. */
  response?: number;
  halfClosed?: number;
  tunnel?: number;
}

/** When a request is sent again, to another endpoint. */
export interface Retries {
  /** How many times, after the first. */
  readonly attempts: number;
  readonly on: readonly ("connectFailure" | "brokenResponse" | "timeout")[];
  readonly statuses?: readonly number[];
  /** Whether POST and PATCH are retried even after an endpoint has received them. */
  readonly nonIdempotent?: boolean;
}

/** Times are in milliseconds. */
export interface HealthCheck {
  readonly interval: number;
  /** Healthy endpoints are checked only once a minute, until a connection to them fails. */
  readonly onlyAfterFailure?: boolean;
  /** A path to ask for. Without one, a connection is enough. */
  readonly path?: string;
  readonly address?: string;
  readonly port?: number;
  readonly rise?: number;
  readonly fall?: number;
}

/** A program beside each endpoint that tells its state and weight. */
export interface Agent {
  readonly port: number;
  readonly address?: string;
  readonly interval?: number;
  readonly greeting?: string;
}

/**
 * Where a route's traffic goes, and all that is done to it on the way. Routes whose backends have one
 * name and the same settings share one, so they must have the same endpoints too.
 */
export interface Backend {
  /** Such as `NAMESPACE_SERVICE_PORT`. */
  name: string;
  /** Tells apart backends of one name whose endpoints were chosen or weighed differently. */
  variant: string;
  /** The object that gets the Event if the proxy refuses the backend. */
  readonly owner: KubeObject | undefined;
  /** The Service that it stands for, for metrics and logs. */
  service?: ObjectRef;
  readonly mode: "http" | "tcp";
  endpoints: Endpoint[];
  /** Replaces `endpoints`: a DNS name and a port. The proxy resolves the name by itself. */
  lookup?: { readonly target: string; readonly resolver: string; readonly slots: number };
  protocol: "h1" | "h2";
  /** If set, the backend speaks FastCGI instead of `protocol`. */
  fastCgi?: FastCgi;
  tls?: BackendTls;
  /** The PROXY protocol to speak. `v2-ssl` tells of the client's TLS too, and `v2-ssl-cn` of its name. */
  proxyProtocol?: "v1" | "v2" | "v2-ssl" | "v2-ssl-cn";
  balancing?: Balancing;
  affinity?: Affinity;
  readonly timeouts: Timeouts;
  /** In milliseconds: how long an endpoint may take none of a body. `timeouts.response` unless set. */
  sendTimeout?: number;
  retries?: Retries;
  healthCheck?: HealthCheck;
  agent?: Agent;
  /** How many requests one endpoint is given at a time, and how many more may wait for it. */
  capacity?: { readonly active?: number; readonly queued?: number };
  policies: Policy[];
}

/** A backend with no endpoints and no settings. */
export function newBackend(name: string, owner?: KubeObject, mode: Backend["mode"] = "http"): Backend {
  return { name, variant: "", owner, mode, endpoints: [], protocol: "h1", timeouts: {}, policies: [] };
}

/** A backend that answers every request with one status. */
export function respondingBackend(status: number): Backend {
  return { ...newBackend(`_status_${status}`), policies: [{ type: "respond", status }] };
}

/** Stands in for a backend that cannot be served as it was asked for: it lets nothing through. */
export function closedBackend(mode: Backend["mode"]): Backend {
  return newBackend(`_closed_${mode}`, undefined, mode);
}

/** The backends that these policies call, such as authentication services. */
export function consultedBy(policies: readonly Policy[]): Backend[] {
  return policies.flatMap((policy) => {
    if (policy.type === "anyOf") return consultedBy(policy.guards);
    return "service" in policy ? [policy.service] : [];
  });
}

/** The statuses for which a service makes a backend's error pages. */
export function pagedStatusesOf({ policies }: Backend): readonly number[] {
  return policies.find((policy) => policy.type === "errorService")?.statuses ?? [];
}

/** The host name under which such a service is served on the inner port. */
export function innerName({ name, variant }: Backend): string {
  return fingerprint(`${name} ${variant}`);
}

/** The copy of a backend that counts bodies of no announced length, if it asks for one. */
export function countingCopyOf(backend: Backend): Backend | undefined {
  const asks = (policy: Policy): boolean => policy.type === "bodyLimit" && policy.counts === "apart";
  if (!backend.policies.some(asks)) return undefined;
  const policies = backend.policies.map((policy) =>
    policy.type === "bodyLimit" ? { ...policy, counts: true } : policy,
  );
  return { ...backend, name: `${backend.name}_counting`, healthCheck: undefined, policies };
}
