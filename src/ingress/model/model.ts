import { type Backend, consultedBy, innerName, respondingBackend } from "./backend.js";
import { HostClaims } from "./host-claims.js";
import { INNER_PORT, type Listener } from "./listener.js";
import { type HostClaim, isSameTenant, type Ownership, ownershipOf, widerPatterns } from "./ownership.js";
import { byAge, byText } from "./precedence.js";
import { ANY_HOST, catchAll, type Fragment, type HostPattern, type Placed, type TlsHost } from "./routing.js";
import { type Shared, type SiteRequests, shareSite } from "./sharing.js";

/** All that is served under one host pattern on one port. */
export interface Site extends Shared {
  readonly port: number;
  readonly host: HostPattern;
}

/** What tells one site from all others. */
export function siteKey({ port, host }: Pick<Placed, "port" | "host">): string {
  return `${port}/${host}`;
}

/** The fragments of all sources, merged by site. It remembers which sites a change has touched. */
export class Model {
  readonly #fragments = new Map<string, Fragment>();
  /** The parts that have something on each site. */
  readonly #parts = new Map<string, Set<string>>();
  /** The fragments that hold more than sites. */
  readonly #framing = new Map<string, Fragment>();
  #changedSites = new Set<string>();
  #frameChanged = false;
  readonly #claims: HostClaims;
  /** The sites into which `#seal` has copied the routes of wider host patterns. */
  readonly #sealed = new Set<string>();
  readonly #hostSharing: boolean;

  /** Without `hostSharing`, a host is served by one namespace alone. */
  constructor(hostSharing = true) {
    this.#hostSharing = hostSharing;
    this.#claims = new HostClaims(hostSharing);
  }

