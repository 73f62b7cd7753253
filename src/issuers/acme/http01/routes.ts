import { isIP, isIPv6 } from "node:net";
import type { Challenge } from "../../../api/acme/challenge.js";
import { generatedName } from "../../../api/generated-name.js";
import type { HTTPRoute } from "../../../api/kubernetes/gateway-routes.js";
import {
  CLASS_ANNOTATION,
  type Ingress,
  type IngressPath,
  type IngressRule,
} from "../../../api/kubernetes/networking.js";
import { type EndpointSlice, SERVICE_NAME_LABEL, type Service } from "../../../api/kubernetes/services.js";
import { controllerReference, type ObjectMeta } from "../../../api/object.js";
import type { Draft } from "../../../store/store.js";
import { challengePath, SOLVER_PORT } from "./token-server.js";

/** The name, marks and owner of everything that is made for one challenge. */
export function solverMetadata(challenge: Challenge, labels: Record<string, string> = {}): ObjectMeta {
  const { name, namespace, uid = "" } = challenge.metadata;
  return {
    // Tools such as Argo CD are often told to overlook objects and backends with cert-manager's prefix.
    name: generatedName("cm-acme-http-solver", [name, uid]),
    namespace,
    labels: { ...labels, "acme.cert-manager.io/http01-solver": "true" },
    ownerReferences: [controllerReference(challenge)],
  };
}

/** A Service without a selector. Its one endpoint is ours to set. */
export function solverService(challenge: Challenge): Draft<Service> {
  const { ingress, gatewayHTTPRoute } = challenge.spec.solver.http01 ?? {};
  const type = (ingress ?? gatewayHTTPRoute)?.serviceType === "ClusterIP" ? "ClusterIP" : "NodePort";
  return {
    metadata: solverMetadata(challenge),
    spec: { type, ports: [{ name: "http", port: SOLVER_PORT }] },
  };
}

/** Points the challenge's Service at this process. */
export function solverSlice(challenge: Challenge, address: string, port: number): Draft<EndpointSlice> {
  return {
    metadata: solverMetadata(challenge, {
      [SERVICE_NAME_LABEL]: solverMetadata(challenge).name,
      "endpointslice.kubernetes.io/managed-by": "acme.certloom.dev",
    }),
    addressType: isIPv6(address) ? "IPv6" : "IPv4",
    ports: [{ name: "http", port, protocol: "TCP" }],
    endpoints: [{ addresses: [address], conditions: { ready: true } }],
  };
}

/** An Ingress with only the challenge's path. */
export function solverIngress(challenge: Challenge): Draft<Ingress> {
  const options = challenge.spec.solver.http01?.ingress;
  const template = options?.ingressTemplate?.metadata;
  const annotations = {
    // The CA comes from anywhere, whatever list of clients the proxy has for all hosts.
    "nginx.ingress.kubernetes.io/whitelist-source-range": "0.0.0.0/0,::/0",
    ...(options?.class && { [CLASS_ANNOTATION]: options.class }),
    ...template?.annotations,
  };
  return {
    metadata: { ...solverMetadata(challenge, template?.labels), annotations },
    spec: { ingressClassName: options?.ingressClassName || undefined, rules: withChallenge([], challenge) },
  };
}

/** An HTTPRoute with only the challenge's path. */
export function solverHttpRoute(challenge: Challenge): Draft<HTTPRoute> {
  const options = challenge.spec.solver.http01?.gatewayHTTPRoute;
  const metadata = solverMetadata(challenge, options?.labels);
  const host = routeHost(challenge);
  return {
    metadata,
    spec: {
      parentRefs: options?.parentRefs,
      hostnames: host ? [host] : undefined,
      rules: [
        {
          matches: [{ path: { type: "Exact", value: challengePath(challenge) } }],
          backendRefs: [{ name: metadata.name, port: SOLVER_PORT }],
        },
      ],
    },
  };
}

/** An Ingress's rules with the challenge's path ahead of the host's others. */
export function withChallenge(rules: readonly IngressRule[], challenge: Challenge): IngressRule[] {
  const host = routeHost(challenge);
  const path: IngressPath = {
    path: challengePath(challenge),
    pathType: "Exact",
    backend: { service: { name: solverMetadata(challenge).name, port: { number: SOLVER_PORT } } },
  };
  const isForHost = (rule: IngressRule): boolean =>
    rule.http !== undefined && (rule.host || undefined) === host;
  const hasPath = (rule: IngressRule) =>
    rule.http?.paths.some((each) => each.backend.service?.name === path.backend.service?.name);
  if (rules.some(hasPath)) return [...rules];

  const others = withoutChallenge(rules, challenge);
  const rule = others.find(isForHost);
  if (!rule) return [...others, { ...(host && { host }), http: { paths: [path] } }];
  return others.with(others.indexOf(rule), { ...rule, http: { paths: [path, ...(rule.http?.paths ?? [])] } });
}

/** An Ingress's rules as they were before `withChallenge`. */
export function withoutChallenge(rules: readonly IngressRule[], challenge: Challenge): IngressRule[] {
  return rules.flatMap((rule) => {
    if (!rule.http) return [rule];
    const paths = rule.http.paths.filter(({ path }) => path !== challengePath(challenge));
    return paths.length > 0 ? [{ ...rule, http: { paths } }] : [];
  });
}

/** A route cannot name an IP address, so the route for one takes any host. */
function routeHost({ spec }: Challenge): string | undefined {
  return isIP(spec.dnsName) ? undefined : spec.dnsName;
}
