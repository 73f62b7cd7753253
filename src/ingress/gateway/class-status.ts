import { GatewayClass } from "../../api/kubernetes/gateway.js";
import type { Source } from "../inputs/source.js";
import { respondingBackend } from "../model/backend.js";
import { stamped, unless } from "./conditions.js";
import { classRefusal } from "./gateways.js";
import type { Reports, StatusReport } from "./reports.js";

/** The features that we support, under the Gateway API's names. */
const SUPPORTED_FEATURES = [
  "BackendTLSPolicy",
  "BackendTLSPolicySANValidation",
  "GRPCRoute",
  "GRPCRouteNamedRouteRule",
  "Gateway",
  "GatewayAddressEmpty",
  "GatewayBackendClientCertificate",
  "GatewayHTTPListenerIsolation",
  "GatewayHTTPSListenerDetectMisdirectedRequests",
  "GatewayPort8080",
  "GatewayStaticAddresses",
  "HTTPRoute",
  "HTTPRoute303RedirectStatusCode",
  "HTTPRoute307RedirectStatusCode",
  "HTTPRoute308RedirectStatusCode",
  "HTTPRouteBackendProtocolH2C",
  "HTTPRouteBackendProtocolWebSocket",
  "HTTPRouteBackendRequestHeaderModification",
  "HTTPRouteBackendTimeout",
  "HTTPRouteCORS",
  "HTTPRouteDestinationPortMatching",
  "HTTPRouteHostRewrite",
  "HTTPRouteMethodMatching",
  "HTTPRouteNamedRouteRule",
  "HTTPRouteParentRefPort",
  "HTTPRoutePathRedirect",
  "HTTPRoutePathRewrite",
  "HTTPRoutePortRedirect",
  "HTTPRouteQueryParamMatching",
  "HTTPRouteRequestTimeout",
  "HTTPRouteResponseHeaderModification",
  "HTTPRouteRetry",
  "HTTPRouteSchemeRedirect",
  "ListenerSet",
  "ReferenceGrant",
  "TCPRoute",
  "TLSRoute",
  "TLSRouteModeTerminate",
];

/** The features that work only if each Gateway has its own address. */
const FEATURES_OF_SERVICES = [
  "GatewayFrontendClientCertificateValidation",
  "GatewayFrontendClientCertificateValidationInsecureFallback",
  "GatewayInfrastructurePropagation",
];

const classReport =
  (features: readonly string[]): StatusReport<GatewayClass> =>
  (gatewayClass, moment) => {
    const accepted = unless("Accepted", [classRefusal(gatewayClass)]);
    const conditions = stamped(gatewayClass.status?.conditions, [accepted], moment);
    // Older CRDs drop `supportedFeatures`. Write it only when the conditions change, or every start would
    // write it again.
    const isSaid = gatewayClass.status?.conditions?.some(
      ({ type, reason, observedGeneration }) =>
        type === accepted.type && reason === accepted.reason && observedGeneration === moment.generation,
    );
    if (isSaid && !gatewayClass.status?.supportedFeatures) return { conditions };
    return { conditions, supportedFeatures: features.toSorted().map((name) => ({ name })) };
  };

/** Accepts our GatewayClasses, and asks the proxy to keep spare backends for the error answers of routes. */
export function classSource(reports: Reports): Source {
  return {
    name: "gateway class",
    parts: [{ kind: GatewayClass, keysOf: ({ metadata }) => [metadata.name] }],

    build(name, view) {
      const gatewayClass = view.get(GatewayClass, { name });
      if (gatewayClass?.spec?.controllerName !== view.options.controllerName) return {};
      const features = [...SUPPORTED_FEATURES, ...(view.options.gatewayServices ? FEATURES_OF_SERVICES : [])];
      return {
        expected: [respondingBackend(404), respondingBackend(500)],
        adopted: () => reports.file(GatewayClass, gatewayClass, classReport(features)),
      };
    },
  };
}
