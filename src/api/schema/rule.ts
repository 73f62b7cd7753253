import type * as z from "zod";
import { valueAt } from "../json.js";
import { exactlyOne, present } from "./predicate.js";

/** One validation rule, written twice: in CEL for the API server, and in TypeScript for us. */
export interface Rule<T> {
  /** The field to report, if it is not the value as a whole. Dots separate nested fields. */
  readonly field?: string;
  /** The rest of a sentence that begins with the field's name: "must be shorter than spec.duration". */
  readonly message: string;
  /** The rule in CEL, on `self`. Without it, only controllers and `certloom check` apply the rule. */
  readonly cel?: string;
  /** The rule in TypeScript. */
  readonly holds: (value: T) => boolean;
  /** A more specific `message`, used when the value is known. */
  readonly explain?: (value: T) => string;
}

/** `schema` with rules added, to its CRD and to its own checks. */
export function withRules<Schema extends z.ZodType>(
  schema: Schema,
  rules: readonly Rule<z.output<Schema>>[],
): Schema {
  const checked = schema.superRefine((value, context) => {
    for (const rule of rules) {
      if (rule.holds(value)) continue;
      const path = rule.field?.split(".") ?? [];
      const message = rule.explain?.(value) ?? rule.message;
      context.addIssue({ code: "custom", path, message, input: valueAt(value, path) });
    }
  });

  const earlier = schema.meta()?.["x-kubernetes-validations"];
  const validations = [
    ...(Array.isArray(earlier) ? earlier : []),
    ...rules.flatMap(({ cel, message, field }) =>
      cel ? [{ rule: cel, message, ...(field && { fieldPath: `.${field}` }) }] : [],
    ),
  ];
  return checked.meta({
    ...schema.meta(),
    ...(validations.length > 0 && { "x-kubernetes-validations": validations }),
  });
}

/** The rule that one of `fields` is set, and no more. */
export function exactlyOneOf<T>(...fields: NoInfer<keyof T & string>[]): Rule<T> {
  return { message: `must have exactly one of ${fields.join(", ")}`, ...exactlyOne(...fields.map(present)) };
}

/** The rule that a string matches `pattern`, which JavaScript and RE2 must read alike. */
export function patternRule(pattern: string, message: string): Rule<string> {
  const expression = new RegExp(pattern, "u");
  return { message, cel: `self.matches(r"${pattern}")`, holds: (value) => expression.test(value) };
}

/** The rule that `read` takes the value without throwing. What it throws completes the message. */
export function readableBy<T>(
  read: (value: T) => unknown,
  verdict: string,
): Pick<Rule<T>, "holds" | "explain"> {
  const complaint = (value: T): string | undefined => {
    try {
      read(value);
      return undefined;
    } catch (error) {
      return error instanceof Error ? error.message : String(error);
    }
  };
  return {
    holds: (value) => complaint(value) === undefined,
    explain: (value) => `${verdict}: ${complaint(value)}`,
  };
}
