/** Enough to span a list page, or some hundred issuances, and so to meet each repeated value again. */
const MOST_REMEMBERED = 8192;
const LONGEST_SHARED = 8192;

/** The lists and maps that many objects have alike. Others are seldom equal, so they are not compared. */
const REPEATED_FIELDS = new Set(["conditions", "groups", "issuerRef", "labels", "privateKey", "usages"]);

/**
 * Makes equal values in parsed objects one value. Objects of a kind repeat much, such as the
 * CA certificate in every request and the conditions of a burst, and `JSON.parse` copies it each time.
 */
export class SharedValues {
  readonly #strings = new Map<string, string>();
  /** By their JSON. */
  readonly #parts = new Map<string, object>();

  /** Changes `value` in place, to one that is equal. */
  shareIn(value: object): void {
    for (const field of Object.keys(value)) {
      const member: unknown = Reflect.get(value, field);
      if (typeof member === "string") {
        Reflect.set(value, field, this.share(member));
      } else if (typeof member === "object" && member !== null) {
        const part = REPEATED_FIELDS.has(field)
          ? firstSeen(this.#parts, JSON.stringify(member), member)
          : member;
        if (part === member) this.shareIn(member);
        else Reflect.set(value, field, part);
      }
    }
  }

  /** A string that is equal to `text`. */
  share(text: string): string {
    return firstSeen(this.#strings, text, text);
  }
}

function firstSeen<T>(seen: Map<string, T>, text: string, value: T): T {
  if (text.length > LONGEST_SHARED) return value;
  const first = seen.get(text);
  if (first !== undefined) return first;
  if (seen.size >= MOST_REMEMBERED) seen.clear();
  seen.set(text, value);
  return value;
}
