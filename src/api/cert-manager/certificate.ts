import * as z from "zod";
import { defineKind, type Resource } from "../define-kind.js";
import { controllerOf, type KubeObject, keyOf, type ObjectRef } from "../object.js";
import { ageColumn, conditionColumn, statusColumn } from "../schema/crd.js";
import { conditions, flag, text, timeField } from "../schema/fields.js";
import { withRules } from "../schema/rule.js";
import { keyFields, keyRules } from "./certificate-key.js";
import { nameFields, nameRules } from "./certificate-names.js";
import { renewalFields, renewalRules } from "./certificate-renewal.js";
import { secretFields } from "./certificate-secret.js";
import {
  CERT_MANAGER_GROUP,
  fullIssuerRef,
  type IssuerRef,
  issuerRef,
  issuerRefSelectors,
} from "./issuer-ref.js";
import { usages } from "./usages.js";

const specFields = z
  .object({
    issuerRef,
    ...secretFields,
    ...nameFields,
    ...keyFields,
    ...renewalFields,
    isCA: flag("Asks for a CA certificate, and adds the usage `cert sign`."),
    usages,
    encodeUsagesInRequest: flag("Whether the signing request carries the usages too. The default is true."),
    revisionHistoryLimit: z
      .int()
      .min(1)
      .meta({ format: "int32" })
      .optional()
      .describe("How many CertificateRequests to keep. The default is 1."),
  })
  .describe("The certificate that is wanted.");

const spec = withRules(specFields, [...nameRules, ...keyRules, ...renewalRules]);

const renewalInformation = z.object({
  suggestedWindow: z
    .object({ start: timeField.describe("The earliest time."), end: timeField.describe("The latest time.") })
    .optional()
    .describe("When the CA would like the certificate renewed."),
  explanationURL: text("A page on which the CA gives its reason."),
  lastChecked: timeField.optional().describe("When the CA was last asked."),
  nextCheck: timeField.optional().describe("When it will be asked again."),
  lastError: text("Why the last attempt to ask failed."),
});

const status = z
  .object({
    conditions: conditions
      .optional()
      .describe(
        "`Ready`: the Secret holds a valid certificate that meets the spec. `Issuing`: a new one is on its way.",
      ),
    notBefore: timeField.optional().describe("When the certificate became valid."),
    notAfter: timeField.optional().describe("When it expires."),
    renewalTime: timeField.optional().describe("When it will be renewed."),
    revision: z.int().optional().describe("The number of the last issuance, counted from 1."),
    nextPrivateKeySecretName: text("The Secret that holds the key of an issuance under way."),
    lastFailureTime: timeField.optional().describe("When issuance last failed. A success clears it."),
    failedIssuanceAttempts: z.int().optional().describe("How many issuances have failed in a row."),
    acme: z
      .object({ ari: renewalInformation.optional().describe("ACME Renewal Information (RFC 9773).") })
      .optional()
      .describe("What an ACME server says about the certificate."),
  })
  .describe("The certificate that there is.");

export type CertificateSpec = z.infer<typeof spec>;
export type CertificateStatus = z.infer<typeof status>;

/** A certificate to be kept valid in a Secret. */
export type Certificate = Resource<CertificateSpec, CertificateStatus>;
export const Certificate = defineKind({
  group: CERT_MANAGER_GROUP,
  version: "v1",
  kind: "Certificate",
  plural: "certificates",
  namespaced: true,
  description: "A private key and a certificate, kept valid in a Secret.",
  shortNames: ["cert", "certs"],
  categories: ["cert-manager"],
  columns: [
    conditionColumn("Ready"),
    { name: "Secret", type: "string", jsonPath: ".spec.secretName" },
    { name: "Issuer", type: "string", jsonPath: ".spec.issuerRef.name", priority: 1 },
    statusColumn,
    ageColumn,
  ],
  selectableFields: issuerRefSelectors,
  spec,
  status,
});

/** Where a Certificate's Secret is. Somebody else's CRD may let in a Certificate without a spec. */
export function secretOf({ metadata, spec }: Certificate): ObjectRef {
  return { namespace: metadata.namespace, name: spec?.secretName ?? "" };
}

/** For an index of Certificates by their Secret. All who pass this function to a cache share that index. */
export function bySecret(certificate: Certificate): string[] {
  return [keyOf(secretOf(certificate))];
}

/** The Certificate that controls an object, such as a request, if one does. */
export function owningCertificate(object: KubeObject): ObjectRef[] {
  const owner = controllerOf(object);
  return owner?.kind === Certificate.kind ? [{ namespace: object.metadata.namespace, name: owner.name }] : [];
}

/** For an index of objects by the Certificate that controls them, shared in the same way. */
export function byOwningCertificate(object: KubeObject): string[] {
  return owningCertificate(object).map(keyOf);
}

/** Where the issuer of a Certificate, an Order or a Challenge is, unless it is external. A ClusterIssuer has no namespace. */
export function builtInIssuerOf({
  metadata,
  spec,
}: Resource<{ issuerRef: IssuerRef }, unknown>): ObjectRef | undefined {
  if (!spec?.issuerRef) return undefined;
  const { group, kind, name } = fullIssuerRef(spec.issuerRef);
  if (group !== CERT_MANAGER_GROUP) return undefined;
  return kind === "ClusterIssuer" ? { name } : { namespace: metadata.namespace, name };
}
