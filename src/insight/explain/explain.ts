import { Certificate } from "../../api/cert-manager/certificate.js";
import { sourceOfCopy } from "../../api/certloom/secret-copy.js";
import type { Kind } from "../../api/kind.js";
import { Secret } from "../../api/kubernetes/core.js";
import { Ingress } from "../../api/kubernetes/networking.js";
import { type KubeObject, keyOf, type ObjectRef } from "../../api/object.js";
import { closestWord } from "../../api/schema/suggestion.js";
import { type Front, ingressFronts } from "../fronts.js";
import { covers } from "../host-names.js";
import { certificateLink, writersOf } from "./certificate.js";
import { broken, firstFault, type Link, link, ok } from "./link.js";
import type { Scene } from "./lookup.js";
import { secretLink } from "./secret.js";
import { gatewayFronts, servedLinks } from "./served.js";

/** The sorts of thing that can be explained, in the order in which a bare name is tried. */
const SUBJECT_KINDS = ["certificate", "secret", "ingress", "host"] as const;
export type SubjectKind = (typeof SUBJECT_KINDS)[number];

/** What to explain. */
export interface Subject {
  readonly kind?: SubjectKind;
  readonly name: string;
  readonly namespace: string;
  /** Look in every namespace. */
  readonly everywhere?: boolean;
  /** Look for a host name in `namespace` only. */
  readonly confined?: boolean;
}

/** The answer. `explain -o json` prints it. */
export interface Explanation {
  readonly healthy: boolean;
  /** The first broken link, or else the first that waits. */
  readonly fault?: Omit<Link, "children">;
  readonly chains: readonly Link[];
  /** What the user may not read, and the chains may therefore lack. */
  readonly unseen: readonly string[];
}

/** There is no such thing to explain. */
export class NoSubjectError extends Error {}

const finders: Readonly<Record<SubjectKind, (scene: Scene, subject: Subject) => Promise<Link[]>>> = {
  certificate: async (scene, subject) =>
    Promise.all((await named(scene, Certificate, subject)).map((found) => certificateLink(scene, found))),
  secret: explainSecret,
  ingress: async (scene, subject) =>
    Promise.all((await named(scene, Ingress, subject)).map((found) => ingressLink(scene, found))),
  host: explainHost,
};

/** Follows a subject to all that it depends on and feeds. */
export async function explain(scene: Scene, subject: Subject): Promise<Explanation> {
  for (const kind of subject.kind ? [subject.kind] : SUBJECT_KINDS) {
    const chains = await finders[kind](scene, subject);
    if (chains.length === 0) continue;
    const unseen = [...scene.lookup.unseen].sort();
    const first = firstFault(chains);
    if (!first) return { healthy: true, chains, unseen };
    const { children: _, ...fault } = first;
    return { healthy: false, fault, chains, unseen };
  }
  throw new NoSubjectError(await notFound(scene, subject));
}

async function named<T extends KubeObject>({ lookup }: Scene, kind: Kind<T>, subject: Subject): Promise<T[]> {
  const all = subject.everywhere && (await lookup.list(kind, { fields: { "metadata.name": subject.name } }));
  return all || [await lookup.find(kind, subject)].flatMap((object) => object ?? []);
}

/** A Secret that is missing, or that the user may not read, is still known by the Certificate that names it. */
async function explainSecret(scene: Scene, subject: Subject): Promise<Link[]> {
  const secrets = await named(scene, Secret, subject);
  if (secrets.length === 0)
    return (await writersOf(scene, subject)).length > 0 ? originOf(scene, subject) : [];
  return (await Promise.all(secrets.map(({ metadata }) => originOf(scene, metadata)))).flat();
}

/** The chains that lead to a Secret: its Certificates', or those of the Secret that it is a copy of. */
async function originOf(scene: Scene, secret: ObjectRef): Promise<Link[]> {
  const stored = await scene.lookup.find(Secret, secret);
  const source = stored && sourceOfCopy(stored);
  const writers = await writersOf(scene, source ?? secret);
  const chains = await Promise.all(writers.map((certificate) => certificateLink(scene, certificate)));
  if (chains.length > 0 && !source) return chains;

  const self = await secretLink(scene, secret, { isKept: chains.length > 0 });
  return [...chains, { ...self, children: [...self.children, ...(await servedLinks(scene, secret))] }];
}

async function originsOf(scene: Scene, fronts: readonly Front[]): Promise<Link[]> {
  const secrets = new Map(fronts.map(({ secret }) => [keyOf(secret), secret]));
  return (await Promise.all([...secrets.values()].map((secret) => originOf(scene, secret)))).flat();
}

