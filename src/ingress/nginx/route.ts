import { isIP } from "node:net";
import { SECOND } from "../../time/clock.js";
import { RouteRefusal, type ServiceTarget } from "../keys/key.js";
import { type Backend, closedBackend, newBackend } from "../model/backend.js";
import { plainServiceBackend } from "../sources/service-backend.js";
import type { RouteContext } from "./annotation.js";
import { isSolver } from "./locations.js";
import { addressGuardsOf } from "./topics/access.js";
import { serviceUpstream } from "./topics/protocols.js";
import { nginxTopics, refuseUnsupportedGuards } from "./topics.js";

/** Gives a closed backend, with a Warning on the Ingress, if `build` refuses. */
export function orClosed(context: RouteContext, mode: Backend["mode"], build: () => Backend): Backend {
  try {
    return build();
  } catch (error) {
    if (!(error instanceof RouteRefusal)) throw error;
    const { view, location, canary } = context;
    const owner = canary?.ingress ?? location.ingress;
    const { object = owner, message } = error;
    const origin = object === owner ? "" : ` in the ${object?.kind} ${object?.metadata.name}`;
    view.warn(owner ?? object, "RouteClosed", `${message}${origin}; the route is closed`);
    return closedBackend(mode);
  }
}

/** A Service's endpoints, or its cluster IP. */
export function upstreamOf(target: ServiceTarget, { view, settings, canary }: RouteContext): Backend {
  const { backend, service } = plainServiceBackend(target, view);
  backend.healthCheck = { interval: 2 * SECOND, onlyAfterFailure: true };
  const address = service?.object.spec?.clusterIP ?? "";
  if (service && isIP(address) && (canary?.settings ?? settings).get(serviceUpstream)) {
    backend.endpoints = [{ address, port: service.port.port, weight: 1 }];
    backend.variant = `cluster IP ${service.port.port} `;
  }
  return backend;
}

/**
 * The backend of an ACME solver. Other guards and rewrites are left out, since they would make validation
 * fail.
 */
function solverBackend(target: ServiceTarget, context: RouteContext): Backend {
  const backend = upstreamOf(target, context);
  const guards = Object.values(addressGuardsOf(context)).filter((guard) => guard !== undefined);
  const isForAll = ({ allow, deny }: (typeof guards)[number]): boolean =>
    !deny && ["0.0.0.0/0", "::/0"].every((range) => allow?.ranges.includes(range));
  // Without the last guard, a path with `..` could reach the rest of the Service unprotected.
  backend.policies.push(...guards.filter((guard) => !isForAll(guard)), { type: "noTraversal" });
  return backend;
}

/** The backend of a location, or of its canary, with the annotations applied. */
export function backendOf(target: ServiceTarget, context: RouteContext): Backend {
  return orClosed(context, "http", () => {
    const { location, settings } = context;
    if (isSolver(location)) return solverBackend(target, context);

    refuseUnsupportedGuards(settings.layers);
    const isUnserved = location.isFallback && !target.service;
    const backend = isUnserved ? newBackend("_status_404", location.ingress) : upstreamOf(target, context);
    const { name } = backend;
    for (const topic of nginxTopics) topic.apply?.(backend, context);
    if (isUnserved && backend.name === name) backend.policies.push({ type: "respond", status: 404 });
    return backend;
  });
}
