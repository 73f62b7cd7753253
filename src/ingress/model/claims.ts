import { type KubeObject, keyOf } from "../../api/object.js";
import type { Listener } from "./listener.js";
import { byAge } from "./precedence.js";
import { ANY_HOST, type Omission, type Placed, type StreamRoute, type TlsHost } from "./routing.js";

/** The winners of a site's connections and of its certificate, and what to report to the losers. */
export interface SettledSite {
  readonly stream: StreamRoute | undefined;
  readonly tls: TlsHost | undefined;
  readonly omissions?: readonly Omission[];
}

/** An owner as messages name it. */
export function nameOf(owner: KubeObject | undefined): string {
  return owner ? `the ${owner.kind} ${keyOf(owner.metadata)}` : "the proxy's own configuration";
}

const byOwnersAge = (a: Placed, b: Placed): number => byAge(a.owner, b.owner);

function lost({ port, host, owner }: Placed, what: string, winner: Placed): Omission {
  const name = host.replace("**", "*") || "any host";
  const message = `${nameOf(winner.owner)} is older, and has the ${what} for ${name} on port ${port}`;
  return { port, host, owner, cause: "taken", message };
}

/** Gives a site to the oldest of those that claim it. */
export function settleClaims(
  streams: readonly StreamRoute[],
  tlsHosts: readonly TlsHost[],
  protocol: Listener["protocol"] | undefined,
): SettledSite {
  let [stream] = streams.toSorted(byOwnersAge);
  let [tls] = tlsHosts.toSorted(byOwnersAge);
  // On an HTTPS port, a name is either passed through or has its TLS ended.
  if (protocol === "https" && stream && tls && tls.host !== ANY_HOST) {
    if (byOwnersAge(tls, stream) < 0) stream = undefined;
    else tls = undefined;
  }

  const losers = <T extends Placed>(claims: readonly T[], winner: Placed): T[] =>
    claims.filter(({ owner }) => owner !== winner.owner);
  const isServed = ({ certificates }: TlsHost): boolean =>
    certificates.every(({ id }) => tls?.certificates.some((served) => served.id === id));
  const forConnections = stream ?? tls;
  const forCertificate = tls ?? stream;
  if (!forConnections || !forCertificate) return { stream, tls };

  const omissions = [
    ...losers(streams, forConnections).map((claim) => lost(claim, "connections", forConnections)),
    ...losers(tlsHosts, forCertificate)
      .filter((claim) => !tls || !isServed(claim))
      .map((claim) => lost(claim, tls ? "certificate" : "connections", forCertificate)),
  ];
  return { stream, tls, omissions };
}
