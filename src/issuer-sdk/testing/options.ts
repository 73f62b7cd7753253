import type { KubeObject } from "../../api/object.js";
import type { IssuerOptions } from "../options.js";

/** What a sound CA may decline to do. */
export type Feature =
  | "rsa"
  | "ecdsa"
  | "ed25519"
  | "commonName"
  | "wildcards"
  | "ipAddresses"
  | "uris"
  | "emailAddresses"
  | "duration"
  | "usages"
  | "isCA";

/** Which issuer the suite is pointed at. */
export interface ConformanceOptions {
  /** The issuer, as a request names it. */
  readonly issuerRef: { readonly group?: string; readonly kind?: string; readonly name: string };
  /** Where requests are made. `default` unless given. */
  readonly namespace?: string;
  /** Where the issuer is. */
  readonly target:
    | {
        /** The issuer's options. The suite runs it in this process, on a temporary folder. */
        readonly issuer: IssuerOptions;
        /** The issuer object, and the Secrets that it reads. */
        readonly objects: readonly (KubeObject & Record<string, unknown>)[];
      }
    /** The cluster on which it is running. */
    | { readonly kubeconfig: string; readonly context?: string }
    /** The state folder on which it is running. */
    | { readonly state: string };
  /** True if something else approves every request there. Waiting and denial cannot be tested then. */
  readonly autoApproved?: boolean;
  /** The cases for these are left out. */
  readonly unsupported?: readonly Feature[];
  /** The domain under which names are asked for. `example.test` unless given. */
  readonly domain?: string;
  /** How many milliseconds one request may take. One minute unless given. */
  readonly timeout?: number;
}
