import { keyOf } from "../../api/object.js";
import { INNER_PORT } from "./listener.js";
import { type HostClaim, namespacesOf, widerPatterns } from "./ownership.js";
import { byAge } from "./precedence.js";
import { ANY_HOST, type Fragment, type HostPattern, isChallenge } from "./routing.js";

/**
 * An ACME solver's route does not claim a host, since it may be created before the Ingress that it works for.
 */
function claimsIn({ routes = [], streams = [], tlsHosts = [], claims = [] }: Fragment = {}): HostClaim[] {
  return [...claims, ...routes.filter(({ path }) => !isChallenge(path)), ...streams, ...tlsHosts].filter(
    ({ owner, port }) => owner && port !== INNER_PORT,
  );
}

/** The oldest claim of each namespace on each port, and every listener's, with the oldest first. */
function merged(claims: readonly HostClaim[]): HostClaim[] {
  const seen = new Set<string>();
  return claims
    .toSorted((a, b) => byAge(a.owner, b.owner) || a.port - b.port)
    .filter((claim) => {
      const id = JSON.stringify([claim.port, namespacesOf(claim), claim.allowed]);
      return !seen.has(id) && seen.add(id);
    });
}

function describe(claims: readonly HostClaim[]): string {
  const objects = ({ owner, gateway }: HostClaim): unknown[] =>
    [owner, gateway].map(
      (each) => each && [each.kind, keyOf(each.metadata), each.metadata.creationTimestamp],
    );
  return JSON.stringify(claims.map((claim) => [claim.port, claim.allowed, objects(claim)]));
}

/** The claims on each host. It also tracks which hosts may have a new owner. */
export class HostClaims {
  readonly #byPart = new Map<HostPattern, Map<string, HostClaim[]>>();
  readonly #merged = new Map<HostPattern, HostClaim[]>();
  /** For each changed host, its claims at the last call of `takeChanged`. */
  #before = new Map<HostPattern, readonly HostClaim[]>();
  readonly #hostSharing: boolean;

  constructor(hostSharing: boolean) {
    this.#hostSharing = hostSharing;
  }

  /** Replaces a part's claims. */
  replace(part: string, before: Fragment | undefined, after: Fragment | undefined): void {
    const claims = claimsIn(after);
    for (const host of new Set([...claimsIn(before), ...claims].map((claim) => claim.host))) {
      if (!this.#before.has(host)) this.#before.set(host, this.on(host));
      this.#merged.delete(host);
      this.#byPart.get(host)?.delete(part);
      if (this.#byPart.get(host)?.size === 0) this.#byPart.delete(host);
    }
    for (const claim of claims) {
      const parts = this.#byPart.get(claim.host) ?? new Map<string, HostClaim[]>();
      this.#byPart.set(claim.host, parts.set(part, [...(parts.get(part) ?? []), claim]));
    }
  }

  get hosts(): HostPattern[] {
    return [...this.#byPart.keys()];
  }

  /** The oldest first. */
  on(host: HostPattern): readonly HostClaim[] {
    const parts = this.#byPart.get(host);
    if (!parts) return [];
    const claims = this.#merged.get(host) ?? merged([...parts.values()].flat());
    this.#merged.set(host, claims);
    return claims;
  }

  /**
   * The hosts whose claims have changed since the last call, and the hosts under a wildcard whose claims
   * have.
   */
  takeChanged(): Set<HostPattern> {
    const changed = new Set<HostPattern>();
    const wide = new Set<HostPattern>();
    /**
     * The wildcards whose change affects every host under them. The others affect only hosts that Gateways
     * serve.
     */
    const closing = new Set<HostPattern>();
    for (const [host, before] of this.#before) {
      const after = this.on(host);
      if (describe(before) === describe(after)) continue;
      changed.add(host);
      const isWildcard = host.startsWith("*");
      if (isWildcard || host === ANY_HOST) wide.add(host);
      const hasListener = [...before, ...after].some(({ allowed }) => allowed);
      if (!this.#hostSharing || (isWildcard && hasListener)) closing.add(host);
    }
    this.#before = new Map();

    for (const host of wide.size > 0 ? this.hosts : []) {
      const bearing = this.on(host).some(({ gateway }) => gateway) ? wide : closing;
      if (widerPatterns(host).some((pattern) => bearing.has(pattern))) changed.add(host);
    }
    return changed;
  }
}
