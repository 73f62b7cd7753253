import * as z from "zod";
import { patternRule, type Rule, withRules } from "./rule.js";

const DNS_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
const SUBDOMAIN = `${DNS_LABEL}([.]${DNS_LABEL})*`;
const WORD = "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?";

/** The syntax of the key of a label or annotation. */
export const KEY_PATTERN = `^(${SUBDOMAIN}/)?${WORD}$`;

/** The name of a Secret, or of most other objects. */
export const objectName = withRules(z.string().max(253), [
  patternRule(
    `^${SUBDOMAIN}$`,
    "must be lower-case letters, digits, '-' and '.', with a letter or digit at each end",
  ),
]);

const namespaceName = withRules(z.string().max(63), [
  patternRule(
    `^(${DNS_LABEL})?$`,
    "must be lower-case letters, digits and '-', with a letter or digit at each end",
  ),
]);

/** The rule for the value of a label. */
export const labelValueRule: Rule<string> = patternRule(
  `^(${WORD})?$`,
  "must be at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end",
);

const serverFields = [
  "generateName",
  "uid",
  "resourceVersion",
  "generation",
  "creationTimestamp",
  "deletionTimestamp",
  "deletionGracePeriodSeconds",
  "managedFields",
  "selfLink",
];

/** The metadata of an object in a manifest. On a cluster the API server checks this by itself. */
export const metadata = z.object({
  name: objectName,
  namespace: namespaceName.optional(),
  labels: z.record(z.string(), withRules(z.string(), [labelValueRule])).optional(),
  annotations: z.record(z.string(), z.string()).optional(),
  finalizers: z.array(z.string()).optional(),
  ownerReferences: z.array(z.looseObject({})).optional(),
  ...Object.fromEntries(serverFields.map((field) => [field, z.unknown().optional()])),
});
