import { Service } from "../../api/kubernetes/services.js";
import { keyOf } from "../../api/object.js";
import { listEndpoints, servicePort, servingEndpoints } from "../inputs/endpoints.js";
import type { View } from "../inputs/source.js";
import { type Context, RouteRefusal, type ServiceTarget } from "../keys/key.js";
import { annotationLayer, globalSettings, SERVICE_SCOPES } from "../keys/layers.js";
import { topics } from "../keys/topics.js";
import { refuseUnknownGuards, warnOfUnknownKeys } from "../keys/unknown-keys.js";
import { type Backend, closedBackend, newBackend } from "../model/backend.js";

export type { ServiceTarget };

/**
 * The backend for a port of a Service, with the backend keys applied and then `finish`. The Service's
 * annotations override those of `context`. If anything refuses, the backend is closed, with a warning.
 */
export function serviceBackend(
  target: ServiceTarget,
  outer: Context,
  finish?: (backend: Backend, context: Context) => void,
): Backend {
  return build(target, { ...outer, consult: (consulted) => consultedBackend(consulted, outer.view) }, finish);
}

/** The backend of an authentication service. It has no external authentication itself. */
export function consultedBackend(target: ServiceTarget, view: View): Backend {
  return build(target, { view, settings: globalSettings(view).without(["backend", "path"]) });
}

function build(
  target: ServiceTarget,
  outer: Context,
  finish?: (backend: Backend, context: Context) => void,
): Backend {
  const { view } = outer;
  try {
    const { backend, context } = locate(target, outer);
    refuseUnknownGuards(context.settings.layers);
    for (const topic of topics) topic.backend?.(backend, context);
    finish?.(backend, context);
    return backend;
  } catch (error) {
    if (!(error instanceof RouteRefusal)) throw error;
    view.warn(error.object ?? target.owner, "RouteClosed", `${error.message}; the route is closed`);
    return closedBackend(target.mode);
  }
}

/** A Service that is missing gives a backend with no endpoints, which needs no reload once it appears. */
export function plainServiceBackend(
  target: ServiceTarget,
  view: View,
): { backend: Backend; service?: Context["service"] } {
  const { service: ref, owner, mode } = target;
  const service = ref && view.get(Service, ref);
  const wanted = target.port ?? service?.spec?.ports?.[0]?.port;
  const port = service && servicePort(service, wanted);
  const backend = newBackend(
    `${ref?.namespace}_${ref?.name}_${port?.targetPort ?? port?.port ?? wanted}`,
    owner,
    mode,
  );

  backend.service = ref;
  if (!ref) return { backend };
  if (!service || !port) {
    const lack = service ? `has no TCP port ${wanted}` : "does not exist";
    view.warn(owner, "BackendNotFound", `the Service ${keyOf(ref)} ${lack}`);
    return { backend };
  }
  if (service.spec?.type === "ExternalName" && !view.options.externalNames) {
    throw new RouteRefusal(
      owner,
      `the Service ${keyOf(ref)} is an ExternalName, which --disable-external-name forbids`,
    );
  }

  const listed = listEndpoints(service, port, view);
  backend.endpoints = servingEndpoints(listed);
  if (mode === "http" && port.appProtocol === "kubernetes.io/h2c") backend.protocol = "h2";
  return { backend, service: { object: service, port, listed } };
}

function locate(target: ServiceTarget, context: Context): { backend: Backend; context: Context } {
  const { view, settings } = context;
  const { backend, service } = plainServiceBackend(target, view);
  if (!service) return { backend, context };
  const layer = annotationLayer(service.object, SERVICE_SCOPES, view);
  warnOfUnknownKeys(layer, view.warn);
  return { backend, context: { ...context, settings: settings.under(layer), service } };
}
