import { Certificate } from "../../api/cert-manager/certificate.js";
import { ClusterIssuer, Issuer } from "../../api/cert-manager/issuer.js";
import type { DefinedKind } from "../../api/define-kind.js";
import type { KubeObject } from "../../api/object.js";
import { Bundle } from "../../api/trust/bundle.js";
import { finding, type List, type MigrationFinding } from "./finding.js";
import { issuerFindings } from "./issuers.js";

/** The fields that would be refused or passed over. A Certificate's refusal comes with its forecast. */
export async function specFindings(list: List): Promise<MigrationFinding[]> {
  const found = (await list(Certificate)).flatMap((certificate) => unknownFields(Certificate, certificate));
  for (const bundle of await list(Bundle))
    found.push(...faults(Bundle, bundle), ...unknownFields(Bundle, bundle));

  for (const kind of [Issuer, ClusterIssuer]) {
    for (const issuer of await list<Issuer | ClusterIssuer>(kind)) {
      const refusals = faults(kind, issuer);
      found.push(
        ...(refusals.length > 0 ? refusals : issuerFindings(issuer)),
        ...unknownFields(kind, issuer),
      );
    }
  }
  return found;
}

function faults(kind: DefinedKind, object: KubeObject): MigrationFinding[] {
  return kind.validateSpec(object).map(({ message }) => finding("refuse", object, message));
}

/** What a manifest may not hold, though a stored object may: the fields of a CRD that is newer than ours. */
function unknownFields(kind: DefinedKind, object: KubeObject): MigrationFinding[] {
  const refused = kind.validateSpec(object).map(({ message }) => message);
  return kind
    .validate(object)
    .filter(({ path, message }) => path[0] === "spec" && !refused.includes(message))
    .map(({ message }) => finding("ignore", object, message));
}
