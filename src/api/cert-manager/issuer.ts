import * as z from "zod";
import { acmeIssuer, acmeIssuerStatus } from "../acme/issuer.js";
import { defineKind, type Resource } from "../define-kind.js";
import { ageColumn, conditionColumn, statusColumn } from "../schema/crd.js";
import { conditions, requiredText, textList } from "../schema/fields.js";
import { exactlyOneOf, withRules } from "../schema/rule.js";
import { CERT_MANAGER_GROUP } from "./issuer-ref.js";
import { vaultIssuer } from "./issuer-vault.js";
import { venafiIssuer } from "./issuer-venafi.js";

const crlDistributionPoints = textList("URLs of revocation lists, to be named in each certificate.");
const urls = z.array(z.string().min(1)).optional();

const selfSignedIssuer = z.object({ crlDistributionPoints });

const caIssuer = z.object({
  secretName: requiredText("The Secret that holds the CA's `tls.crt` and `tls.key`."),
  crlDistributionPoints,
  ocspServers: urls.describe("URLs of OCSP responders, to be named in each certificate."),
  issuingCertificateURLs: urls.describe("URLs of the CA's certificate, to be named in each certificate."),
});

const types = z.object({
  selfSigned: selfSignedIssuer
    .optional()
    .describe("Signs each certificate with its own key. Write `selfSigned: {}`."),
  ca: caIssuer.optional().describe("Signs with a CA whose key is in a Secret."),
  acme: acmeIssuer
    .optional()
    .describe("Orders certificates from an ACME server (RFC 8555), such as Let's Encrypt."),
  vault: vaultIssuer.optional().describe("Has the PKI engine of HashiCorp Vault sign."),
  venafi: venafiIssuer
    .optional()
    .describe("Venafi. The settings are stored, but Certloom has no such issuer."),
});

const spec = withRules(types, [exactlyOneOf(...types.keyof().options)]).describe("Who signs.");

const status = z
  .object({
    conditions: conditions.optional().describe("`Ready`: the issuer can sign."),
    acme: acmeIssuerStatus.optional().describe("The ACME account."),
  })
  .describe("Whether the issuer works.");

export type IssuerSpec = z.infer<typeof spec>;
export type IssuerStatus = z.infer<typeof status>;
export type CaIssuerSpec = z.infer<typeof caIssuer>;

const shared = {
  group: CERT_MANAGER_GROUP,
  version: "v1",
  categories: ["cert-manager"],
  columns: [conditionColumn("Ready"), statusColumn, ageColumn],
  spec,
  status,
};

/** A signer for one namespace. */
export type Issuer = Resource<IssuerSpec, IssuerStatus>;
export const Issuer = defineKind({
  ...shared,
  kind: "Issuer",
  plural: "issuers",
  namespaced: true,
  description:
    "A signer for the Certificates of one namespace. The Secrets that it names are in that namespace.",
  shortNames: ["iss"],
});

/** A signer for every namespace. */
export type ClusterIssuer = Issuer;
export const ClusterIssuer = defineKind({
  ...shared,
  kind: "ClusterIssuer",
  plural: "clusterissuers",
  namespaced: false,
  description:
    "A signer for every namespace. The Secrets that it names are in the `--cluster-resource-namespace`.",
  shortNames: ["ciss"],
});
