import { valueAt } from "../json.js";

/**
 * A question about an object, in CEL and in TypeScript. Rules that are put together from these
 * mean the same to the API server and to us.
 */
export interface Predicate {
  readonly cel: string;
  readonly holds: (value: unknown) => boolean;
}

/** The field is present. In this file, a field name with dots is a path to a nested field. */
export function present(field: string): Predicate {
  const path = field.split(".");
  const steps = path.map((_, depth) => `has(self.${path.slice(0, depth + 1).join(".")})`);
  return {
    cel: steps.length > 1 ? `(${steps.join(" && ")})` : steps.join(""),
    holds: (value) => valueAt(value, path) !== undefined,
  };
}

/** The field is a non-empty string or list. Templates often produce empty ones, which count as absent. */
export function filled(field: string): Predicate {
  const path = [...field.split("."), "length"];
  return {
    cel: `(${present(field).cel} && size(self.${field}) > 0)`,
    holds: (value) => Boolean(valueAt(value, path)),
  };
}

/** The field has one of these values. */
export function among(field: string, choices: readonly (string | number | boolean)[]): Predicate {
  const path = field.split(".");
  return {
    cel: `(${present(field).cel} && self.${field} in ${JSON.stringify(choices)})`,
    holds: (value) => (choices as readonly unknown[]).includes(valueAt(value, path)),
  };
}

/** The opposite of `predicate`. */
export function not(predicate: Predicate): Predicate {
  return { cel: `!${predicate.cel}`, holds: (value) => !predicate.holds(value) };
}

/** At least one of `predicates` holds. */
export function anyOf(...predicates: Predicate[]): Predicate {
  return {
    cel: `(${predicates.map(({ cel }) => cel).join(" || ")})`,
    holds: (value) => predicates.some(({ holds }) => holds(value)),
  };
}

/** Each of `predicates` holds. */
export function allOf(...predicates: Predicate[]): Predicate {
  return {
    cel: `(${predicates.map(({ cel }) => cel).join(" && ")})`,
    holds: (value) => predicates.every(({ holds }) => holds(value)),
  };
}

/** Where `condition` holds, so does `consequence`. */
export function implies(condition: Predicate, consequence: Predicate): Predicate {
  return anyOf(not(condition), consequence);
}

/** No two of `predicates` hold. */
export function atMostOne(...predicates: Predicate[]): Predicate {
  return {
    cel: `(${predicates.map(({ cel }) => `(${cel} ? 1 : 0)`).join(" + ")} <= 1)`,
    holds: (value) => predicates.filter(({ holds }) => holds(value)).length <= 1,
  };
}

/** One of `predicates` holds, and no more. */
export function exactlyOne(...predicates: Predicate[]): Predicate {
  return {
    cel: `(${predicates.map(({ cel }) => `(${cel} ? 1 : 0)`).join(" + ")} == 1)`,
    holds: (value) => predicates.filter(({ holds }) => holds(value)).length === 1,
  };
}
