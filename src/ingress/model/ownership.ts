/** Which namespace a host belongs to, and what the others may add to it. No dialect can get round this. */
import { keyOf } from "../../api/object.js";
import { byAge } from "./precedence.js";
import { ANY_HOST, type HostPattern, type ListenerClaim, type Placed } from "./routing.js";

/** An object's use of a host. That of a Gateway's listener says which namespaces it allows. */
export type HostClaim = Placed & Partial<Pick<ListenerClaim, "allowed">>;

/** The claims that affect one site. Each list has the oldest first. */
export interface SiteClaims {
  readonly port: number;
  readonly own: readonly HostClaim[];
  /** Those on each wider pattern, the closest first. */
  readonly wider: readonly (readonly HostClaim[])[];
}

/** Who has a site. */
export interface Ownership {
  /** The claim by which the host belongs to a namespace. */
  readonly first: HostClaim | undefined;
  /**
   * Whether something comes from a namespace other than the host's. What the operator sets up is never a
   * guest.
   */
  isGuest(placed: Placed): boolean;
  /** The claim that forbids a guest to add paths, if there is one. */
  closedBy(placed: Placed): HostClaim | undefined;
}

/** The patterns that a request is tried on after `host`, in that order. */
export function widerPatterns(host: HostPattern): HostPattern[] {
  if (host === ANY_HOST) return [];
  const labels = host.split(".");
  const parents = labels.slice(1).map((_, index) => labels.slice(index + 1).join("."));
  const wildcard = parents[0] && !host.startsWith("*") ? [`*.${parents[0]}`] : [];
  return [...wildcard, ...parents.slice(1).map((parent) => `**.${parent}`), ANY_HOST];
}

/** The namespaces that something belongs to: its owner's, and that of the Gateway which admitted it. */
export function namespacesOf({ owner, gateway }: Placed): (string | undefined)[] {
  return gateway ? [owner?.metadata.namespace, gateway.metadata.namespace] : [owner?.metadata.namespace];
}

/**
 * Whether two things belong to the same namespace. A Gateway's namespace counts only if Gateways serve both.
 */
export function isSameTenant(a: Placed | undefined, b: Placed | undefined): boolean {
  if (!a || !b) return false;
  if (!a.gateway || !b.gateway) return a.owner?.metadata.namespace === b.owner?.metadata.namespace;
  const others = namespacesOf(b);
  return namespacesOf(a).some((namespace) => others.includes(namespace));
}

const isOlder = (a: Placed, b: Placed): boolean => byAge(a.owner, b.owner) < 0;
const gatewayOf = (placed: Placed | undefined): string | undefined =>
  placed?.gateway && keyOf(placed.gateway.metadata);

/** The listener that closes a host to an Ingress, if one does. `first` is missing while it is being chosen. */
function closingListener(
  ingress: Placed,
  claims: SiteClaims,
  first: HostClaim | undefined,
): HostClaim | undefined {
  const { port, own, wider } = claims;
  const since = first ?? own.find((claim) => isSameTenant(claim, ingress)) ?? ingress;
  const governs = (listener: HostClaim, level: readonly HostClaim[]): boolean => {
    // A listener without a host name governs only the hosts of its routes.
    if (listener.host === ANY_HOST) return gatewayOf(listener) === gatewayOf(first);
    return isSameTenant(listener, level[0]) && (isOlder(listener, since) || isSameTenant(listener, first));
  };

  for (const level of ingress.host === ANY_HOST ? [] : [own, ...wider]) {
    if (level !== own && level[0]?.host !== ANY_HOST && isSameTenant(level[0], ingress)) return undefined;
    const listeners = level.filter((claim) => claim.allowed && governs(claim, level));
    const onPort = listeners.filter((listener) => listener.port === port);
    const deciding = onPort.length > 0 ? onPort : listeners;
    const allows = (listener: HostClaim): boolean =>
      isSameTenant(listener, ingress) ||
      listener.allowed === "all" ||
      Boolean(listener.allowed?.includes(ingress.owner?.metadata.namespace ?? ""));
    if (deciding.length > 0) return deciding.some(allows) ? undefined : deciding[0];
  }
  return undefined;
}

/** A listener without a host name takes no host by itself. */
export function takesHost({ host, allowed }: HostClaim): boolean {
  return host !== ANY_HOST || !allowed;
}

/** Gives a site to its oldest claim. Without sharing, a wildcard claims every name under it too. */
export function ownershipOf(claims: SiteClaims, hostSharing: boolean): Ownership {
  const own = claims.own.filter(takesHost);
  const wildcards = claims.wider.flat().filter(({ host }) => host !== ANY_HOST);
  const first = hostSharing
    ? own.find((claim) => claim.gateway || !closingListener(claim, claims, undefined))
    : [...own, ...wildcards].sort((a, b) => byAge(a.owner, b.owner))[0];
  const isGuest = (placed: Placed): boolean => placed.owner !== undefined && !isSameTenant(placed, first);

  return {
    first,
    isGuest,
    closedBy(placed) {
      if (!isGuest(placed)) return undefined;
      if (!hostSharing) return first;
      return placed.gateway ? undefined : closingListener(placed, claims, first);
    },
  };
}