/** With `host`, only the entries of `spec.tls` that are for it. */
async function ingressLink(scene: Scene, ingress: Ingress, host?: string): Promise<Link> {
  const fronts = ingressFronts(ingress).filter(
    ({ hosts }) => !host || hosts.length === 0 || hosts.some((name) => covers(name, host)),
  );
  if (fronts.length === 0) {
    const cause = `Its spec.tls names no Secret${host ? ` for ${host}` : ""}, so the proxy's default certificate is served, if any`;
    const next =
      "Add hosts and a secretName to spec.tls, and the annotation cert-manager.io/issuer or cert-manager.io/cluster-issuer.";
    return link(Ingress.kind, ingress.metadata, broken("no certificate", cause, next));
  }

  const chains = (await originsOf(scene, fronts)).map((chain) => withShimAdvice(chain, ingress));
  const hosts = fronts.flatMap((front) => front.hosts).join(", ") || "any host";
  return link(Ingress.kind, ingress.metadata, ok(hosts), chains);
}

/** An Ingress whose Secret nobody writes most often lacks the annotation that asks for a Certificate. */
function withShimAdvice(chain: Link, { metadata }: Ingress): Link {
  if (chain.kind !== Secret.kind || chain.summary !== "does not exist") return chain;
  const isAsked = ["issuer", "cluster-issuer"].some(
    (name) => metadata.annotations?.[`cert-manager.io/${name}`],
  );
  const next = isAsked
    ? `The Ingress asks for a Certificate and got none. Its Events say why: \`kubectl describe ingress -n ${metadata.namespace} ${metadata.name}\`.`
    : "Annotate the Ingress with cert-manager.io/issuer or cert-manager.io/cluster-issuer, or correct its secretName.";
  return { ...chain, cause: `${chain.cause}, and no Certificate writes it`, next };
}

/** What serves a host with a certificate. Failing that, what serves it without, and the Certificates that are for it. */
async function explainHost(scene: Scene, { name: host, namespace, confined }: Subject): Promise<Link[]> {
  const { lookup } = scene;
  const inScope = async <T extends KubeObject>(kind: Kind<T>): Promise<T[]> =>
    confined ? ((await lookup.list(kind, { namespace })) ?? []) : lookup.listWidely(kind, namespace);
  const isFor = (names: readonly (string | undefined)[]): boolean =>
    names.some((name) => name && covers(name, host));
  const linksOf = (some: readonly Ingress[]): Promise<Link[]> =>
    Promise.all(some.map((ingress) => ingressLink(scene, ingress, host)));

  const ingresses = await inScope(Ingress);
  const secured = ingresses.filter((ingress) => ingressFronts(ingress).some(({ hosts }) => isFor(hosts)));
  const listeners = (await gatewayFronts(scene, namespace)).filter(
    ({ hosts, owner }) => isFor(hosts) && (!confined || owner.namespace === namespace),
  );
  if (secured.length + listeners.length > 0)
    return [...(await linksOf(secured)), ...(await originsOf(scene, listeners))];

  const routing = ingresses.filter(({ spec }) => isFor((spec?.rules ?? []).map((rule) => rule.host)));
  const certificates = (await inScope(Certificate)).filter(({ spec }) =>
    isFor([spec?.commonName, ...(spec?.dnsNames ?? []), ...(spec?.ipAddresses ?? [])]),
  );
  return [
    ...(await linksOf(routing)),
    ...(await Promise.all(certificates.map((each) => certificateLink(scene, each)))),
  ];
}

async function notFound({ lookup }: Scene, { kind, name, namespace, everywhere }: Subject): Promise<string> {
  const where = everywhere || kind === "host" ? "" : ` in the namespace ${namespace}`;
  const absent = `found no ${kind ?? "Certificate, Secret, Ingress or host"} named "${name}"${where}`;
  if (lookup.unseen.size > 0) return `${absent}; you may not read: ${[...lookup.unseen].join(", ")}`;

  const all = (await lookup.list(Certificate, { metadataOnly: true })) ?? [];
  const elsewhere = all.find(({ metadata }) => metadata.name === name && metadata.namespace !== namespace);
  if (elsewhere) return `${absent}; try -n ${elsewhere.metadata.namespace}`;
  const near = all.flatMap(({ metadata }) => (metadata.namespace === namespace ? metadata.name : []));
  const meant = closestWord(name, near);
  return meant ? `${absent}; did you mean "${meant}"?` : absent;
}
