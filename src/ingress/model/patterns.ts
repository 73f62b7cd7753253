/** A regular expression that matches `text` alone. */
export function regexText(text: string): string {
  return text.replace(/[^\w/-]/g, (found) => (found < "\x80" ? `\\${found}` : found));
}

/** A path as requests carry it: blanks, control characters, `?`, `#` and all beyond ASCII are escaped. */
export function encodePath(path: string): string {
  return path.replace(/[^!-~]+|[?#<]/g, (found) =>
    Buffer.from(found).toString("hex").toUpperCase().replace(/../g, "%$&"),
  );
}
