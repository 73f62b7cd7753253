import type { Challenge } from "../../../api/acme/challenge.js";
import type { Store } from "../../../store/store.js";
import type { Clock } from "../../../time/clock.js";
import { ambientRefusal } from "../../ambient-credentials.js";

/** One value of a TXT record. Names are in lower case, without a final dot. */
export interface TxtRecord {
  /** `_acme-challenge.` and the name to certify, or where its CNAME records lead. */
  readonly name: string;
  readonly value: string;
  /** The zone that holds `name`, as its SOA record shows. It asks DNS, so call it only if you need it. */
  zone(): Promise<string>;
}

/** The TTL of the records that we make, in seconds. */
export const RECORD_TTL = 60;

/**
 * Changes TXT records at one DNS service. Each call may be repeated, and leaves the name's other values
 * alone. This process never changes one name twice at once, but another cluster may.
 */
export interface DnsProvider {
  add(record: TxtRecord): Promise<void>;
  remove(record: TxtRecord): Promise<void>;
  /** Waits until the service says that all its nameservers have what was added, if it can tell. */
  published?(): Promise<void>;
}

/** What a provider works with. */
export interface ProviderContext {
  /** Where the issuer's Secrets and ServiceAccounts are. */
  readonly namespace: string;
  /** Whether the operator's own cloud identity (environment, metadata service) may be used. */
  readonly ambientCredentials: boolean;
  readonly challenge: Challenge;
  readonly store: Store;
  readonly clock: Clock;
  /** Aborts when the process stops or loses its Lease. */
  readonly signal: AbortSignal;
  /** The text under a key of a Secret in `namespace`, trimmed. Throws a `ProviderSetupError` if it is missing. */
  secret(ref: { readonly name: string; readonly key?: string }): Promise<string>;
}

/** Makes a provider from its part of `solvers[].dns01`. It is called anew for each change. */
export type OpenProvider<Config> = (config: Config, context: ProviderContext) => Promise<DnsProvider>;

/** The solver's settings or credentials are missing or malformed, so no call can succeed until they change. */
export class ProviderSetupError extends Error {}

/** The service wants fewer requests, and is not asked again before `retryAt`. */
export class ThrottledError extends Error {
  readonly retryAt: Date;

  constructor(message: string, retryAt: Date) {
    super(message);
    this.retryAt = retryAt;
  }
}

/** Refuses a solver that names no credentials, where the operator's own may not be used. */
export function requireAmbientCredentials(context: ProviderContext, missingField: string): void {
  if (context.ambientCredentials) return;
  const clusterWide = context.challenge.spec.issuerRef.kind === "ClusterIssuer";
  throw new ProviderSetupError(ambientRefusal(missingField, clusterWide));
}
