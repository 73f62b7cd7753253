import { PkiError } from "../../../pki/index.js";

const TOKEN_ATTRIBUTES = ["token", "manufacturer", "model", "serial", "slot-id"] as const;

/** What a token must be to match a URI. What is left out matches any. */
export type TokenSelector = Partial<Record<(typeof TOKEN_ATTRIBUTES)[number], string>>;

/** A PKCS#11 URI (RFC 7512) of a token, or of a private key in it. */
export interface Pkcs11Uri {
  readonly token: TokenSelector;
  /** The key's label and its ID. */
  readonly object?: Buffer;
  readonly id?: Buffer;
}

/** With these, whoever writes a Secret could load code or read a file as the operator. */
const REFUSED = new Map([
  ["module-path", "only the operator's --pkcs11-module names the module"],
  ["module-name", "only the operator's --pkcs11-module names the module"],
  ["pin-source", "put the PIN into key.pin"],
  ["pin-value", "put the PIN into key.pin"],
]);
const SUPPORTED: readonly string[] = [...TOKEN_ATTRIBUTES, "object", "id", "type"];

function percentDecoded(name: string, text: string): Buffer {
  if (/%(?![0-9a-f]{2})/i.test(text)) throw new PkiError(`${name} has a % without two hexadecimal digits`);
  const parts = text.split(/(%[0-9a-f]{2})/i);
  return Buffer.concat(
    parts.map((part) => (part.startsWith("%") ? Buffer.from(part.slice(1), "hex") : Buffer.from(part))),
  );
}

/** Reads a URI. An error quotes no value, which might be a PIN. */
export function parsePkcs11Uri(text: string): Pkcs11Uri {
  const values = new Map<string, Buffer>();
  for (const attribute of text.slice("pkcs11:".length).split(/[;?]/).filter(Boolean)) {
    const [, name, value = ""] = /^([a-z-]{1,30})=(.*)$/.exec(attribute) ?? [];
    if (!name) throw new PkiError("write its attributes as NAME=VALUE, as in pkcs11:token=ca;object=root");
    if (!SUPPORTED.includes(name)) {
      throw new PkiError(`${name} is not allowed; ${REFUSED.get(name) ?? `use ${SUPPORTED.join(", ")}`}`);
    }
    if (values.has(name)) throw new PkiError(`${name} is given twice`);
    values.set(name, percentDecoded(name, value));
  }

  if ((values.get("type")?.toString() ?? "private") !== "private") throw new PkiError("type must be private");
  const given = TOKEN_ATTRIBUTES.filter((name) => values.has(name));
  if (given.length === 0) throw new PkiError("it names no token; write pkcs11:token=LABEL;object=LABEL");
  const token = Object.fromEntries(given.map((name) => [name, String(values.get(name))]));
  return { token, object: values.get("object"), id: values.get("id") };
}

/** The URI of a token, or of the key with this label in it. */
export function formatPkcs11Uri(token: TokenSelector, object?: string): string {
  const attributes = Object.entries({ ...token, ...(object && { object }) });
  return `pkcs11:${attributes.map(([name, value]) => `${name}=${encodeURIComponent(value)}`).join(";")}`;
}
