import { GatewayClass } from "../../api/kubernetes/gateway.js";
import type { Source } from "../inputs/source.js";
import { respondingBackend } from "../model/backend.js";
import { stamped, unless } from "./conditions.js";
import { classRefusal } from "./gateways.js";
import type { Report, Reports } from "./reports.js";

/** By the Gateway API's names, in the order that it asks for. */
const SUPPORTED_FEATURES = [
  "BackendTLSPolicy",
  "GRPCRoute",
  "Gateway",
  "GatewayBackendClientCertificate",
  "GatewayHTTPListenerIsolation",
  "GatewayPort8080",
  "HTTPRoute",
  "HTTPRoute303RedirectStatusCode",
  "HTTPRoute307RedirectStatusCode",
  "HTTPRoute308RedirectStatusCode",
  "HTTPRouteBackendProtocolH2C",
  "HTTPRouteBackendProtocolWebSocket",
  "HTTPRouteBackendRequestHeaderModification",
  "HTTPRouteBackendTimeout",
  "HTTPRouteDestinationPortMatching",
  "HTTPRouteHostRewrite",
  "HTTPRouteMethodMatching",
  "HTTPRouteParentRefPort",
  "HTTPRoutePathRedirect",
  "HTTPRoutePathRewrite",
  "HTTPRoutePortRedirect",
  "HTTPRouteQueryParamMatching",
  "HTTPRouteRequestTimeout",
  "HTTPRouteResponseHeaderModification",
  "HTTPRouteSchemeRedirect",
  "ReferenceGrant",
  "TLSRoute",
  "TLSRouteModeTerminate",
];

const classReport: Report<GatewayClass> = (gatewayClass, moment) => {
  const accepted = unless("Accepted", [classRefusal(gatewayClass)]);
  const conditions = stamped(gatewayClass.status?.conditions, [accepted], moment);
  // Older CRDs drop the features. They go with the conditions, or each start would write them again.
  const isSaid = gatewayClass.status?.conditions?.some(
    ({ type, reason, observedGeneration }) =>
      type === accepted.type && reason === accepted.reason && observedGeneration === moment.generation,
  );
  if (isSaid && !gatewayClass.status?.supportedFeatures) return { conditions };
  return { conditions, supportedFeatures: SUPPORTED_FEATURES.map((name) => ({ name })) };
};

/** Accepts our GatewayClasses, and has the proxy keep ready the answers that routes fall back on. */
export function classSource(reports: Reports): Source {
  return {
    name: "gateway class",
    parts: [{ kind: GatewayClass, keysOf: ({ metadata }) => [metadata.name] }],

    build(name, view) {
      const gatewayClass = view.get(GatewayClass, { name });
      if (gatewayClass?.spec?.controllerName !== view.options.controllerName) return {};
      return {
        expected: [respondingBackend(404), respondingBackend(500)],
        adopted: () => reports.file(GatewayClass, gatewayClass, classReport),
      };
    },
  };
}
