import { isIP } from "node:net";
import type { Challenge } from "../../../api/acme/challenge.js";
import { generatedName } from "../../../api/generated-name.js";
import type { HTTPRoute } from "../../../api/kubernetes/gateway-routes.js";
import {
  CLASS_ANNOTATION,
  type Ingress,
  type IngressPath,
  type IngressRule,
} from "../../../api/kubernetes/networking.js";
import { controllerReference, type ObjectMeta } from "../../../api/object.js";
import type { Draft } from "../../../store/store.js";
import { challengePath, SOLVER_PORT } from "./token-server.js";

/** Tools such as Argo CD are often told to overlook objects and backends with cert-manager's prefix. */
const PREFIX = "cm-acme-http-solver";

/** The mark of everything that is made for challenges. */
export const SOLVER_LABELS = { "acme.cert-manager.io/http01-solver": "true" };

/** Some controllers refuse a dot in an `Exact` path, and others take the other type for a regular expression. */
export type SolverPathType = "Exact" | "ImplementationSpecific";

/** The name, marks and owner of a route that is made for one challenge. */
export function solverMetadata(challenge: Challenge, labels: Record<string, string> = {}): ObjectMeta {
  const { name, namespace, uid = "" } = challenge.metadata;
  return {
    name: generatedName(PREFIX, [name, uid]),
    namespace,
    labels: { ...labels, ...SOLVER_LABELS },
    ownerReferences: [controllerReference(challenge)],
  };
}

/** The type of Service that a challenge's solver asks for. */
export function serviceType({ spec }: Challenge): "ClusterIP" | "NodePort" {
  const { ingress, gatewayHTTPRoute } = spec.solver.http01 ?? {};
  return (ingress ?? gatewayHTTPRoute)?.serviceType === "ClusterIP" ? "ClusterIP" : "NodePort";
}

/** The Service that a challenge's route leads to. */
export function serviceName(challenge: Challenge): string {
  return `${PREFIX}-${serviceType(challenge).toLowerCase()}`;
}

/** An Ingress with only the challenge's path. */
export function solverIngress(challenge: Challenge, pathType: SolverPathType): Draft<Ingress> {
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
    spec: {
      ingressClassName: options?.ingressClassName || undefined,
      rules: withChallenge([], challenge, pathType),
    },
  };
}

/** An HTTPRoute with only the challenge's path. */
export function solverHttpRoute(challenge: Challenge): Draft<HTTPRoute> {
  const options = challenge.spec.solver.http01?.gatewayHTTPRoute;
  const host = routeHost(challenge);
  return {
    metadata: solverMetadata(challenge, options?.labels),
    spec: {
      parentRefs: options?.parentRefs,
      hostnames: host ? [host] : undefined,
      rules: [
        {
          matches: [{ path: { type: "Exact", value: challengePath(challenge) } }],
          backendRefs: [{ name: serviceName(challenge), port: SOLVER_PORT }],
        },
      ],
    },
  };
}

/** An Ingress's rules with the challenge's path ahead of the host's others. */
export function withChallenge(
  rules: readonly IngressRule[],
  challenge: Challenge,
  pathType: SolverPathType,
): IngressRule[] {
  const host = routeHost(challenge);
  const path: IngressPath = {
    path: challengePath(challenge),
    pathType,
    backend: { service: { name: serviceName(challenge), port: { number: SOLVER_PORT } } },
  };
  const isForHost = (rule: IngressRule): boolean =>
    rule.http !== undefined && (rule.host || undefined) === host;
  const hasPath = (rule: IngressRule) =>
    rule.http?.paths.some(
      (each) => each.path === path.path && each.backend.service?.name === serviceName(challenge),
    );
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
