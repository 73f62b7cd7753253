import * as z from "zod";
import { parseRequest } from "../../pki/index.js";
import { defineKind, type Resource } from "../define-kind.js";
import { ageColumn, conditionColumn, statusColumn } from "../schema/crd.js";
import { bytes, duration, fixedSpecConditions, flag, text, textList, timeField } from "../schema/fields.js";
import { readableBy, withRules } from "../schema/rule.js";
import { CERT_MANAGER_GROUP, issuerRef, issuerRefSelectors } from "./issuer-ref.js";
import { usages } from "./usages.js";

/**
 * `CERTIFICATE REQUEST` in base64, at each of its three alignments. This is a pattern and not a CEL rule,
 * because the API server decodes bytes for CEL with the URL-safe alphabet and fails on `+` and `/`.
 */
const PEM_LABEL = [0, 1, 2]
  .map((skipped) => Buffer.from("CERTIFICATE REQUEST".slice(skipped, skipped + 15)).toString("base64"))
  .join("|");

const request = withRules(bytes.meta({ pattern: PEM_LABEL }), [
  {
    message: "must be the base64 of a PEM signing request, as `base64 -w0 request.csr` prints it",
    ...readableBy(
      (value: string) => parseRequest(Buffer.from(value, "base64"), { verify: false }),
      "is not the base64 of a PEM signing request",
    ),
  },
]);

const spec = z
  .object({
    issuerRef,
    request: request.describe("The PKCS#10 signing request in PEM, as base64."),
    duration: duration.optional().describe("The lifetime to ask for. An issuer may give another."),
    isCA: flag("Asks for a CA certificate, and adds the usage `cert sign`."),
    usages,
    username: text("The user who made the request."),
    uid: text("That user's UID."),
    groups: textList("That user's groups."),
    extra: z.record(z.string(), z.array(z.string())).optional().describe("That user's other attributes."),
  })
  .describe("What is to be signed. It cannot be changed.");

const status = z
  .object({
    conditions: fixedSpecConditions
      .optional()
      .describe(
        "`Approved` or `Denied`, set by an approver; `Ready` and `InvalidRequest`, set by the issuer.",
      ),
    certificate: bytes.optional().describe("The signed certificate and its chain in PEM, as base64."),
    ca: bytes.optional().describe("The issuer's CA certificate in PEM, as base64, if it is known."),
    failureTime: timeField.optional().describe("When the request failed for good."),
  })
  .describe("The answer.");

export type CertificateRequestSpec = z.infer<typeof spec>;
export type CertificateRequestStatus = z.infer<typeof status>;

/** One request to an issuer, and its answer. */
export type CertificateRequest = Resource<CertificateRequestSpec, CertificateRequestStatus>;
export const CertificateRequest = defineKind({
  group: CERT_MANAGER_GROUP,
  version: "v1",
  kind: "CertificateRequest",
  plural: "certificaterequests",
  namespaced: true,
  description: "One request to an issuer to sign, and its answer. It is signed only once it is approved.",
  shortNames: ["cr", "crs"],
  categories: ["cert-manager"],
  columns: [
    conditionColumn("Approved"),
    conditionColumn("Denied"),
    conditionColumn("Ready"),
    { name: "Issuer", type: "string", jsonPath: ".spec.issuerRef.name" },
    { name: "Requester", type: "string", jsonPath: ".spec.username" },
    statusColumn,
    ageColumn,
  ],
  selectableFields: issuerRefSelectors,
  spec,
  status,
});
