import { Certificate } from "../../api/cert-manager/certificate.js";
import type { Kind } from "../../api/kind.js";
import { Secret } from "../../api/kubernetes/core.js";
import { Gateway } from "../../api/kubernetes/gateway.js";
import { Ingress } from "../../api/kubernetes/networking.js";
import type { KubeObject } from "../../api/object.js";
import { closestWord } from "../../api/schema/suggestion.js";
import type { VerdictJson } from "../health/judge.js";
import { certificateLink, writersOf } from "./certificate.js";
import type { ExplainContext, ExplainOptions } from "./context.js";
import { explainHost } from "./host.js";
import { gatewayLink, ingressLink } from "./ingress-and-gateway.js";
import { firstFault, type Link } from "./link.js";
import { chainsToSecret } from "./origin.js";

/** The sorts of thing that can be explained, in the order in which a bare name is tried. */
const SUBJECT_KINDS = ["certificate", "secret", "ingress", "gateway", "host"] as const;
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
export interface Explanation extends VerdictJson {
  readonly healthy: boolean;
  /** The first broken link, or else the first that waits. */
  readonly fault?: Omit<Link, "children">;
  readonly chains: readonly Link[];
  /** What the user may not read, and the chains may therefore lack. */
  readonly unseen: readonly string[];
}

/** There is no such thing to explain. */
export class NoSubjectError extends Error {}

const finders: Readonly<Record<SubjectKind, (context: ExplainContext, subject: Subject) => Promise<Link[]>>> =
  {
    certificate: async (context, subject) =>
      Promise.all(
        (await named(context, Certificate, subject)).map((found) => certificateLink(context, found)),
      ),
    secret: explainSecret,
    ingress: async (context, subject) =>
      Promise.all((await named(context, Ingress, subject)).map((found) => ingressLink(context, found))),
    gateway: async (context, subject) =>
      Promise.all((await named(context, Gateway, subject)).map((found) => gatewayLink(context, found))),
    host: explainHost,
  };

/** Follows a subject to all that it depends on and feeds. */
export async function explain(options: ExplainOptions, subject: Subject): Promise<Explanation> {
  const context: ExplainContext = { ...options, overviews: new Map() };
  for (const kind of subject.kind ? [subject.kind] : SUBJECT_KINDS) {
    const chains = await finders[kind](context, subject);
    if (chains.length === 0) continue;
    const unseen = [...context.lookup.unseen].sort();
    const first = firstFault(chains);
    const verdicts = chains.flatMap(topmostVerdicts);
    const [expires] = verdicts.flatMap((verdict) => verdict.expires ?? []).sort();
    const found = { expires, findings: verdicts.flatMap(({ findings }) => findings), chains, unseen };
    if (!first) return { healthy: true, health: "healthy", ...found };
    const { children: _, ...fault } = first;
    return { healthy: false, health: fault.state === "broken" ? "problem" : "waiting", fault, ...found };
  }
  throw new NoSubjectError(await notFound(context, subject));
}

/** The verdicts on the Certificates that were asked about, without those on their CAs. */
function topmostVerdicts({ verdict, children }: Link): VerdictJson[] {
  return verdict ? [verdict] : children.flatMap(topmostVerdicts);
}

async function named<T extends KubeObject>(
  { lookup }: ExplainContext,
  kind: Kind<T>,
  subject: Subject,
): Promise<T[]> {
  const all = subject.everywhere && (await lookup.list(kind, { fields: { "metadata.name": subject.name } }));
  return all || [await lookup.find(kind, subject)].flatMap((object) => object ?? []);
}

/** A Secret that is missing, or that the user may not read, is still known by the Certificate that names it. */
async function explainSecret(context: ExplainContext, subject: Subject): Promise<Link[]> {
  const secrets = await named(context, Secret, subject);
  if (secrets.length === 0)
    return (await writersOf(context, subject)).length > 0 ? chainsToSecret(context, subject) : [];
  return (await Promise.all(secrets.map(({ metadata }) => chainsToSecret(context, metadata)))).flat();
}

async function notFound(
  { lookup }: ExplainContext,
  { kind, name, namespace, everywhere }: Subject,
): Promise<string> {
  const where = everywhere || kind === "host" ? "" : ` in the namespace ${namespace}`;
  const absent = `found no ${kind ?? "Certificate, Secret, Ingress, Gateway or host"} named "${name}"${where}`;
  if (lookup.unseen.size > 0) return `${absent}; you may not read: ${[...lookup.unseen].join(", ")}`;

  const all = (await lookup.list(Certificate, { metadataOnly: true })) ?? [];
  const elsewhere = all.find(({ metadata }) => metadata.name === name && metadata.namespace !== namespace);
  if (elsewhere) return `${absent}; try -n ${elsewhere.metadata.namespace}`;
  const near = all.flatMap(({ metadata }) => (metadata.namespace === namespace ? metadata.name : []));
  const meant = closestWord(name, near);
  return meant ? `${absent}; did you mean "${meant}"?` : absent;
}
