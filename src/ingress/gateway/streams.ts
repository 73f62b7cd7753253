import type { Kind } from "../../api/kind.js";
import type { Route, TLSRoute } from "../../api/kubernetes/gateway-routes.js";
import { keyOf } from "../../api/object.js";
import type { Context } from "../keys/key.js";
import { closedBackend } from "../model/backend.js";
import { byAge } from "../model/precedence.js";
import type { StreamRoute } from "../model/routing.js";
import { serviceBackend } from "../sources/service-backend.js";
import type { Lookup, View } from "../sources/source.js";
import { type Attachment, attachmentsOf } from "./attachment.js";
import { destinationOf, tlsTo } from "./backends.js";
import type { Place } from "./request-rules.js";

/** The model's stream for a TLSRoute or a TCPRoute in one place. */
export function streamOf(owner: TLSRoute, { listener, host }: Place, context: Context): StreamRoute {
  const refs = (owner.spec.rules ?? []).flatMap(({ backendRefs = [] }) => backendRefs);
  const backends = refs.map(({ weight = 1, ...ref }) => {
    const destination = destinationOf(owner, ref, context.view);
    if ("reason" in destination) return { backend: closedBackend("tcp"), weight };

    const { service, port } = destination;
    const backend = serviceBackend({ service, port, mode: "tcp", owner }, context);
    // What passes through is TLS already.
    const passes = listener.mode === "TLS passthrough";
    backend.tls = passes ? undefined : (tlsTo(destination, listener.gateway, context.view) ?? backend.tls);
    return { backend, weight };
  });
  return { port: listener.port, host, owner, backends };
}

const namesOf = ({ spec }: Route): string[] => (spec?.hostnames?.length ? spec.hostnames : [""]);

/** Makes a function that says which older routes take a route's connections, since only one can have them. */
export function rivalFinder(
  kind: Kind<Route>,
): (route: Route, attachment: Attachment, view: View) => string[] {
  const byName: Lookup<Route> = { kind, keysOf: namesOf };
  return (route, { listeners }, view) =>
    namesOf(route).flatMap((name) => {
      const sharesListener = (other: Route): boolean =>
        attachmentsOf(other, view).some((its) =>
          its.listeners.some((listener) => listeners.includes(listener)),
        );
      const [winner] = view
        .find(byName, name)
        .filter((other) => byAge(other, route) < 0 && sharesListener(other))
        .sort(byAge);
      return winner
        ? [`the older ${kind.kind} ${keyOf(winner.metadata)} takes ${name || "all connections"}`]
        : [];
    });
}
