import { Secret } from "../../api/kubernetes/core.js";
import { Gateway } from "../../api/kubernetes/gateway.js";
import { Ingress } from "../../api/kubernetes/networking.js";
import { keyOf, type ObjectMeta } from "../../api/object.js";
import { type Front, ingressFronts, listensFor } from "../fronts.js";
import { covers, takesIn } from "../host-names.js";
import type { ExplainContext } from "./context.js";
import { broken, type Link, link, ok, unknown } from "./link.js";
import { chainsToSecret } from "./origin.js";
import { firstCertificateIn } from "./secret.js";
import { gatewayFronts, wrongName } from "./served.js";

const ANNOTATIONS = "cert-manager.io/issuer or cert-manager.io/cluster-issuer";
const PASSED_THROUGH = unknown("passes TLS through to a backend");

/** An Ingress above the chains of its Secrets. With `host`, only the entries of `spec.tls` that are for it. */
export async function ingressLink(context: ExplainContext, ingress: Ingress, host?: string): Promise<Link> {
  const fronts = ingressFronts(ingress).filter(
    ({ hosts }) => !host || hosts.length === 0 || hosts.some((name) => covers(name, host)),
  );
  if (fronts.length > 0) return linkAboveSecrets(context, Ingress.kind, ingress.metadata, fronts, host);

  if (passesTlsThrough(ingress)) return link(Ingress.kind, ingress.metadata, PASSED_THROUGH);
  const cause = `Its spec.tls names no Secret${host ? ` for ${host}` : ""}, so the proxy's default certificate is served, if any`;
  const next = `Add hosts and a secretName to spec.tls, and the annotation ${ANNOTATIONS}.`;
  return link(Ingress.kind, ingress.metadata, broken("no certificate", cause, next));
}

/** Controllers agree on this annotation's name, each under a prefix of its own. */
function passesTlsThrough({ metadata }: Ingress): boolean {
  return Object.entries(metadata.annotations ?? {}).some(
    ([name, value]) => name.endsWith("/ssl-passthrough") && value === "true",
  );
}

/** A Gateway above the chains of its Secrets and its ListenerSets'. With `host`, only the listeners that get it. */
export async function gatewayLink(
  context: ExplainContext,
  { metadata, spec }: Gateway,
  host?: string,
): Promise<Link> {
  const fronts = (await gatewayFronts(context, metadata.namespace)).filter(
    (front) => front.listener?.gateway === keyOf(metadata) && (!host || listensFor(front, host)),
  );
  if (fronts.length > 0) return linkAboveSecrets(context, Gateway.kind, metadata, fronts, host);

  const isPassedThrough = (spec?.listeners ?? []).some(
    ({ tls, hostname = "" }) => tls?.mode === "Passthrough" && (!host || takesIn(hostname, host)),
  );
  if (isPassedThrough) return link(Gateway.kind, metadata, PASSED_THROUGH);
  const cause = `It has no listener with a Secret${host ? ` for ${host}` : ""}`;
  const next = `Add an HTTPS listener with a hostname and tls.certificateRefs, and the annotation ${ANNOTATIONS}.`;
  return link(Gateway.kind, metadata, broken("no certificate", cause, next));
}

/** Where several Secrets could serve `host`, only those that are valid for it are followed. */
async function linkAboveSecrets(
  context: ExplainContext,
  kind: string,
  metadata: ObjectMeta,
  fronts: readonly Front[],
  host: string | undefined,
): Promise<Link> {
  const bySecret = new Map(fronts.map((front) => [keyOf(front.secret), front]));
  const uses = await Promise.all(
    [...bySecret.values()].map(async (front) => ({
      front,
      names: (await firstCertificateIn(context, front.secret))?.names.dnsNames,
    })),
  );
  const valid = uses.filter(({ names }) => host && names?.some((name) => covers(name, host)));
  const chains = await Promise.all(
    (valid.length > 0 ? valid : uses).map(async ({ front }) => {
      const origins = await chainsToSecret(context, front.secret);
      const isMissing = (await context.lookup.get(Secret, front.secret)) === undefined;
      return isMissing ? origins.map((chain) => withShimAdvice(chain, front)) : origins;
    }),
  );

  const hosts = new Set(fronts.flatMap((front) => (front.hosts.length > 0 ? front.hosts : "any host")));
  const isMisnamed = host && valid.length === 0 && uses.every(({ names }) => names);
  const status = isMisnamed
    ? wrongName(
        host,
        uses.flatMap(({ names = [] }) => names),
      )
    : ok(host ?? [...hosts].join(", "));
  return link(kind, metadata, status, chains.flat());
}

/** When nobody writes a Secret, the annotation that asks for a Certificate is most often missing. */
function withShimAdvice(chain: Link, { kind, owner, listener }: Front): Link {
  if (chain.kind !== Secret.kind) return chain;
  const isAsked = ["issuer", "cluster-issuer"].some((name) => owner.annotations?.[`cert-manager.io/${name}`]);
  const next = isAsked
    ? `The ${kind} asks for a Certificate and got none. Its Events say why: \`kubectl describe ${kind.toLowerCase()} -n ${owner.namespace} ${owner.name}\`.`
    : `Annotate the ${kind} with ${ANNOTATIONS}, or correct its ${listener ? "tls.certificateRefs" : "secretName"}.`;
  return { ...chain, cause: `${chain.cause}, and no Certificate writes it`, next };
}
