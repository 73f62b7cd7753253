import { CHALLENGE_PATH } from "../../acme/http01.js";
import type { KubeObject } from "../../api/object.js";
import type { Backend } from "./backend.js";
import type { Listener } from "./listener.js";
import type { PemKeyPair, TlsParameters, TrustedCas } from "./material.js";
import type { ProxySettings } from "./settings.js";

export { CHALLENGE_PATH };

/**
 * A name in lower case; `*.a.test` for one more label; `**.a.test` for two or more; or `ANY_HOST`.
 * A request that matches no route of one is tried on the next.
 */
export type HostPattern = string;
export const ANY_HOST: HostPattern = "";

/** `prefix` goes by whole segments; `begin` by characters, in any case; `regex` from the path's start. */
export interface PathMatch {
  readonly type: "exact" | "prefix" | "begin" | "regex";
  /** For `begin`. */
  readonly caseSensitive?: boolean;
  readonly value: string;
}

/** Whether a path is one that ACME solvers answer. */
export function isChallenge({ type, value }: PathMatch): boolean {
  return type !== "regex" && `${value}/`.startsWith(CHALLENGE_PATH);
}

/** Something more that a request must meet. */
export type RequestCondition =
  | { readonly type: "method"; readonly value: string }
  | {
      readonly type: "header" | "query" | "cookie";
      readonly name: string;
      readonly value: string;
      readonly regex?: boolean;
      /** It only keeps a client with its backend, and adds nothing to the route's precedence. */
      readonly isPin?: boolean;
    }
  | { readonly type: "hostRegex"; readonly value: string }
  /** In any case. */
  | { readonly type: "pathStart"; readonly value: string };

/** A backend and its share of the traffic. */
export interface Share {
  readonly backend: Backend;
  readonly weight: number;
}

/** The fields of everything that is served under a host name on a port. */
export interface Placed {
  port: number;
  host: HostPattern;
  /** The oldest owner wins a conflict. */
  readonly owner: KubeObject | undefined;
  /** The Gateway that serves it, if one does. All that a Gateway admits shares its hosts as equals. */
  readonly gateway?: KubeObject;
}

/** A Gateway's listener, which closes its hosts to the Ingresses of other namespaces than these. */
export interface ListenerClaim extends Placed {
  readonly allowed: "all" | readonly string[];
}

/** Sends the requests that match to its backends. Among equals of one owner, the first given wins. */
export interface HttpRoute extends Placed {
  path: PathMatch;
  conditions: RequestCondition[];
  /** Goes before all other precedence within a host: the lowest first. Most routes have 0. */
  rank: number;
  /** Decides among routes of one path, whatever their conditions: the highest first. */
  priority?: number;
  /**
   * Makes all routes of the host match against the normalized path: decoded, with `.` and `..` resolved and
   * slashes merged, as `normalSpelling` writes it. Templates read that path. The endpoint still gets the
   * original.
   */
  normalizesPath?: boolean;
  /** The route takes only requests that no path matches, so other namespaces' paths may come before it. */
  readonly isFallback?: boolean;
  backends: Share[];
}

/** A route for every request that no route of a lower rank takes. */
export function catchAll(place: Placed, backend: Backend, rank: number): HttpRoute {
  return {
    ...place,
    path: { type: "prefix", value: "/" },
    conditions: [],
    rank,
    isFallback: rank > 0,
    backends: [{ backend, weight: 1 }],
  };
}

/** Sends whole connections to its backends, by the TLS server name unless its host is `ANY_HOST`. */
export interface StreamRoute extends Placed {
  backends: Share[];
}

/** How TLS is ended for a host. That of `ANY_HOST` serves clients that ask for no known name. */
export interface TlsHost extends Placed {
  /** With none, the default certificate is served. */
  certificates: PemKeyPair[];
  clientAuthority?: { readonly authority: TrustedCas; readonly verify: "required" | "optional" };
  /** What differs from the proxy's settings. */
  parameters?: TlsParameters;
  /** A request gets 421 if its host and its connection's server name have different listener IDs. */
  readonly listenerId?: string;
}

/** What one part of a source adds to the model. */
export interface Fragment {
  /** The proxy's global settings. Only one fragment has them. */
  readonly proxy?: {
    readonly settings: ProxySettings;
    /**
     * Simpler settings, best first. They are used if the proxy refuses `proxy` and has no earlier settings to
     * keep.
     */
    readonly fallbacks: readonly ProxySettings[];
    readonly defaultCertificate: PemKeyPair;
  };
  /** Of several on one port, one is kept: that of the proxy's settings, else the oldest. */
  readonly listeners?: readonly Listener[];
  readonly routes?: readonly HttpRoute[];
  readonly streams?: readonly StreamRoute[];
  readonly tlsHosts?: readonly TlsHost[];
  readonly claims?: readonly ListenerClaim[];
  /** Common kinds of backend. The proxy keeps many spares of each, so that a new route needs no reload. */
  readonly expected?: readonly Backend[];
  /** Called when this fragment has taken the place of the part's last. */
  adopted?(): void;
}

/** Something of an owner's that is in the model, and is not served. */
export interface Omission extends Placed {
  /** Whether the proxy refuses it, or an older owner has its place. */
  readonly cause: "refused" | "taken";
  readonly message: string;
}

/** The state of the proxy's ports. */
export interface Ports {
  readonly open: ReadonlyMap<number, Listener["protocol"]>;
  /** Why each of these cannot be listened on. */
  readonly refused: ReadonlyMap<number, string>;
  readonly omissions: readonly Omission[];
}

/** Tells an object's owner what is wrong with it. */
export type Warn = (object: KubeObject | undefined, reason: string, message: string) => void;
