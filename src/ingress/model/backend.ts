import type { TargetRef } from "../../api/kubernetes/services.js";
import type { KubeObject } from "../../api/object.js";
import type { Authority, KeyPair, ProxyFile } from "./material.js";

/** One address that takes a backend's traffic. */
export interface Endpoint {
  address: string;
  port: number;
  /** From 0, which takes only sticky sessions, to 256. */
  weight: number;
  /** What the proxy's reports call it. Its address unless given. */
  name?: string;
  readonly target?: TargetRef;
  /** Words for this endpoint's `server` line alone. */
  options?: string[];
}

/** How a backend is spoken to over TLS. */
export interface BackendTls {
  /** The name to ask for: a fixed one, that of the request's Host, or that which the client asked for. */
  serverName?: { readonly fixed: string } | "host" | "sni";
  /** Without one, the backend's certificate is not verified. */
  authority?: Authority | "system";
  verifyName?: string;
  clientCertificate?: KeyPair;
}

/** Changes to the headers of a request or a response. Values are plain text. */
export interface HeaderChanges {
  readonly set?: readonly (readonly [name: string, value: string])[];
  readonly add?: readonly (readonly [name: string, value: string])[];
  readonly remove?: readonly string[];
}

/** A new path: whole, or in the place of a prefix. */
export type PathChange = { readonly whole: string } | { readonly prefix: string; readonly becomes: string };

/** Something done to each request that reaches a backend. */
export type Filter =
  | { readonly type: "requestHeaders" | "responseHeaders"; readonly changes: HeaderChanges }
  | { readonly type: "rewrite"; readonly host?: string; readonly path?: PathChange }
  | {
      readonly type: "redirect";
      readonly status: number;
      readonly scheme: string;
      readonly host?: string;
      /** Left out of the address unless given. */
      readonly port?: number;
      readonly path?: PathChange;
    }
  | { readonly type: "respond"; readonly status: number };

/** The parts of a backend's configuration, in the order in which they act on a request. */
export const PHASES = ["settings", "redirect", "answer", "guard", "request", "response", "snippet"] as const;
export type Phase = (typeof PHASES)[number];

/**
 * Where a route's traffic goes, and all that is done to it on the way. Routes whose backends have one
 * name and the same settings share one, so they must have the same endpoints too.
 */
export interface Backend {
  /** Such as `NAMESPACE_SERVICE_PORT`. */
  name: string;
  /** Tells apart backends of one name whose endpoints were chosen or weighed differently. */
  variant: string;
  /** The object that hears of it if the proxy refuses the backend. */
  readonly owner: KubeObject | undefined;
  readonly mode: "http" | "tcp";
  endpoints: Endpoint[];
  protocol: "h1" | "h2";
  tls?: BackendTls;
  filters: Filter[];
  /** How long to wait for an answer, in milliseconds. It overrides the keys. */
  timeout?: number;
  /** In the place of endpoints: a DNS name, with its port, whose addresses the proxy finds by itself. */
  lookup?: { readonly target: string; readonly resolver: string; readonly slots: number };
  /** A backend that is asked about each request. It is served under this name on the inner port. */
  consults?: { readonly name: string; readonly backend: Backend };

  /** What keys add in the proxy's own language. No line may name the backend itself. */
  readonly lines: Record<Phase, string[]>;
  /** Words, unquoted, for every `server` line. */
  readonly serverOptions: string[];
  /** Whole sections that `lines` need, such as a `userlist`. Name them after their content. */
  readonly sections: string[];
  readonly files: ProxyFile[];
}

/** A backend with no endpoints and no settings. */
export function newBackend(name: string, owner?: KubeObject, mode: Backend["mode"] = "http"): Backend {
  return {
    name,
    variant: "",
    owner,
    mode,
    endpoints: [],
    protocol: "h1",
    filters: [],
    lines: { settings: [], redirect: [], answer: [], guard: [], request: [], response: [], snippet: [] },
    serverOptions: [],
    sections: [],
    files: [],
  };
}

/** A backend that answers every request with one status. */
export function respondingBackend(status: number): Backend {
  return { ...newBackend(`_status_${status}`), filters: [{ type: "respond", status }] };
}

/** Stands in for a backend that cannot be served as it was asked for: it lets nothing through. */
export function closedBackend(mode: Backend["mode"]): Backend {
  return newBackend(`_closed_${mode}`, undefined, mode);
}
