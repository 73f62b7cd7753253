import { Certificate } from "../../api/cert-manager/certificate.js";
import type { Kind } from "../../api/kind.js";
import { Gateway } from "../../api/kubernetes/gateway.js";
import { GRPCRoute, HTTPRoute, type Route } from "../../api/kubernetes/gateway-routes.js";
import { Ingress } from "../../api/kubernetes/networking.js";
import { type KubeObject, keyOf } from "../../api/object.js";
import { ingressFronts, listensFor } from "../fronts.js";
import { covers, takesIn } from "../host-names.js";
import { certificateLink } from "./certificate.js";
import type { ExplainContext } from "./context.js";
import { gatewayLink, ingressLink } from "./ingress-and-gateway.js";
import type { Link } from "./link.js";
import { gatewayFronts } from "./served.js";

/** A host name, and where to look for it. */
export interface HostSubject {
  readonly name: string;
  readonly namespace: string;
  /** Look in `namespace` only. */
  readonly confined?: boolean;
}

/** What serves a host with a certificate. Failing that, what serves it without, and the Certificates that are for it. */
export async function explainHost(
  context: ExplainContext,
  { name, namespace, confined }: HostSubject,
): Promise<Link[]> {
  const { lookup } = context;
  const host = name.toLowerCase();
  const inScope = async <T extends KubeObject>(kind: Kind<T>): Promise<T[]> =>
    confined ? ((await lookup.list(kind, { namespace })) ?? []) : lookup.listWidely(kind, namespace);
  const isFor = (names: readonly (string | undefined)[]): boolean =>
    names.some((each) => each && covers(each, host));

  const ingresses = await inScope(Ingress);
  const gateways = await lookup.listWidely(Gateway, namespace);
  const routes = gateways.length > 0 ? [...(await inScope(HTTPRoute)), ...(await inScope(GRPCRoute))] : [];
  const routed = new Set(routes.flatMap((route) => gatewaysFor(route, host)));
  const linksOf = (some: readonly Ingress[], keys: ReadonlySet<string | undefined>): Promise<Link[]> =>
    Promise.all([
      ...some.map((ingress) => ingressLink(context, ingress, host)),
      ...gateways
        .filter(({ metadata }) => keys.has(keyOf(metadata)))
        .map((gateway) => gatewayLink(context, gateway, host)),
    ]);

  // A listener without a host name would take any word for its own, so it counts only with a route.
  const listeners = (await gatewayFronts(context, namespace)).filter((front) => {
    const isNamed = front.hosts.length > 0 && (!confined || front.owner.namespace === namespace);
    return listensFor(front, host) && (isNamed || routed.has(front.listener?.gateway ?? ""));
  });
  const secured = await linksOf(
    ingresses.filter((ingress) => ingressFronts(ingress).some(({ hosts }) => isFor(hosts))),
    new Set(listeners.map(({ listener }) => listener?.gateway)),
  );
  if (secured.length > 0) return secured;

  const routing = ingresses.filter(({ spec }) => isFor((spec?.rules ?? []).map((rule) => rule.host)));
  const certificates = (await inScope(Certificate)).filter(({ spec }) =>
    isFor([spec?.commonName, ...(spec?.dnsNames ?? []), ...(spec?.ipAddresses ?? [])]),
  );
  return [
    ...(await linksOf(routing, routed)),
    ...(await Promise.all(certificates.map((each) => certificateLink(context, each)))),
  ];
}

/** The keys of the Gateways on which a route asks for `host`. */
function gatewaysFor({ metadata, spec }: Route, host: string): string[] {
  if (!spec?.hostnames?.some((hostname) => takesIn(hostname, host))) return [];
  return (spec.parentRefs ?? [])
    .filter(({ kind = Gateway.kind }) => kind === Gateway.kind)
    .map(({ namespace = metadata.namespace, name }) => keyOf({ namespace, name }));
}
