import * as z from "zod";
import { requiredText, text } from "../schema/fields.js";
import { withRules } from "../schema/rule.js";

/** The API group of Certificates, CertificateRequests and the built-in issuers. */
export const CERT_MANAGER_GROUP = "cert-manager.io";

const fields = z.object({
  name: requiredText("The issuer's name. An Issuer must be in the same namespace."),
  kind: text("`Issuer` (the default), `ClusterIssuer`, or the kind of an external issuer."),
  group: text("The API group of an external issuer. The default is `cert-manager.io`."),
});

/** Names the issuer that is to sign. */
export type IssuerRef = z.infer<typeof fields>;

/** The schema of `spec.issuerRef`. */
export const issuerRef = withRules(fields, [
  {
    field: "kind",
    message: "must be Issuer or ClusterIssuer; for an external issuer, set spec.issuerRef.group too",
    cel: `!has(self.kind) || self.kind in ["", "Issuer", "ClusterIssuer"] || (has(self.group) && !(self.group in ["", "${CERT_MANAGER_GROUP}"]))`,
    holds(ref) {
      const { group, kind } = fullIssuerRef(ref);
      return group !== CERT_MANAGER_GROUP || kind === "Issuer" || kind === "ClusterIssuer";
    },
  },
]).describe("The issuer that is to sign.");

/** The fields of `issuerRef` that `--field-selector` may use. */
export const issuerRefSelectors = [".spec.issuerRef.group", ".spec.issuerRef.kind", ".spec.issuerRef.name"];

/** `ref` with its defaults filled in. An empty string counts as absent. */
export function fullIssuerRef(ref: IssuerRef): Required<IssuerRef> {
  return { name: ref.name, kind: ref.kind || "Issuer", group: ref.group || CERT_MANAGER_GROUP };
}

/** Whether two references mean one issuer, whichever of them spells out the defaults. */
export function sameIssuer(first: IssuerRef, second: IssuerRef): boolean {
  const [a, b] = [fullIssuerRef(first), fullIssuerRef(second)];
  return a.name === b.name && a.kind === b.kind && a.group === b.group;
}
