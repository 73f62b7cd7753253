/** What is served on a site that objects of several namespaces name. */
import type { KubeObject } from "../../api/object.js";
import { closedBackend, respondingBackend } from "./backend.js";
import { nameOf, type SettledSite, settleClaims } from "./claims.js";
import { withGuests } from "./guest-routes.js";
import type { Listener } from "./listener.js";
import type { TrustedCas } from "./material.js";
import { type HostClaim, isSameTenant, type Ownership } from "./ownership.js";
import { byAge, byPrecedence } from "./precedence.js";
import {
  catchAll,
  type HttpRoute,
  isChallenge,
  type Omission,
  type Placed,
  type StreamRoute,
  type TlsHost,
} from "./routing.js";

/** All that the sources ask for on one site. */
export interface SiteRequests {
  readonly routes: readonly HttpRoute[];
  readonly streams: readonly StreamRoute[];
  readonly tlsHosts: readonly TlsHost[];
}

/** A Warning Event for an object that is still served in full. */
export interface Notice {
  readonly object: KubeObject | undefined;
  readonly reason: string;
  readonly message: string;
}

/** What a site serves, and what its claimants must be told. */
export interface Shared extends SettledSite {
  /** The winner first. */
  readonly routes: readonly HttpRoute[];
  readonly notices?: readonly Notice[];
}

/** Gathers what both sides of each conflict are told. */
class Conflicts {
  readonly omissions: Omission[] = [];
  readonly notices: Notice[] = [];

  lose({ port, host, owner }: Placed, winner: Placed, what: string, cause: string): void {
    const subject = `${what} ${hostName(host)}`.trim();
    const message = `${subject} is taken by ${nameOf(winner.owner)}${cause}`;
    this.omissions.push({ port, host, owner, cause: "taken", message });
    this.#tell(winner, "RouteConflict", `${nameOf(owner)} asks for ${subject} too, and is refused`);
  }

  share(guest: Placed, first: HostClaim): void {
    const host = hostName(guest.host);
    this.#tell(first, "HostShared", `${nameOf(guest.owner)} adds paths to ${host}`);
    this.#tell(guest, "HostShared", `${host} belongs to ${nameOf(first.owner)}, which keeps its own paths`);
  }

  #tell({ owner: object }: Placed, reason: string, message: string): void {
    this.notices.push({ object, reason, message });
  }
}

function hostName(host: string): string {
  return host.replace("**", "*") || "any host";
}

const oldestFirst = <T extends Placed>(claims: readonly T[]): T[] =>
  claims.toSorted((a, b) => byAge(a.owner, b.owner));

/** Adds one namespace at a time, oldest first, so that a guest cannot take an older guest's path either. */
function orderRoutes(all: readonly HttpRoute[], ownership: Ownership, conflicts: Conflicts): HttpRoute[] {
  let routes = all.filter((route) => !ownership.isGuest(route)).sort(byPrecedence);
  let waiting = oldestFirst(all.filter(ownership.isGuest));
  while (waiting.length > 0) {
    const [oldest] = waiting;
    const guests = waiting.filter((route) => isSameTenant(route, oldest)).sort(byPrecedence);
    waiting = waiting.filter((route) => !isSameTenant(route, oldest));

    const added = withGuests(routes, guests);
    routes = added.routes;
    for (const { guest, winner } of added.lost) {
      const what = guest.isFallback ? "the default backend of" : `the path ${guest.path.value} of`;
      conflicts.lose(guest, winner, what, "");
    }
    for (const guest of guests) {
      if (ownership.first && !isChallenge(guest.path)) conflicts.share(guest, ownership.first);
    }
  }
  return routes;
}

function verifiesAsWanted(served: TrustedCas | undefined, wanted: TrustedCas): boolean {
  return (
    served?.certificates === wanted.certificates &&
    served.revocations === wanted.revocations &&
    (served.maxIntermediates ?? Infinity) <= (wanted.maxIntermediates ?? Infinity)
  );
}

/**
 * Closes a route that checks client certificates, unless the host's handshake verifies them with the route's
 * own CAs.
 */
function closeIfMisled(route: HttpRoute, asked: readonly TlsHost[], served: TlsHost | undefined): HttpRoute {
  const judging = asked.filter((tls) => tls.clientAuthority && !tls.gateway === !route.gateway);
  const wanted = (judging.find((tls) => isSameTenant(tls, route)) ?? judging[0])?.clientAuthority;
  if (!wanted || verifiesAsWanted(served?.clientAuthority?.authority, wanted.authority)) return route;
  const judges = route.backends.some(({ backend }) =>
    backend.policies.some(({ type }) => type === "clientCertificate"),
  );
  return judges ? { ...route, backends: [{ backend: closedBackend("http"), weight: 1 }] } : route;
}

/**
 * Stops requests from falling through to a wildcard's routes, which would accept a client certificate from
 * this host's CA. Gateways do this for each listener instead, since a listener's routes may be on a wider
 * pattern than its certificate.
 */
function stopFallThrough(tls: TlsHost | undefined): HttpRoute[] {
  if (!tls?.clientAuthority || tls.gateway) return [];
  return [catchAll({ port: tls.port, host: tls.host, owner: tls.owner }, respondingBackend(404), 3)];
}

/**
 * Settles a site. Guests may add paths, and a certificate if the host has no TLS. All else is the owner's.
 * The route of an ACME solver is served whoever has the host.
 */
export function shareSite(
  wanted: SiteRequests,
  ownership: Ownership,
  protocol: Listener["protocol"] | undefined,
): Shared {
  const { first, isGuest } = ownership;
  const conflicts = new Conflicts();
  const isAdmitted = (placed: Placed): boolean => {
    const closer = ownership.closedBy(placed);
    const cause = closer?.allowed ? ", which does not admit this namespace" : ", and hosts are not shared";
    if (closer) conflicts.lose(placed, closer, "", cause);
    return !closer;
  };
  const routes = wanted.routes.filter((route) => isChallenge(route.path) || isAdmitted(route));
  const streams = wanted.streams.filter(isAdmitted);
  const tlsHosts = wanted.tlsHosts.filter(isAdmitted);

  const own = settleClaims(
    streams.filter((stream) => !isGuest(stream)),
    tlsHosts.filter((tls) => !isGuest(tls)),
    protocol,
  );
  const guestTls = oldestFirst(tlsHosts.filter(isGuest));
  const [lender] = own.tls || own.stream ? [] : guestTls;
  const tls = own.tls ?? (lender && { ...lender, clientAuthority: undefined, parameters: undefined });

  for (const stream of streams.filter(isGuest))
    conflicts.lose(stream, own.stream ?? first ?? stream, "the connections for", "");
  for (const other of guestTls.filter((each) => each !== lender))
    conflicts.lose(other, tls ?? own.stream ?? other, "the certificate for", "");

  if (protocol === "https") routes.push(...stopFallThrough(tls));

  return {
    stream: own.stream,
    tls,
    routes: orderRoutes(routes, ownership, conflicts).map((route) => closeIfMisled(route, tlsHosts, tls)),
    omissions: [...(own.omissions ?? []), ...conflicts.omissions],
    notices: conflicts.notices,
  };
}
