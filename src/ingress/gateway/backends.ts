import type { Gateway } from "../../api/kubernetes/gateway.js";
import type { BackendRef, Route } from "../../api/kubernetes/gateway-routes.js";
import { Service } from "../../api/kubernetes/services.js";
import { keyOf, type ObjectRef } from "../../api/object.js";
import type { View } from "../inputs/source.js";
import type { Backend, BackendTls } from "../model/backend.js";
import type { EndpointNames } from "../model/policies.js";
import { describePolicy, policyOn } from "./backend-tls.js";
import { clientCertificate } from "./certificates.js";
import type { Fault } from "./conditions.js";
import { follow } from "./references.js";

/** A port of a Service that a route may send traffic to. */
export interface Destination {
  readonly service: ObjectRef;
  readonly port: number;
  /** What a BackendTLSPolicy asks for. */
  readonly tls?: BackendTls;
  readonly names?: EndpointNames;
}

/** Of the protocols that Kubernetes defines, those that need no TLS. */
const PLAIN_PROTOCOLS = ["kubernetes.io/h2c", "kubernetes.io/ws"];

/** Where a route's reference leads, or why it leads nowhere. */
export function destinationOf(route: Route, ref: BackendRef, view: View): Destination | Fault {
  const target = follow(route, ref, { kind: "Service", otherKind: "InvalidKind" }, view);
  if ("reason" in target) return target;
  const fault = (reason: string, lack: string): Fault => ({
    reason,
    message: `the Service ${keyOf(target)} ${lack}`,
  });

  const service = view.get(Service, target);
  if (!service) return fault("BackendNotFound", "does not exist");
  if (ref.port === undefined) return fault("BackendNotFound", "is named without a port");
  const isExternal = service.spec?.type === "ExternalName";
  const port = service.spec?.ports?.find(
    ({ port, protocol = "TCP" }) => port === ref.port && protocol === "TCP",
  );
  if (!port && !isExternal) return fault("BackendNotFound", `has no TCP port ${ref.port}`);

  const carriesHttp = route.kind === "HTTPRoute" || route.kind === "GRPCRoute";
  const policy = policyOn({ ...target, sectionName: port?.name }, view) ?? policyOn(target, view);
  if (policy) {
    const { tls, names, refusal } = describePolicy(policy, view);
    if (names && !carriesHttp)
      return fault(
        "InvalidBackendTLSPolicy",
        "has subjectAltNames without its hostname, which only HTTP can check",
      );
    const lack = `has the BackendTLSPolicy ${policy.metadata.name}, which is not accepted: ${refusal?.message}`;
    return tls ? { service: target, port: ref.port, tls, names } : fault("InvalidBackendTLSPolicy", lack);
  }

  const spoken = port?.appProtocol ?? "";
  if (carriesHttp && spoken.startsWith("kubernetes.io/") && !PLAIN_PROTOCOLS.includes(spoken))
    return fault("UnsupportedProtocol", `speaks ${spoken}, which needs a BackendTLSPolicy`);
  return { service: target, port: ref.port };
}

/** Turns on TLS from a Gateway to a backend, if a BackendTLSPolicy requires it. */
export function secure(backend: Backend, { tls, names }: Destination, gateway: Gateway, view: View): void {
  if (!tls) return;
  const [shown] = clientCertificate(gateway, view).pairs;
  backend.tls = { parameters: backend.tls?.parameters, ...tls, clientCertificate: shown };
  if (names) backend.policies.push(names);
}
