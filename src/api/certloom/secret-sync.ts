import * as z from "zod";
import { defineKind, type Resource } from "../define-kind.js";
import { ageColumn, conditionColumn, statusColumn } from "../schema/crd.js";
import { conditions, textList } from "../schema/fields.js";
import { labelSelector } from "../schema/label-selector.js";
import { objectName } from "../schema/metadata.js";
import { exactlyOneOf, patternRule, type Rule, withRules } from "../schema/rule.js";

const namespace = withRules(z.string().max(63), [
  patternRule(
    "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$",
    "must be lower-case letters, digits and '-', with a letter or digit at each end",
  ),
]);

const secretRef = z.object({
  namespace: namespace.describe("The Secret's namespace."),
  name: objectName.describe("The Secret's name."),
});

const fields = z.object({
  targetNamespace: namespace.optional().describe("To gather: the namespace that gets the copies."),
  ingressClassNames: textList("To gather: the TLS Secrets of the Ingresses of these classes."),
  gatewayClassNames: textList("To gather: the TLS Secrets of the Gateways of these classes."),
  defaultSecret: secretRef.optional().describe("To gather: a Secret to copy whether referred to or not."),
  naming: z
    .enum(["Unique", "Cilium"])
    .optional()
    .describe(
      "To gather: `Unique`, the default, names a copy `NAMESPACE.NAME`. `Cilium` names and labels it as Cilium 1.16 does.",
    ),
  secret: secretRef.optional().describe("To spread: the Secret to copy, under its own name."),
  namespaceSelector: labelSelector
    .optional()
    .describe("To spread: the namespaces that get a copy. `{}` is all of them."),
  keys: z
    .array(z.string().min(1).max(253))
    .min(1)
    .max(64)
    .optional()
    .describe("The keys to copy, such as `ca.crt`. Without it, all are copied."),
});
type Fields = z.infer<typeof fields>;

function needs(field: keyof Fields, other: keyof Fields): Rule<Fields> {
  return {
    field,
    message: `needs spec.${other} beside it`,
    cel: `!has(self.${field}) || has(self.${other})`,
    holds: (value) => value[field] === undefined || value[other] !== undefined,
  };
}

const gathered = ["ingressClassNames", "gatewayClassNames", "defaultSecret"] as const;

const spec = withRules(fields, [
  exactlyOneOf("targetNamespace", "secret"),
  ...gathered.map((field) => needs(field, "targetNamespace")),
  needs("naming", "targetNamespace"),
  needs("secret", "namespaceSelector"),
  needs("namespaceSelector", "secret"),
  {
    field: "targetNamespace",
    message: `needs one of ${gathered.join(", ")} beside it`,
    cel: `!has(self.targetNamespace) || ${gathered.map((field) => `has(self.${field})`).join(" || ")}`,
    holds: (value) => !value.targetNamespace || gathered.some((field) => value[field] !== undefined),
  },
]).describe("Either gathers the Secrets that some proxies need, or spreads one Secret.");

const unmade = z.object({
  source: z.string().describe("The Secret that was to be copied, as `NAMESPACE/NAME`."),
  copy: z.string().describe("Where its copy would be, as `NAMESPACE/NAME`."),
  message: z.string().describe("What is in the way."),
});

const status = z
  .object({
    conditions: conditions.optional().describe("`Ready`: whether every copy that can be made is made."),
    copies: z.int().optional().describe("How many copies are up to date."),
    conflicts: z.array(unmade).optional().describe("Copies whose name is taken: the first 50."),
    failures: z.array(unmade).optional().describe("Copies that failed for another reason: the first 50."),
    missing: textList("Secrets that are asked for and do not exist: the first 50."),
  })
  .describe("What has been copied, and what has not.");

export type SecretSyncSpec = z.infer<typeof spec>;
export type SecretSyncStatus = z.infer<typeof status>;

/** Copies of Secrets in other namespaces. */
export type SecretSync = Resource<SecretSyncSpec, SecretSyncStatus>;
export const SecretSync = defineKind({
  group: "certloom.dev",
  version: "v1alpha1",
  kind: "SecretSync",
  plural: "secretsyncs",
  namespaced: false,
  description: "Keeps copies of Secrets in the namespaces where they are needed.",
  columns: [
    conditionColumn("Ready"),
    { name: "Copies", type: "integer", jsonPath: ".status.copies" },
    statusColumn,
    ageColumn,
  ],
  spec,
  status,
});
