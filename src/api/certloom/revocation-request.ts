import * as z from "zod";
import { issuerRef } from "../cert-manager/issuer-ref.js";
import { type Condition, conditionOf, isTrue } from "../condition.js";
import { defineKind, type Resource } from "../define-kind.js";
import { ageColumn, conditionColumn } from "../schema/crd.js";
import { conditions, requiredText, text, timeField } from "../schema/fields.js";
import { revocationReason } from "./certificate-revocation.js";

const objectRef = z.object({ namespace: text("Its namespace."), name: requiredText("Its name.") });

const spec = z
  .object({
    namespace: text("The namespace that the certificate was issued to, and that of a namespaced issuer."),
    issuerRef: issuerRef.describe("The issuer of the certificate."),
    serial: requiredText("Its serial number, in hexadecimal."),
    notAfter: timeField.describe("When it expires."),
    publicKeySha256: requiredText("The SHA-256 of its public key."),
    caPublicKeySha256: text(
      "The same of the CA's key, if the history shows that a CA of Certloom signed it.",
    ),
    pem: text("Otherwise the certificate, for its issuer to revoke."),
    reason: revocationReason.describe("Why it is revoked."),
    barsKey: z.boolean().optional().describe("Whether its key is never to be certified again."),
    replace: z.array(objectRef).optional().describe("The Certificates that need a new key."),
    immediate: z.boolean().optional().describe("Whether it is revoked without waiting for that."),
    waitUntil: timeField.describe("When the wait for the new certificates ends."),
    revocation: objectRef
      .extend({ id: requiredText("Its uid and generation.") })
      .optional()
      .describe("The CertificateRevocation that asked for it."),
  })
  .describe("The certificate to revoke.");

const status = z
  .object({
    conditions: conditions
      .optional()
      .describe("`Replaced`, which the operator writes, and `Revoked`, which is the issuer's answer."),
  })
  .describe("How far it has come.");

export type RevocationRequestSpec = z.infer<typeof spec>;

/** One certificate that is to be revoked. Only the operator makes these, after it has checked who asks. */
export type RevocationRequest = Resource<RevocationRequestSpec, z.infer<typeof status>>;
export const RevocationRequest = defineKind({
  group: "certloom.dev",
  version: "v1alpha1",
  kind: "RevocationRequest",
  plural: "revocationrequests",
  namespaced: true,
  description:
    "Asks an issuer to revoke one certificate. The operator makes it, in the cluster resource namespace, for a CertificateRevocation.",
  columns: [
    { name: "Serial", type: "string", jsonPath: ".spec.serial" },
    conditionColumn("Replaced"),
    conditionColumn("Revoked"),
    ageColumn,
  ],
  spec,
  status,
});

/** The condition that says whether the certificate is out of use. */
export const REPLACED = "Replaced";

/** The issuer's answer. `Failed` and `Unsupported` are final. `NotAnswered` is written by the operator. */
export type RevokedReason = "Revoked" | "Pending" | "Failed" | "Unsupported" | "NotAnswered";

/** The condition that holds an issuer's answer. */
export function revokedCondition(reason: RevokedReason, message: string): Condition {
  return { type: "Revoked", status: reason === "Revoked" ? "True" : "False", reason, message };
}

/** The issuer's answer so far. */
export function answerOf(request: RevocationRequest): { reason: RevokedReason; message: string } | undefined {
  const condition = conditionOf(request, "Revoked");
  return condition && { reason: condition.reason as RevokedReason, message: condition.message ?? "" };
}

/** Whether the issuer's answer is final. */
export function isAnswered(request: RevocationRequest): boolean {
  const reason = answerOf(request)?.reason;
  return reason === "Revoked" || reason === "Failed" || reason === "Unsupported";
}

/** Whether the time to revoke has come. */
export function isDue(request: RevocationRequest, now: Date): boolean {
  const { immediate, waitUntil } = request.spec;
  return Boolean(immediate) || isTrue(request, REPLACED) || now >= new Date(waitUntil);
}
