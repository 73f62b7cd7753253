import { annotations } from "../../api/cert-manager/annotations.js";
import { builtInIssuerOf, type Certificate } from "../../api/cert-manager/certificate.js";
import { CERT_MANAGER_GROUP, fullIssuerRef } from "../../api/cert-manager/issuer-ref.js";
import { isTrue } from "../../api/condition.js";
import { keyOf } from "../../api/object.js";
import type { Forecast } from "../../certificates/forecast.js";
import { finding, type MigrationFinding } from "./finding.js";

/** What the move would mean for one Certificate, given what it would refuse of other objects. */
export function certificateFindings(
  forecast: Forecast,
  refused: readonly MigrationFinding[],
): MigrationFinding[] {
  const { certificate, cause } = forecast;
  const refusal = forecast.refusal?.message ?? refusedIssuer(certificate, refused);
  if (refusal) return [finding("refuse", certificate, refusal)];

  const found = [...ignoredAnnotations(certificate), ...externalIssuer(certificate)];
  if (!cause) return found;
  const isDue = cause.reason === "Renewing" || cause.reason === "Retrying" || isTrue(certificate, "Issuing");
  return [finding(isDue ? "due" : "reissue", certificate, `${cause.reason}: ${cause.message}`), ...found];
}

function refusedIssuer(certificate: Certificate, refused: readonly MigrationFinding[]): string | undefined {
  const issuer = builtInIssuerOf(certificate);
  const found =
    issuer && refused.find(({ kind, object }) => kind.endsWith("Issuer") && object === keyOf(issuer));
  return found && `Its ${found.kind} ${found.object} would be refused, so it would not be renewed`;
}

function ignoredAnnotations(certificate: Certificate): MigrationFinding[] {
  const known: string[] = Object.values(annotations);
  return Object.keys(certificate.metadata.annotations ?? {})
    .filter((name) => /^(venafi\.)?cert-manager\.io\//.test(name) && !known.includes(name))
    .map((name) => finding("ignore", certificate, `The annotation ${name}`));
}

function externalIssuer(certificate: Certificate): MigrationFinding[] {
  const { kind, group } = fullIssuerRef(certificate.spec.issuerRef);
  if (group === CERT_MANAGER_GROUP) return [];
  const signers = `${kind.toLowerCase()}s.${group}/*`;
  const message = `Its issuer is external: keep it running, and add ${signers} to operator.approveSignerNames`;
  return [finding("prepare", certificate, message)];
}
