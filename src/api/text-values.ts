/** The items of an annotation or a flag that has commas between them. Blanks around them do not count. */
export function commaList(text: string): string[] {
  return text.split(",").flatMap((item) => item.trim() || []);
}

/** What a text means, if it is one of the spellings of true and false that Go programs take. */
export function booleanOf(text: string): boolean | undefined {
  if (/^(true|t|1)$/i.test(text)) return true;
  return /^(false|f|0)$/i.test(text) ? false : undefined;
}

/** `1 file`, `2 files`. */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
