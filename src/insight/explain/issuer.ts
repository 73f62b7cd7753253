import type { Certificate } from "../../api/cert-manager/certificate.js";
import { ClusterIssuer, Issuer } from "../../api/cert-manager/issuer.js";
import { CERT_MANAGER_GROUP, fullIssuerRef } from "../../api/cert-manager/issuer-ref.js";
import { conditionOf } from "../../api/condition.js";
import type { ObjectRef } from "../../api/object.js";
import { closestWord } from "../../api/schema/suggestion.js";
import { rotationOf } from "../rotations.js";
import type { Trouble } from "../standing.js";
import { cureFor } from "./cures.js";
import { broken, type Finding, type Link, link, NOT_VISIBLE, ok, UNATTENDED, unknown } from "./link.js";
import { HIDDEN, type Scene } from "./lookup.js";

const ISSUER_TYPES = { selfSigned: "SelfSigned", ca: "CA", acme: "ACME", vault: "Vault" } as const;

/** A Certificate's issuer. `explainCa` tells why the Secret of a CA that cannot sign is as it is. */
export async function issuerLink(
  scene: Scene,
  certificate: Certificate,
  trouble: Trouble | undefined,
  explainCa: (secret: ObjectRef) => Promise<Link[]>,
): Promise<Link> {
  const { group, kind, name } = fullIssuerRef(certificate.spec.issuerRef);
  if (group !== CERT_MANAGER_GROUP) {
    return link(`${kind}.${group}`, { name }, unknown("external; its requests tell how it fares"));
  }

  const home = certificate.metadata.namespace;
  const ref = { namespace: kind === ClusterIssuer.kind ? undefined : home, name };
  const issuer = await scene.lookup.get(ref.namespace ? Issuer : ClusterIssuer, ref);
  if (issuer === HIDDEN) return link(kind, ref, hearsay(trouble));
  if (!issuer) return link(kind, ref, await absence(scene, kind, ref, home));

  const finding = readiness(issuer);
  const caSecret = issuer.spec?.ca?.secretName;
  const ca =
    caSecret && finding.state === "broken"
      ? await explainCa({ namespace: ref.namespace ?? scene.clusterResourceNamespace, name: caSecret })
      : [];
  return link(kind, ref, finding, [...ca, rotationLink(issuer)]);
}

function readiness(issuer: Issuer): Finding {
  const ready = conditionOf(issuer, "Ready");
  const type =
    Object.entries(ISSUER_TYPES).find(([field]) => field in (issuer.spec ?? {}))?.[1] ?? "unsupported";
  if (!ready) return UNATTENDED;
  if (ready.status === "True")
    return ok([type, issuer.spec?.acme?.server, "Ready"].filter(Boolean).join(", "));

  const cause = ready.message || ready.reason || "It gives no reason";
  return broken(
    `${type}, not Ready`,
    cause,
    cureFor(cause, "Mend the issuer. Its Certificates follow by themselves."),
  );
}

/** A rotation is no fault, unless it is blocked. */
function rotationLink(issuer: Issuer): Link | undefined {
  const rotation = rotationOf(issuer);
  if (!rotation) return undefined;
  const { step, message } = rotation;
  const next = "Mend the annotation or Secret that is named. The rotation then goes on by itself.";
  return link(
    "Rotation",
    { name: step },
    step === "Blocked" ? broken("stands still", message, next) : ok(message),
  );
}

/** For an issuer that the user may not read, the Certificate still says what the operator saw. */
function hearsay(trouble: Trouble | undefined): Finding {
  if (!trouble?.reason.startsWith("IssuerNot")) return NOT_VISIBLE;
  const summary = trouble.reason === "IssuerNotFound" ? "does not exist" : "not Ready";
  return broken(
    summary,
    trouble.message,
    "Check spec.issuerRef. If it is right, tell whoever runs this issuer.",
  );
}

async function absence(
  { lookup }: Scene,
  kind: string,
  ref: ObjectRef,
  home: string | undefined,
): Promise<Finding> {
  const { name, namespace } = ref;
  const cause = `There is no ${kind} named ${name}${namespace ? ` in the namespace ${namespace}` : ""}`;
  const missing = (next: string, more = ""): Finding => broken("does not exist", cause + more, next);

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
