import type { KubeObject } from "../../api/object.js";
import type { Timeouts } from "./backend.js";
import type { Listener } from "./listener.js";
import type { PemKeyPair, TlsParameters } from "./material.js";
import type { Page, Snippet } from "./policies.js";

/** A set of name servers. Times are in milliseconds. */
export interface NameServers {
  readonly name: string;
  /** As `ADDRESS:PORT`. */
  readonly nameservers: readonly string[];
  readonly longestAnswer: number;
  /** How long an answer is used, and how long an address is kept after it has left the answers. */
  readonly validFor: number;
  readonly obsoleteFor: number;
  readonly retryAfter: number;
}

/** A page about the proxy itself, on a port of its own. */
export type StatusPage = { readonly address: string; readonly snippet?: Snippet } & (
  | { readonly type: "healthz" }
  | { readonly type: "prometheus"; readonly root: Page }
  | {
      readonly type: "stats";
      /** As `USER:PASSWORD`. */
      readonly login?: string;
      readonly acceptsProxyProtocol: boolean;
      readonly certificate?: PemKeyPair;
    }
);

/** Where the proxy's log goes. */
export interface LogTarget {
  /** `ADDRESS:PORT`, the path of a socket, or `stdout`. */
  readonly endpoint: string;
  readonly envelope: "rfc5424" | "rfc3164" | "raw";
  readonly longestLine: number;
  readonly tag: string;
}

/** The proxy's process. */
export interface ProcessSettings {
  maxConnections?: number;
  /** For all the headers of one message. */
  maxHeaderBytes?: number;
  threads?: number;
  /** Which thread runs on which CPU. */
  pinning?: "inOrder" | { readonly snippet: string };
  /** How many reloads a replaced process may outlive. */
  maxReloads?: number;
  /** How long a replaced process keeps its connections, in milliseconds. */
  stopTimeout?: number;
  user?: string;
  group?: string;
  /** Whether it shuts itself in an empty folder. */
  chroot?: boolean;
}

/** What holds for the whole proxy. */
export interface ProxySettings {
  readonly owner: KubeObject | undefined;
  readonly listeners: Listener[];
  readonly process: ProcessSettings;
  readonly timeouts: Timeouts & { client?: number; clientHalfClosed?: number };
  /** For clients. A host may override them. */
  tls?: TlsParameters;
  /** The DH parameters for DHE ciphers as PEM, and the maximum size in bits of the default ones. */
  dhParameters?: string;
  dhBits?: number;
  log?: LogTarget;
  /** Whether a client whose endpoint has died gets an error, rather than another endpoint. */
  sticksToDeadEndpoints?: boolean;
  /** Whether routes may ask for their paths to be normalized. The proxy then needs Lua. */
  normalizesPaths?: boolean;
  errorPages?: ReadonlyMap<number, Page>;
  readonly resolvers: NameServers[];
  readonly statusPages: StatusPage[];
  readonly snippets: { global?: Snippet; defaults?: Snippet; sections?: Snippet };
  /** Milliseconds over which a replaced process's connections are closed, before `stopTimeout` is up. */
  closeSessions?: { readonly over: number; readonly stopTimeout: number };
}

/** Settings that ask for nothing. */
export function newProxySettings(owner?: KubeObject): ProxySettings {
  return { owner, listeners: [], process: {}, timeouts: {}, resolvers: [], statusPages: [], snippets: {} };
}
