import * as z from "zod";
import { DURATION_PATTERN, durationCure, durationOf } from "../../time/duration.js";
import { withRules } from "./rule.js";

/** An optional string. */
export function text(description: string): z.ZodOptional<z.ZodString> {
  return z.string().optional().describe(description);
}

/** A string that must be there and not be empty. */
export function requiredText(description: string): z.ZodString {
  return z.string().min(1).describe(description);
}

/** An optional boolean. */
export function flag(description: string): z.ZodOptional<z.ZodBoolean> {
  return z.boolean().optional().describe(description);
}

/** An optional list of strings. */
export function textList(description: string): z.ZodOptional<z.ZodArray<z.ZodString>> {
  return z.array(z.string()).optional().describe(description);
}

/** An optional map of strings. */
export function textMap(description: string): z.ZodOptional<z.ZodRecord<z.ZodString, z.ZodString>> {
  return z.record(z.string(), z.string()).optional().describe(description);
}

/** Bytes in base64. The API server checks the encoding by the format's name. */
export const bytes = withRules(z.string().meta({ format: "byte" }), [
  { message: "must be base64", holds: (value) => z.regexes.base64.test(value.replace(/[\r\n]/g, "")) },
]);

/** A time in RFC 3339. */
export const timeField = z.string().meta({ format: "date-time" });

/**
 * CEL for "`expression` is a duration". Write `comparison || !celIsDuration(…)`. CEL's `||` ignores an error
 * of `duration()` when its other side is true, and a valid value then skips the regular expression.
 */
export function celIsDuration(expression: string): string {
  return `${expression}.matches(r"${DURATION_PATTERN}")`;
}

/** A Go duration, such as `2160h`. */
export const duration = withRules(z.string().max(64), [
  {
    message: "must be a duration in h, m or s, such as 2160h for 90 days",
    cel: celIsDuration("self"),
    holds: (value) => durationOf(value) !== undefined,
    explain: (value) => `is not a duration: ${durationCure(value)}`,
  },
]);

/** Names one entry of a Secret. */
export const secretKeyRef = z.object({
  name: requiredText("The Secret's name."),
  key: text("The entry of the Secret."),
});

/** Names one entry of a Secret, where the entry has no default. */
export const secretEntry = secretKeyRef.extend({ key: requiredText("The entry of the Secret.") });

/** Like `secretKeyRef`, but the name may be empty. Go programs write an empty name to mean "no Secret". */
export const blankableSecretKeyRef = secretKeyRef.extend({ name: z.string().describe("The Secret's name.") });

/** A service account whose tokens are requested for a login. */
export const serviceAccountRef = z.object({
  name: requiredText("The service account's name."),
  audiences: textList("Audiences for the token."),
});

const condition = z.object({
  type: z.string().describe("What the condition is about."),
  status: z.enum(["True", "False", "Unknown"]).describe("Whether it holds."),
  reason: text("The cause, as one word for programs."),
  message: text("The cause, for people."),
  observedGeneration: z
    .int()
    .meta({ format: "int64" })
    .optional()
    .describe("The `metadata.generation` that the condition speaks of."),
  lastTransitionTime: timeField.optional().describe("When `status` last changed."),
});

const ONE_ENTRY_A_TYPE = { "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"] };

/** `status.conditions`, one entry a type. */
export const conditions = z.array(condition).meta(ONE_ENTRY_A_TYPE);

/** `status.conditions` of an object whose spec never changes, and which so has one generation. */
export const fixedSpecConditions = z
  .array(condition.omit({ observedGeneration: true }))
  .meta(ONE_ENTRY_A_TYPE);
