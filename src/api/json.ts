/** Whether `value` is a JSON object. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** What lies at `path` below `value`. */
export function valueAt(value: unknown, path: readonly string[]): unknown {
  return path.reduce((parent, name) => (parent as Record<string, unknown> | undefined)?.[name], value);
}

/** A copy of `value` as it would come back from a store, without undefined fields. */
export function asJson<T>(value: T): T {
  return JSON.parse(JSON.stringify(value));
}

/** What a text holds, if it is JSON. The parser's message is dropped, since it quotes the text. */
export function jsonOf(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
