import { createHash } from "node:crypto";

const HASH_LENGTH = 10;
const LONGEST_LABEL = 63;

/**
 * A name for an object that we create: `stem`, cut to fit `limit`, then a hash of `identity`. The same input
 * always gives the same name, so retrying a create cannot make a second object.
 */
export function generatedName(
  stem: string,
  identity: readonly (string | number)[],
  limit = LONGEST_LABEL,
): string {
  const hash = createHash("sha256")
    .update(JSON.stringify([stem, ...identity]))
    .digest("hex");
  const start = stem.slice(0, limit - HASH_LENGTH - 1).replace(/[.-]+$/, "");
  return `${start}-${hash.slice(0, HASH_LENGTH)}`;
}

/** `name` if it fits `limit`, by default that of a label's value. Otherwise its start and a hash of it. */
export function fittedName(name: string, limit = LONGEST_LABEL): string {
  return name.length > limit ? generatedName(name, [], limit) : name;
}
