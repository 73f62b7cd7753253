import type * as z from "zod";
import type { Problem } from "../kind.js";
import { closestWord } from "./suggestion.js";

/** Longer values are left out of messages. That keeps out PEM, which may be a misplaced private key. */
const LONGEST_SHOWN = 60;

const TYPE_NAMES: Record<string, string> = {
  array: "a list",
  boolean: "true or false",
  int: "a whole number",
  number: "a number",
  object: "a map",
  record: "a map",
  string: "a string",
};

const SIZE_UNITS: Record<string, string> = { string: " characters long", array: " items long" };

/** A path as people write it: `spec.dnsNames[0]`, `metadata.labels["example.com/tier"]`. */
export function fieldName(path: Problem["path"]): string {
  const steps = path.map((step) =>
    typeof step === "string" && /^[\w-]+$/.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`,
  );
  return steps.join("").replace(/^\./, "") || "The object";
}

function wrongType(expected: string, input: unknown): string {
  if (input === undefined) return "is required";

  const wanted = `must be ${TYPE_NAMES[expected] ?? expected}`;
  const scalar = typeof input !== "object";
  if (expected === "string" && scalar) return `${wanted}: put the value in quotes`;
  if (expected === "array" && scalar) return `${wanted}: put the value in [brackets]`;
  return wanted;
}

function notAChoice(choices: string[], input: unknown): string {
  if (input === undefined) return `is required: choose from ${choices.join(", ")}`;

  const meant = closestWord(String(input), choices);
  return `must be one of ${choices.join(", ")}${meant ? `; did you mean ${meant}?` : ""}`;
}

/** The rest of a sentence that begins with the field's name. */
function predicate(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case "invalid_type":
      return wrongType(issue.expected, issue.input);
    case "invalid_value":
      return notAChoice(issue.values.map(String), issue.input);
    case "too_small": {
      const unit = SIZE_UNITS[issue.origin] ?? "";
      if (unit && issue.minimum === 1) return "must not be empty";
      return `must be ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}${unit}`;
    }
    case "too_big":
      return `must be ${issue.inclusive ? "at most" : "less than"} ${issue.maximum}${SIZE_UNITS[issue.origin] ?? ""}`;
    case "invalid_format":
      return issue.format === "regex" ? `must match ${issue.pattern}` : `must be a valid ${issue.format}`;
    case "invalid_key":
      return issue.issues[0]?.message;
    default:
      return undefined;
  }
}

/**
 * The invalid value in brackets, for a message. A value of the wrong type is not shown, since it may be a
 * password.
 */
function shownValue({ code, input }: z.core.$ZodIssue): string {
  if (code === "invalid_type" || code === "invalid_key") return "";
  if (typeof input !== "string" && typeof input !== "number") return "";

  const text = String(input);
  if (text === "" || text.length > LONGEST_SHOWN) return "";
  return /^[!-~]+$/.test(text) ? ` (${text})` : ` (${JSON.stringify(text)})`;
}

/** What `schema` finds wrong with `value`, as sentences. Unknown fields pass. */
export function schemaProblems(schema: z.ZodType, value: unknown): Problem[] {
  const result = schema.safeParse(value, { error: predicate, reportInput: true });
  return (result.error?.issues ?? []).map((issue) => {
    const path = issue.path.filter((step) => typeof step !== "symbol");
    return { path, message: `${fieldName(path)}${shownValue(issue)} ${issue.message}` };
  });
}
