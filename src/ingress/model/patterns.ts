/** A regular expression that matches `text` alone. */
export function regexText(text: string): string {
  return text.replace(/[^\w/-]/g, (found) => (found < "\x80" ? `\\${found}` : found));
}

/**
 * The literal prefix that every match of a regular expression has. It may be shorter than the true prefix.
 */
export function literalStart(pattern: string): string {
  let depth = 0;
  for (const character of pattern.replace(/\\.|\[[^\]]*\]/g, "")) {
    if (character === "|" && depth <= 0) return "";
    depth += Number(character === "(") - Number(character === ")");
  }
  const [, text = "", next = ""] = /^\^?(?:\(\?i\))?\^?([\w/-]*)(.?)/.exec(pattern) ?? [];
  return /[?*{]/.test(next) ? text.slice(0, -1) : text;
}

/** A path as requests carry it: blanks, control characters, `?`, `#` and all beyond ASCII are escaped. */
export function encodePath(path: string): string {
  return path.replace(/[^!-~]+|[?#<]/g, escapeBytes);
}

/** The characters that a normalized path has as they are, as the inside of a character class. */
export const UNESCAPED_IN_PATHS = "A-Za-z0-9_/.~!$&'()*+,;=:@[\\]-";

/** A decoded path as a normalized request spells it. */
export function normalSpelling(path: string): string {
  return path.replace(new RegExp(`[^${UNESCAPED_IN_PATHS}]+`, "g"), escapeBytes);
}

function escapeBytes(text: string): string {
  return Buffer.from(text).toString("hex").toUpperCase().replace(/../g, "%$&");
}
