import * as z from "zod";
import { issuerRef } from "../cert-manager/issuer-ref.js";
import { defineKind, type Resource } from "../define-kind.js";
import { ageColumn, conditionColumn, statusColumn } from "../schema/crd.js";
import { conditions, duration, flag } from "../schema/fields.js";
import { objectName } from "../schema/metadata.js";
import { exactlyOneOf, patternRule, withRules } from "../schema/rule.js";

/** On a Certificate, `"true"`: its certificates are revoked when it is deleted. It is the finalizer's name too. */
export const REVOKE_ON_DELETE = "certloom.dev/revoke-on-delete";

/** On a CertificateRevocation, `"true"`: `certloom revoke` wrote it, so no manifest declares it. */
export const BY_COMMAND_LABEL = "certloom.dev/by-command";

/** For how long a revocation waits for the new certificate to be served, unless it says otherwise. */
export const DEFAULT_MAX_WAIT = "5m";

/** The reasons of RFC 5280 that a user may give. `certificateHold` is left out, as nothing is ever undone. */
export const REVOCATION_REASONS = [
  "unspecified",
  "keyCompromise",
  "cACompromise",
  "affiliationChanged",
  "superseded",
  "cessationOfOperation",
  "privilegeWithdrawn",
] as const;

/** The schema of a reason. */
export const revocationReason = z.enum(REVOCATION_REASONS);

const fields = z.object({
  certificateName: objectName
    .optional()
    .describe("A Certificate. Every unexpired certificate for its present key is revoked."),
  secretName: objectName.optional().describe("The same, for the key in a Secret."),
  serial: withRules(z.string().max(200), [
    patternRule("^(0x)?[0-9a-fA-F][0-9a-fA-F:]*$", "must be hexadecimal, such as 4f:1a:09"),
  ])
    .optional()
    .describe("The serial number of a certificate that is in the history, in hexadecimal."),
  pem: z.string().max(65_536).optional().describe("A certificate, as PEM."),
  all: z.boolean().optional().describe("With `true`, every unexpired certificate of this namespace."),
  issuerRef: issuerRef
    .optional()
    .describe("Who issued a certificate that is not in the history, if its Secret does not say."),
  reason: revocationReason.describe(
    "Why. With `keyCompromise` or `cACompromise`, all certificates for the key are revoked, and it is never certified again.",
  ),
  immediate: flag("Revoke first, without waiting for the new certificate."),
  maxWait: duration
    .optional()
    .describe(
      `The longest wait for the new certificate to be served, up to a day. The default is \`${DEFAULT_MAX_WAIT}\`.`,
    ),
});

const spec = withRules(fields, [
  exactlyOneOf("certificateName", "secretName", "serial", "pem", "all"),
  {
    field: "all",
    message: "must be true, or be left out",
    cel: "!has(self.all) || self.all",
    holds: ({ all }) => all !== false,
  },
]).describe("What to revoke. Each change of it is acted on once, as a revocation of its own.");

const certificate = z.object({
  serial: z.string().describe("The serial number, in hexadecimal."),
  state: z.enum(["Waiting", "Revoked", "Failed"]).describe("`Failed`: its issuer refused, or cannot revoke."),
  message: z.string().describe("What was done, or what is in the way."),
});

const status = z
  .object({
    conditions: conditions
      .optional()
      .describe(
        "`Ready`: all is revoked, and replaced where it was in use. `Working` is the reason until then.",
      ),
    total: z.int().optional().describe("How many certificates are to be revoked."),
    revoked: z.int().optional().describe("How many of them are."),
    withoutHistory: flag("The history could not be read, so only what was at hand is revoked."),
    certificates: z
      .array(certificate)
      .optional()
      .describe("The first 100, with those not yet revoked first."),
  })
  .describe("How far the revocation has come.");

export type CertificateRevocationSpec = z.infer<typeof spec>;
export type CertificateRevocationStatus = z.infer<typeof status>;

/** The reason of `Ready` while a revocation is in progress. Any other reason is a final outcome. */
export const WORKING = "Working";

/** A user's request to revoke certificates, and to replace those that are in use. */
export type CertificateRevocation = Resource<CertificateRevocationSpec, CertificateRevocationStatus>;
export const CertificateRevocation = defineKind({
  group: "certloom.dev",
  version: "v1alpha1",
  kind: "CertificateRevocation",
  plural: "certificaterevocations",
  namespaced: true,
  description:
    "Revokes certificates that were issued to its namespace, and replaces those in use. Deleting it undoes nothing.",
  columns: [
    conditionColumn("Ready"),
    { name: "Reason", type: "string", jsonPath: ".spec.reason" },
    { name: "Revoked", type: "integer", jsonPath: ".status.revoked" },
    statusColumn,
    ageColumn,
  ],
  spec,
  status,
});
