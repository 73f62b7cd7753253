import { decode, encode, setOf, Tag } from "./der.js";
import { PkiError } from "./pki-error.js";
import { type Attribute, attributeTypes, encodeAttribute, readSubject } from "./subject.js";

const typesByName = new Map<string, string>(
  Object.entries(attributeTypes).map(([name, type]) => [name.toUpperCase(), type]),
);
const namesByType = new Map<string, string>(
  Object.entries(attributeTypes).map(([name, type]) => [type, name]),
);

const maxLiteralLength = 16_384;

function parseType(name: string): string {
  const type = /^\d/.test(name) ? name : typesByName.get(name.toUpperCase());
  if (type) return type;
  const known = Object.keys(attributeTypes).join(", ");
  throw new PkiError(
    `the attribute ${JSON.stringify(name)} is unknown: use one of ${known}, or a dotted OID`,
  );
}

/** A value is a list of characters and escapes. Only unescaped spaces around it are padding. */
function parseValue(tokens: readonly string[]): string | Buffer {
  const isContent = (token: string) => !/^\s$/.test(token);
  const value = tokens.slice(tokens.findIndex(isContent), tokens.findLastIndex(isContent) + 1);

  if (value[0] === "#") {
    const hex = value.slice(1).join("");
    if (!/^([0-9a-f]{2})+$/i.test(hex))
      throw new PkiError(
        'a value that starts with "#" must be hexadecimal DER: write "\\#" for the character',
      );
    return decode(Buffer.from(hex, "hex")).der;
  }

  const bytes = value.map((token) => {
    if (/^\\[0-9a-f]{2}$/i.test(token)) return Buffer.from(token.slice(1), "hex");
    if (/^\\[ "#+,;<=>\\]$/.test(token)) return Buffer.from(token.slice(1));
    if (token.startsWith("\\"))
      throw new PkiError(`"${token}" is not an escape: write "\\\\" for a backslash`);
    return Buffer.from(token);
  });
  return Buffer.concat(bytes).toString();
}

function parseAttribute(tokens: readonly string[]): Buffer {
  const equals = tokens.indexOf("=");
  if (equals === -1) {
    throw new PkiError(
      `"${tokens.join("")}" is not TYPE=value: write "\\," or "\\+" for a comma or plus sign inside a value`,
    );
  }
  const type = parseType(tokens.slice(0, equals).join("").trim());
  return encodeAttribute(type, parseValue(tokens.slice(equals + 1)));
}

function split(tokens: readonly string[], separators: readonly string[]): string[][] {
  const parts: string[][] = [[]];
  for (const token of tokens) {
    if (separators.includes(token)) parts.push([]);
    else parts.at(-1)?.push(token);
  }
  return parts;
}

/** A DER subject from RFC 4514 text, which lists the most specific RDN first. */
export function subjectFromLiteral(literal: string): Buffer {
  if (literal.length > maxLiteralLength)
    throw new PkiError(`the subject is over the limit of ${maxLiteralLength} characters`);
  if (literal.trim() === "") return encode(Tag.sequence, []);

  const tokens = literal.match(/\\[0-9a-fA-F]{2}|\\.|./gsu) ?? [];
  const rdns = split(tokens, [",", ";"]).map((rdn) => setOf(split(rdn, ["+"]).map(parseAttribute)));
  return encode(Tag.sequence, rdns.reverse());
}

function attributeText({ type, text, der }: Attribute): string {
  const name = namesByType.get(type) ?? type;
  if (text === undefined) return `${name}=#${der.toString("hex")}`;

  const escaped = text
    .replace(/["+,;<>\\]|^[ #]| $/g, "\\$&")
    .replace(/\p{Cc}|[^\S ]/gu, (character) => Buffer.from(character).toString("hex").replace(/../g, "\\$&"));
  return `${name}=${escaped}`;
}

/** A DER subject as RFC 4514 text, with control characters escaped. */
export function subjectText(subject: Buffer): string {
  return readSubject(subject)
    .map((rdn) => rdn.map(attributeText).join("+"))
    .reverse()
    .join(",");
}
