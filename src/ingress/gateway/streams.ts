import type { TLSRoute } from "../../api/kubernetes/gateway-routes.js";
import type { Context } from "../keys/key.js";
import { closedBackend } from "../model/backend.js";
import type { StreamRoute } from "../model/routing.js";
import { serviceBackend } from "../sources/service-backend.js";
import { destinationOf, secure } from "./backends.js";
import { clientGuards } from "./client-validation.js";
import type { ListenerHost } from "./request-rules.js";

/** The model's stream for a TLSRoute or a TCPRoute in one place. */
export function streamOf(owner: TLSRoute, { listener, host }: ListenerHost, context: Context): StreamRoute {
  const refs = (owner.spec.rules ?? []).flatMap(({ backendRefs = [] }) => backendRefs);
  const backends = refs.map(({ weight = 1, ...ref }) => {
    const destination = destinationOf(owner, ref, context.view);
    if ("reason" in destination) return { backend: closedBackend("tcp"), weight };

    const { service, port } = destination;
    const backend = serviceBackend({ service, port, mode: "tcp", owner }, context);
    // What passes through is TLS already.
    if (listener.mode === "TLS passthrough") backend.tls = undefined;
    else secure(backend, destination, listener.gateway, context.view);
    backend.policies.push(...clientGuards(listener, context));
    return { backend, weight };
  });
  return { port: listener.port, host, owner, gateway: listener.gateway, backends };
}
