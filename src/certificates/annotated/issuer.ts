import { annotations as known } from "../../api/cert-manager/annotations.js";
import { CERT_MANAGER_GROUP, type IssuerRef } from "../../api/cert-manager/issuer-ref.js";
import { booleanOf } from "../../api/text-values.js";

const ISSUER = "cert-manager.io/issuer";
const CLUSTER_ISSUER = "cert-manager.io/cluster-issuer";
const { issuerKind: KIND, issuerGroup: GROUP } = known;

/** The annotations that choose an issuer. */
export const issuerAnnotations = [ISSUER, CLUSTER_ISSUER, KIND, GROUP];

/** An object's annotations. */
export type Annotations = Readonly<Record<string, string>>;

/** Whether the annotations name an issuer, rightly or not. */
export function namesIssuer(annotations: Annotations): boolean {
  return ISSUER in annotations || CLUSTER_ISSUER in annotations;
}

/** Whether an annotation's value is one of the spellings of true that Go programs take. */
export function isOn(value: string | undefined): boolean {
  return booleanOf(value?.trim() ?? "") === true;
}

/** The issuer that the annotations choose, or a sentence on why they choose none. */
export function chosenIssuer(annotations: Annotations, byDefault: IssuerRef | undefined): IssuerRef | string {
  const [issuer, clusterIssuer, kind, group] = issuerAnnotations.map((name) => annotations[name]?.trim());
  if (issuer && clusterIssuer) return `Both ${ISSUER} and ${CLUSTER_ISSUER} are set: remove one`;

  if (clusterIssuer) {
    const agree =
      (kind || "ClusterIssuer") === "ClusterIssuer" && (group || CERT_MANAGER_GROUP) === CERT_MANAGER_GROUP;
    if (!agree) return `${CLUSTER_ISSUER} cannot go with ${KIND} or ${GROUP}: name the issuer in ${ISSUER}`;
    return { name: clusterIssuer, kind: "ClusterIssuer", group: CERT_MANAGER_GROUP };
  }
  if (issuer) return { name: issuer, kind: kind || "Issuer", group: group || CERT_MANAGER_GROUP };

  if (namesIssuer(annotations))
    return `${ISSUER in annotations ? ISSUER : CLUSTER_ISSUER} is empty: name an issuer`;
  if (!byDefault) {
    return `There is no default issuer: set ${ISSUER} or ${CLUSTER_ISSUER}, or start Certloom with --default-issuer-name`;
  }
  return { name: byDefault.name, kind: kind || byDefault.kind, group: group || byDefault.group };
}
