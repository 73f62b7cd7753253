/** Enough to span the objects of a list page, and so to meet each repeated string again. */
const MOST_REMEMBERED = 4096;
const LONGEST_SHARED = 8192;

/**
 * Makes equal strings in parsed objects one string. Objects of a kind repeat much, such as the
 * CA certificate in every request and the messages of conditions, and `JSON.parse` copies it each time.
 */
export class SharedStrings {
  readonly #seen = new Map<string, string>();

  /** Changes `value` in place, to one that is equal. */
  shareIn(value: object): void {
    const fields = value as Record<string, unknown>;
    for (const field of Object.keys(fields)) {
      const member = fields[field];
      if (typeof member === "string" && member.length <= LONGEST_SHARED)
        Reflect.set(fields, field, this.#share(member));
      else if (typeof member === "object" && member !== null) this.shareIn(member);
    }
  }

  #share(text: string): string {
    const shared = this.#seen.get(text);
    if (shared !== undefined) return shared;
    if (this.#seen.size >= MOST_REMEMBERED) this.#seen.clear();
    this.#seen.set(text, text);
    return text;
  }
}