  /** Replaces what a part adds. */
  set(part: string, given: Fragment | undefined): void {
    const fragment = given && withConsulted(given);
    this.#claims.replace(part, this.#fragments.get(part), fragment);
    for (const key of siteKeysOf(this.#fragments.get(part))) {
      const parts = this.#parts.get(key);
      parts?.delete(part);
      if (parts?.size === 0) this.#parts.delete(key);
      this.#changedSites.add(key);
    }
    for (const key of siteKeysOf(fragment)) {
      this.#parts.set(key, (this.#parts.get(key) ?? new Set<string>()).add(part));
      this.#changedSites.add(key);
    }
    if (fragment) this.#fragments.set(part, fragment);
    else this.#fragments.delete(part);

    if (this.#framing.delete(part)) this.#frameChanged = true;
    if (fragment?.proxy || fragment?.listeners?.length || fragment?.expected?.length) {
      this.#framing.set(part, fragment);
      this.#frameChanged = true;
    }
  }

  /** What has changed since the last call: sites by key, and whether anything else has. */
  takeChanges(): { sites: Set<string>; frame: boolean } {
    const sharedPorts = this.#sharedPorts;
    for (const host of this.#claims.takeChanged()) {
      for (const port of [...sharedPorts, ...this.#claims.on(host).map((claim) => claim.port)]) {
        const key = siteKey({ port, host });
        if (this.#parts.has(key) || !this.#hostSharing) this.#changedSites.add(key);
      }
    }
    if (this.#sealed.size > 0 && [...this.#changedSites].some((key) => /^\d+\/(\*|$)/.test(key))) {
      for (const key of this.#sealed) this.#changedSites.add(key);
    }

    const changes = { sites: this.#changedSites, frame: this.#frameChanged };
    this.#changedSites = new Set();
    this.#frameChanged = false;
    return changes;
  }

  siteKeys(): string[] {
    const sealable = (this.#hostSharing ? [] : this.#claims.hosts).flatMap((host) =>
      this.#sharedPorts.map((port) => siteKey({ port, host })),
    );
    return [...new Set([...this.#parts.keys(), ...sealable])];
  }

  /** A site, which is empty if nothing is served there. */
  site(key: string, listeners: ReadonlyMap<number, Listener> | undefined): Site {
    const slash = key.indexOf("/");
    const port = Number(key.slice(0, slash));
    const host = key.slice(slash + 1);
    const protocol = listeners?.get(port)?.protocol;
    const ownership = this.#ownership(port, host);
    const wanted = this.#wanted(port, host);

    this.#sealed.delete(key);
    const mayInherit = this.#hostSharing && protocol === "https";
    const tlsHosts = [...wanted.tlsHosts, ...(mayInherit ? this.#listenerTls(wanted, ownership) : [])];
    const site = { port, host, ...shareSite({ ...wanted, tlsHosts }, ownership, protocol) };
    const mayFallThrough = protocol === "http" || protocol === "https";
    return this.#hostSharing || !mayFallThrough ? site : this.#seal(site, ownership, protocol);
  }

  get proxy(): Fragment["proxy"] {
    return [...this.#framing.values()].find((fragment) => fragment.proxy)?.proxy;
  }

  /** The listeners that sources ask for, the strongest claim to a port first. */
  get listeners(): Listener[] {
    return [...this.#framing.values()]
      .flatMap((fragment) => fragment.listeners ?? [])
      .sort((a, b) => byAge(a.owner, b.owner));
  }

  get expected(): Backend[] {
    return [...this.#framing.values()].flatMap((fragment) => fragment.expected ?? []);
  }

  /** The ports of all Ingresses. A host has one owner on all of them, and one on each other port. */
  get #sharedPorts(): number[] {
    return this.proxy?.settings.listeners.map(({ port }) => port) ?? [];
  }

  #claimsOn(port: number, host: HostPattern): HostClaim[] {
    const shared = this.#sharedPorts;
    const ports = shared.includes(port) ? shared : [port];
    return this.#claims.on(host).filter((claim) => ports.includes(claim.port));
  }

  #ownership(port: number, host: HostPattern): Ownership {
    const own = this.#claimsOn(port, host);
    const wider = widerPatterns(host).map((pattern) => this.#claimsOn(port, pattern));
    return ownershipOf({ port, own, wider }, this.#hostSharing);
  }

  #wanted(port: number, host: HostPattern): SiteRequests {
    const parts = [...(this.#parts.get(siteKey({ port, host })) ?? [])].sort(byText);
    const fragments = parts.flatMap((part) => this.#fragments.get(part) ?? []);
    const gather = <T extends Placed>(pick: (fragment: Fragment) => readonly T[] | undefined): T[] =>
      fragments
        .flatMap((fragment) => pick(fragment) ?? [])
        .filter((at) => at.port === port && at.host === host);

    // Without host sharing, a tenant may not choose the default certificate, which other tenants' hosts would
    // get.
    const isDefault = !this.#hostSharing && host === ANY_HOST && this.#sharedPorts.includes(port);
    return {
      routes: gather((fragment) => fragment.routes),
      streams: gather((fragment) => fragment.streams),
      tlsHosts: gather((fragment) => fragment.tlsHosts).map((tls) =>
        isDefault ? { ...tls, certificates: [] } : tls,
      ),
    };
  }

  /**
   * A Gateway's route names a host, but its listener's certificate may be on a wildcard. If another namespace
   * has a newer, more specific claim, it could take the host's connections. In that case, copy the listener's
   * TLS settings to the host.
   */
  #listenerTls({ routes, streams, tlsHosts }: SiteRequests, { isGuest }: Ownership): TlsHost[] {
    const isOwn = (placed: Placed): boolean => !isGuest(placed);
    const route = routes.find((each) => each.gateway && isOwn(each));
    if (!route || [...streams, ...tlsHosts].some(isOwn)) return [];

    const { port, host } = route;
    const patterns = widerPatterns(host);
    const rivals = [host, ...patterns]
      .filter((pattern) => pattern !== ANY_HOST)
      .flatMap((pattern) => this.#claimsOn(port, pattern))
      .filter((claim) => isGuest(claim) && byAge(route.gateway, claim.owner) < 0);
    if (rivals.length === 0) return [];
    this.#sealed.add(siteKey(route));

    const closest = patterns.flatMap((pattern) => this.#wanted(port, pattern).tlsHosts).find(isOwn);
    return closest ? [{ ...closest, host }] : [];
  }

  /**
   * Keeps a host's requests from falling through to another namespace's wildcard or rules without a host. The
   * site gets a copy of the routes that its requests would reach if that namespace did not exist.
   */
  #seal(site: Site, { first }: Ownership, protocol: Listener["protocol"]): Site {
    const { port, host } = site;
    const patterns = widerPatterns(host);
    const isForeign = (claim: Placed): boolean => claim.owner !== undefined && !isSameTenant(claim, first);
    const isClaimed = this.#claimsOn(port, host).length > 0;
    if (!isClaimed || !patterns.some((pattern) => this.#claimsOn(port, pattern).some(isForeign))) return site;
    this.#sealed.add(siteKey(site));

    const wider = patterns.map((pattern) => {
      const { routes, streams, tlsHosts } = this.#wanted(port, pattern);
      const kept = <T extends Placed>(all: readonly T[]): T[] => all.filter((each) => !isForeign(each));
      const own = { routes: kept(routes), streams: kept(streams), tlsHosts: kept(tlsHosts) };
      return shareSite(own, { first, isGuest: () => false, closedBy: () => undefined }, protocol);
    });
    const place = { port, host, owner: undefined };
    const closest = [site, ...wider].find(({ stream, tls }) => stream || tls);
    return {
      ...site,
      routes: [
        ...[site, ...wider].flatMap(({ routes }) => routes),
        catchAll(place, respondingBackend(404), 3),
      ],
      stream: closest?.stream,
      tls: closest ? closest.tls : { ...place, certificates: [] },
    };
  }
}

/** Adds routes to the services, such as for authentication, that a fragment's backends call. */
function withConsulted(fragment: Fragment): Fragment {
  const { routes = [] } = fragment;
  const inner = routes
    .flatMap(({ backends }) => backends.flatMap(({ backend }) => consultedBy(backend.policies)))
    .map((backend) =>
      catchAll({ port: INNER_PORT, host: innerName(backend), owner: backend.owner }, backend, 0),
    );
  return inner.length > 0 ? { ...fragment, routes: [...routes, ...inner] } : fragment;
}

function siteKeysOf({ routes = [], streams = [], tlsHosts = [] }: Fragment = {}): Set<string> {
  return new Set([...routes, ...streams, ...tlsHosts].map(siteKey));
}
