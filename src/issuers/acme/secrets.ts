import type { Secret } from "../../api/kubernetes/core.js";
import type { ObjectRef } from "../../api/object.js";

/** The entries of a Secret, in base64. */
export type SecretData = Readonly<Record<string, string>>;

/** Reads a Secret's entries, or finds that there is no such Secret. */
export type ReadSecret = (ref: ObjectRef) => Promise<SecretData | undefined>;

/** What is kept in memory of a Secret that holds credentials. */
export function secretData(secret: Secret): SecretData {
  return secret.data ?? {};
}

/** The text of one entry without the blanks around it, or a sentence on why there is none. */
export function entryText(
  data: SecretData | undefined,
  secret: string,
  key: string | undefined,
): { readonly text: string } | { readonly missing: string } {
  if (!data) return { missing: `The Secret ${secret} does not exist` };
  const keys = Object.keys(data).join(", ") || "none";
  if (!key) return { missing: `The reference to the Secret ${secret} needs a key (it has: ${keys})` };

  const text =
    Object.hasOwn(data, key) &&
    Buffer.from(data[key] ?? "", "base64")
      .toString()
      .trim();
  return text ? { text } : { missing: `The Secret ${secret} has nothing under "${key}" (it has: ${keys})` };
}
