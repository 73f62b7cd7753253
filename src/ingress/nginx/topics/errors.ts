import type { ServiceTarget } from "../../keys/key.js";
import { boolean, listOf, matching } from "../../keys/values.js";
import type { Backend } from "../../model/backend.js";
import type { Header } from "../../model/policies.js";
import { plainServiceBackend } from "../../sources/service-backend.js";
import { type AnnotationTopic, annotation, type RouteContext } from "../annotation.js";
import { errorStatus } from "../values.js";
import { ownTemplate } from "../variables.js";

const keys = {
  service: annotation(
    "default-backend",
    matching(/^[a-z0-9-]+$/, "the name of a Service"),
    "A Service that answers while the path's own has no endpoint, and makes its error pages.",
  ),
  statuses: annotation(
    "custom-http-errors",
    listOf(errorStatus),
    "Statuses whose answers that Service, or else the proxy's default backend, replaces: those of endpoints, of guards, and of the proxy for an endpoint that fails.",
    {
      scope: "backend",
      differs:
        "The 413 for a body of no announced length is not replaced, and neither is the answer for a FastCGI endpoint that fails.",
      differsIf(values) {
        const statuses = values.get("custom-http-errors") ?? "";
        const isFastCgi = /fcgi/i.test(values.get("backend-protocol") ?? "");
        return statuses.includes("413") || (isFastCgi && /50[234]/.test(statuses));
      },
    },
  ),
  leavesAnswers: annotation(
    "disable-proxy-intercept-errors",
    boolean,
    "Leaves the endpoints' answers as they are. The proxy's own are still replaced.",
    { scope: "backend" },
  ),
};

const TOLD = {
  "X-Format": "$http_accept",
  "X-Original-URI": "$request_uri",
  "X-Namespace": "$namespace",
  "X-Ingress-Name": "$ingress_name",
  "X-Service-Name": "$service_name",
  "X-Service-Port": "$service_port",
  "X-Request-ID": "$req_id",
  "X-Forwarded-For": "$remote_addr",
};

function errorBackend({ settings, location, view }: RouteContext): Backend | undefined {
  const { ingress } = location;
  const name = settings.get(keys.service);
  const service = name ? { namespace: ingress?.metadata.namespace, name } : view.options.defaultBackend;
  const target: ServiceTarget = { service, mode: "http", owner: ingress };
  return service && plainServiceBackend(target, view).backend;
}

/** Sends a backend's requests to another Service, and keeps the backend's guards. */
function standIn(backend: Backend, { name, service, endpoints }: Backend): void {
  Object.assign(backend, { name, service, endpoints, protocol: "h1", tls: undefined, fastCgi: undefined });
  backend.variant += " stands in";
}

export const errors: AnnotationTopic = {
  title: "Error pages and default backends",
  annotations: Object.values(keys),

  apply(backend, context) {
    const { settings, view, location } = context;
    const statuses = settings.get(keys.statuses) ?? [];
    const hasOwnService = settings.get(keys.service) !== undefined;
    if (statuses.length === 0 && !hasOwnService) return;
    const service = errorBackend(context);
    if (!service) {
      const message = "custom-http-errors needs default-backend, or --default-backend-service; it is ignored";
      view.warn(settings.origin(keys.statuses)?.object, "MisplacedKey", message);
      return;
    }

    const told = Object.entries(TOLD).map(([name, text]): Header => [name, ownTemplate(text, context)]);
    const isUnserved = location.isFallback && !location.target.service;
    const status = isUnserved ? 404 : 503;
    const isDown = location.ingress && !context.canary && backend.endpoints.length === 0;
    const standsIn = isDown && (hasOwnService || statuses.includes(status));
    if (standsIn) {
      standIn(backend, service);
      backend.policies.push({ type: "requestHeaders", set: [["X-Code", [String(status)]], ...told] });
      if (!hasOwnService) backend.policies.push({ type: "rewrite", pathAndQuery: ["/"] });
    }
    if (statuses.length === 0) return;
    const leavesEndpointAnswers = standsIn || settings.get(keys.leavesAnswers);
    backend.policies.push({
      type: "errorService",
      statuses,
      service,
      extraHeaders: told,
      leavesEndpointAnswers,
    });
  },
};
