const PLAIN_WORD = /^[\w@%+=:,./()*!~-]+$/;
const CONTROL = /\p{Cc}/u;

/** Any text as one word of the configuration, with nothing in it that HAProxy would expand. */
export function quote(text: string): string {
  if (PLAIN_WORD.test(text)) return text;
  const escapeByte = (byte: number): string => `\\x${(byte || 0x20).toString(16).padStart(2, "0")}`;
  const inner = text.replace(
    /['\p{Cc}]/gu,
    (found) => `'${[...Buffer.from(found)].map(escapeByte).join("")}'`,
  );
  return `'${inner}'`;
}

/** Any text for a place where HAProxy reads a log format, as in a header's value. Quote the whole word. */
export function formatText(text: string): string {
  return text.replaceAll("%", "%%");
}

/** Any text as one argument of a fetch or a converter. Quote the whole word. */
export function argument(text: string): string {
  return /^[\w.-]+$/.test(text) ? text : `"${text.replace(/["\\]/g, "\\$&")}"`;
}

/** Words as one command of the runtime API. No word can end the command or begin a payload. */
export function commandLine(words: readonly string[]): string {
  const unfit = words.find((word) => word === "" || CONTROL.test(word) || word.includes("<<"));
  if (unfit !== undefined) throw new Error(`${JSON.stringify(unfit)} cannot be part of a command`);
  return words.map((word) => word.replace(/[\\; ]/g, "\\$&")).join(" ");
}

/** A section of the configuration. */
export function section(heading: string, lines: readonly string[]): string {
  return `${heading}\n${lines.map((line) => `  ${line}\n`).join("")}`;
}
