import type { Certificate } from "../../api/cert-manager/certificate.js";
import { ClusterIssuer, Issuer } from "../../api/cert-manager/issuer.js";
import { CERT_MANAGER_GROUP, fullIssuerRef } from "../../api/cert-manager/issuer-ref.js";
import { conditionOf } from "../../api/condition.js";
import type { ObjectRef } from "../../api/object.js";
import { closestWord } from "../../api/schema/suggestion.js";
import type { HealthCause } from "../health/facts.js";
import { type Reason, reasons } from "../health/reasons.js";
import { HIDDEN } from "../objects/lookup.js";
import { rotationOf } from "../rotations.js";
import type { ExplainContext } from "./context.js";
import { cureFor } from "./cures.js";
import { broken, type Link, type LinkStatus, link, NOT_VISIBLE, ok, unknown, waiting } from "./link.js";

const ISSUER_TYPES = { selfSigned: "SelfSigned", ca: "CA", acme: "ACME", vault: "Vault" } as const;

/** The reasons whose cause lies with the Certificate of the issuer's CA. */
const CA_FAULTS: readonly Reason[] = ["CAExpiring", "CARevoked", "ParentCAChanged"];

/** A Certificate's issuer. `explainCa` tells why the Secret of a CA that cannot sign is as it is. */
export async function issuerLink(
  context: ExplainContext,
  certificate: Certificate,
  causes: readonly HealthCause[],
  explainCa: (secret: ObjectRef) => Promise<Link[]>,
): Promise<Link> {
  const { group, kind, name } = fullIssuerRef(certificate.spec.issuerRef);
  if (group !== CERT_MANAGER_GROUP) {
    return link(`${kind}.${group}`, { name }, unknown("external; its requests tell how it fares"));
  }

  const home = certificate.metadata.namespace;
  const ref = { namespace: kind === ClusterIssuer.kind ? undefined : home, name };
  const issuer = await context.lookup.get(ref.namespace ? Issuer : ClusterIssuer, ref);
  if (issuer === HIDDEN) return link(kind, ref, reportedStatus(causes));
  if (!issuer) return link(kind, ref, await absence(context, kind, ref, home));

  const status = issuerStatus(issuer);
  const caSecret = issuer.spec?.ca?.secretName;
  const isCaAtFault = causes.some(({ reason }) => CA_FAULTS.includes(reason));
  const ca =
    caSecret && (status.state === "broken" || isCaAtFault)
      ? await explainCa({ namespace: ref.namespace ?? context.clusterResourceNamespace, name: caSecret })
      : [];
  return link(kind, ref, status, [...ca, rotationLink(issuer)]);
}

/** How an issuer stands, by its own status. */
export function issuerStatus(issuer: Issuer): LinkStatus {
  const ready = conditionOf(issuer, "Ready");
  const type =
    Object.entries(ISSUER_TYPES).find(([field]) => field in (issuer.spec ?? {}))?.[1] ?? "unsupported";
  if (!ready || (ready.observedGeneration || Infinity) < (issuer.metadata.generation ?? 0)) {
    return waiting(
      `${type}, not checked yet`,
      "It has not passed its check yet",
      reasons.IssuerNotChecked.next,
    );
  }
  if (ready.status === "True")
    return ok([type, issuer.spec?.acme?.server, "Ready"].filter(Boolean).join(", "));

  const cause = ready.message || ready.reason || "It gives no reason";
  return broken(`${type}, not Ready`, cause, cureFor(cause, reasons.IssuerNotReady.next));
}

/** A rotation is no fault, unless it is blocked. */
function rotationLink(issuer: Issuer): Link | undefined {
  const rotation = rotationOf(issuer);
  if (!rotation) return undefined;
  const { step, message } = rotation;
  const { next } = reasons.RotationBlocked;
  return link(
    "Rotation",
    { name: step },
    step === "Blocked" ? broken("stands still", message, next) : ok(message),
  );
}

/** For an issuer that the user may not read, the Certificate still says what the operator saw. */
function reportedStatus(causes: readonly HealthCause[]): LinkStatus {
  const trouble = causes.find(({ reason }) => reason === "IssuerNotFound" || reason === "IssuerNotReady");
  if (!trouble) return NOT_VISIBLE;
  const summary = trouble.reason === "IssuerNotFound" ? "does not exist" : "not Ready";
  return broken(
    summary,
    trouble.message,
    "Check spec.issuerRef. If it is right, tell whoever runs this issuer.",
  );
}

async function absence(
  { lookup }: ExplainContext,
  kind: string,
  ref: ObjectRef,
  home: string | undefined,
): Promise<LinkStatus> {
  const { name, namespace } = ref;
  const cause = `There is no ${kind} named ${name}${namespace ? ` in the namespace ${namespace}` : ""}`;
  const missing = (next: string, more = ""): LinkStatus => broken("does not exist", cause + more, next);

  const issuers = await lookup.listWidely(Issuer, home);
  const local = issuers.filter(({ metadata }) => metadata.namespace === home);
  const global = (await lookup.list(ClusterIssuer)) ?? [];
  const [sameKind, otherKind] = namespace ? [local, global] : [global, local];

  const twin = otherKind.find(({ metadata }) => metadata.name === name);
  if (twin)
    return missing(`Set spec.issuerRef.kind to ${twin.kind}.`, `, but the ${twin.kind} ${name} exists`);

  const elsewhere = issuers.flatMap(({ metadata }) => (metadata.name === name ? [metadata.namespace] : []));
  if (elsewhere.length > 0) {
    return missing(
      `An Issuer serves only its own namespace. Create one in ${home}, or make it a ClusterIssuer and set spec.issuerRef.kind.`,
      `, but there is an Issuer of that name in ${elsewhere.slice(0, 3).join(", ")}`,
    );
  }

  const namesOf = (some: readonly Issuer[]): string[] => some.map(({ metadata }) => metadata.name);
  const meant = closestWord(name, namesOf(sameKind));
  if (meant) return missing(`Did you mean "${meant}"? Correct spec.issuerRef.name.`);
  const meantOther = closestWord(name, namesOf(otherKind));
  if (meantOther)
    return missing(`Did you mean the ${otherKind[0]?.kind} "${meantOther}"? Correct spec.issuerRef.`);
  return missing("Create it, or correct spec.issuerRef.");
}
