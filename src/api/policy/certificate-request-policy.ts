import * as z from "zod";
import { attributeTypes } from "../../pki/subject.js";
import { durationOf } from "../../time/duration.js";
import { usages } from "../cert-manager/usages.js";
import { defineKind, type Resource } from "../define-kind.js";
import { ageColumn, conditionColumn, statusColumn } from "../schema/crd.js";
import { conditions, duration, flag, text, textList, textMap } from "../schema/fields.js";
import { type Rule, withRules } from "../schema/rule.js";

/** The subject's attribute types that have a field of their own, which holds a list. */
export const SUBJECT_LIST_FIELDS = {
  organizations: attributeTypes.O,
  countries: attributeTypes.C,
  organizationalUnits: attributeTypes.OU,
  localities: attributeTypes.L,
  provinces: attributeTypes.ST,
  streetAddresses: attributeTypes.STREET,
  postalCodes: attributeTypes.POSTALCODE,
} as const;

const TYPES_WITH_FIELD: readonly string[] = [
  ...Object.values(SUBJECT_LIST_FIELDS),
  attributeTypes.CN,
  attributeTypes.SERIALNUMBER,
];

const keyedBy = (key: string) => ({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": [key] });

const validations = z
  .array(
    z.object({
      rule: z
        .string()
        .describe(
          "CEL that must give true. `self` is the value; `cr` has the request's `name`, `namespace`, `username` and `groups`.",
        ),
      message: text("What a denial says in place of the rule."),
    }),
  )
  .meta(keyedBy("rule"))
  .optional()
  .describe("Rules that each value must pass.");

const required = flag("A request without such a value is rejected.");

/** What a policy says of one kind of value in a request. */
export interface AllowedValues {
  readonly value?: string;
  readonly values?: readonly string[];
  readonly required?: boolean;
  readonly validations?: readonly { readonly rule: string; readonly message?: string }[];
}

function requiredIsPossible(field: "value" | "values"): Rule<AllowedValues> {
  return {
    field,
    message: "or validations must be given where required is true",
    holds: (allowed) =>
      !allowed.required || allowed[field] !== undefined || Boolean(allowed.validations?.length),
  };
}

function allowedValue(what: string) {
  const fields = z.object({
    value: text("The pattern to match. `*` stands for any text."),
    required,
    validations,
  });
  return withRules(fields, [requiredIsPossible("value")])
    .optional()
    .describe(what);
}

const listFields = z.object({
  values: textList("Each value must match one of these patterns. `*` stands for any text."),
  required,
  validations,
});

function allowedList(what: string) {
  return withRules(listFields, [requiredIsPossible("values")])
    .optional()
    .describe(what);
}

function allowedByOid(what: string, taken: readonly string[] = []) {
  const oid = withRules(z.string(), [
    {
      message: "must be an object identifier without leading zeros, such as 1.3.6.1.4.1.311.20.2.3",
      holds: (value) => /^[0-2](\.(0|[1-9]\d*))+$/.test(value),
    },
    { message: "has a field of its own in the policy; use that", holds: (value) => !taken.includes(value) },
  ]).describe("The type, as a dotted object identifier.");
  const entry = withRules(listFields.extend({ oid }), [requiredIsPossible("values")]);
  return z.array(entry).meta(keyedBy("oid")).optional().describe(what);
}

const subject = z.object({
  organizations: allowedList("Organizations (O)."),
  countries: allowedList("Countries (C)."),
  organizationalUnits: allowedList("Organizational units (OU)."),
  localities: allowedList("Localities (L)."),
  provinces: allowedList("States and provinces (ST)."),
  streetAddresses: allowedList("Street addresses."),
  postalCodes: allowedList("Postal codes."),
  serialNumber: allowedValue("The subject's serial number, which is not the certificate's."),
  otherAttributes: allowedByOid("Attributes of other types, such as DC or emailAddress.", TYPES_WITH_FIELD),
});

const allowed = z.object({
  commonName: allowedValue("The common name. If the subject has several, each must pass."),
  dnsNames: allowedList("DNS names."),
  ipAddresses: allowedList("IP addresses, compared as text in their shortest form."),
  uris: allowedList("URIs, such as SPIFFE IDs."),
  emailAddresses: allowedList("Email addresses among the alternative names."),
  otherNames: allowedByOid(
    "Alternative names of the kind otherName. A value that is not text is judged as DER in hex.",
  ),
  isCA: flag("A request may ask for a CA certificate."),
  usages: usages.describe("What `spec.usages` of a request may list."),
  subject: subject.optional().describe("The attributes of the subject, apart from the common name."),
});

const keySize = (what: string) =>
  withRules(z.int(), [{ message: "must be from 0 to 8192", holds: (bits) => bits >= 0 && bits <= 8192 }])
    .optional()
    .describe(what);

const privateKey = withRules(
  z.object({
    algorithm: z
      .enum(["RSA", "ECDSA", "Ed25519"])
      .optional()
      .describe("The algorithm that the key must have."),
    minSize: keySize("The fewest bits. An Ed25519 key never meets it."),
    maxSize: keySize("The most bits."),
  }),
  [
    {
      field: "maxSize",
      message: "must not be less than minSize",
      holds: ({ minSize = 0, maxSize }) => maxSize === undefined || maxSize >= minSize,
    },
    {
      field: "algorithm",
      message: "is Ed25519, which has one size; remove minSize and maxSize",
      holds: ({ algorithm, minSize, maxSize }) =>
        algorithm !== "Ed25519" || (minSize ?? maxSize) === undefined,
    },
  ],
);

const lifetime = (what: string) =>
  withRules(duration, [{ message: "must not be negative", holds: (value) => (durationOf(value) ?? 0) >= 0 }])
    .optional()
    .describe(`${what} With it, a request must state its duration.`);

const constraints = withRules(
  z.object({
    minDuration: lifetime("The shortest lifetime."),
    maxDuration: lifetime("The longest lifetime."),
    privateKey: privateKey.optional().describe("Limits on the request's key."),
  }),
  [
    {
      field: "maxDuration",
      message: "must not be shorter than minDuration",
      holds: ({ minDuration = "0s", maxDuration }) =>
        !maxDuration ||
        (durationOf(maxDuration) ?? Number.POSITIVE_INFINITY) >= (durationOf(minDuration) ?? 0),
    },
  ],
);

const selector = withRules(
  z.object({
    issuerRef: z
      .object({
        name: text("A pattern for the issuer's name."),
        kind: text("A pattern for the issuer's kind. A request without one counts as `Issuer`."),
        group: text(
          "A pattern for the issuer's API group. A request without one counts as `cert-manager.io`.",
        ),
      })
      .optional()
      .describe("The issuers that the policy is for. `{}` means all."),
    namespace: z
      .object({
        matchNames: textList("Patterns, of which the namespace's name must match one."),
        matchLabels: textMap("Labels that the namespace must have."),
      })
      .optional()
      .describe("The namespaces that the policy is for. `{}` means all."),
  }),
  [
    {
      message: "must have issuerRef or namespace; write issuerRef: {} to select every request",
      holds: ({ issuerRef, namespace }) => Boolean(issuerRef ?? namespace),
    },
  ],
);

const spec = z
  .object({
    selector: selector.describe("Which requests the policy judges. Every part that is given must match."),
    allowed: allowed
      .optional()
      .describe("What a request may hold. Whatever is left out here, it may not hold."),
    constraints: constraints.optional().describe("Limits to meet. Whatever is left out here is not limited."),
    plugins: z
      .record(z.string(), z.object({ values: textMap("The plugin's settings.") }))
      .optional()
      .describe("approver-policy's plugins. Certloom has none, so a policy that names one is not Ready."),
  })
  .describe("Which requests are judged, and what they may ask for.");

const status = z
  .object({ conditions: conditions.optional().describe("`Ready`: whether the policy can approve requests.") })
  .describe("Whether the policy is in force.");

export type CertificateRequestPolicySpec = z.infer<typeof spec>;

/** Who may have which certificate. */
export type CertificateRequestPolicy = Resource<CertificateRequestPolicySpec, z.infer<typeof status>>;
export const CertificateRequestPolicy = defineKind({
  group: "policy.cert-manager.io",
  version: "v1alpha1",
  kind: "CertificateRequestPolicy",
  plural: "certificaterequestpolicies",
  namespaced: false,
  description: "Says which CertificateRequests are approved. One policy that allows a request is enough.",
  shortNames: ["crp"],
  categories: ["cert-manager"],
  columns: [conditionColumn("Ready"), statusColumn, ageColumn],
  spec,
  status,
});
