/**
 * Readers for the API server's answers. Lists and watches are parsed one object at a time, so memory never holds a
 * whole page. They collect strings, not buffers: unused buffers lie outside the heap, so they trigger no garbage
 * collection and their memory is not returned.
 */
import type { Readable } from "node:stream";

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const OPEN_BRACE = 0x7b;
const CLOSE_BRACE = 0x7d;
const OPEN_BRACKET = 0x5b;
const CLOSE_BRACKET = 0x5d;

/** `JSON.parse`, less its message, which quotes the text and so may quote a Secret. */
export function parseJson<T>(text: string): T {
  try {
    return JSON.parse(text);
  } catch {
    throw new Error("the answer is not JSON; is this the address of an API server?");
  }
}

/** A whole answer. */
export async function readText(body: Readable): Promise<string> {
  let text = "";
  for await (const chunk of textOf(body)) text += chunk;
  return text;
}

/** Gives `take` each line of a stream of JSON lines. */
export async function readLines<T>(body: Readable, take: (value: T) => void): Promise<void> {
  let begun = "";
  for await (const chunk of textOf(body)) {
    let start = 0;
    for (let end = chunk.indexOf("\n"); end >= 0; end = chunk.indexOf("\n", start)) {
      take(parseJson(begun + chunk.slice(start, end)));
      begun = "";
      start = end + 1;
    }
    begun += chunk.slice(start);
  }
}

/**
 * Gives `take` each member of a list's `items`, which is the only array at its top level.
 * Resolves to the rest of the list, with a 0 in the place of each item.
 */
export async function readList<Item, Rest>(body: Readable, take: (item: Item) => void): Promise<Rest> {
  const splitter = new ListSplitter((text) => take(parseJson(text)));
  for await (const chunk of textOf(body)) splitter.push(chunk);
  return parseJson(splitter.rest());
}

class ListSplitter {
  readonly #take: (item: string) => void;
  #rest = "";
  #begun = "";
  #depth = 0;
  #inItems = false;
  #inString = false;
  #escaped = false;

  constructor(take: (item: string) => void) {
    this.#take = take;
  }

  push(chunk: string): void {
    let start = 0;
    for (let at = 0; at < chunk.length; at += 1) {
      const code = chunk.charCodeAt(at);
      if (this.#inString) {
        if (this.#escaped) this.#escaped = false;
        else if (code === BACKSLASH) this.#escaped = true;
        else if (code === QUOTE) this.#inString = false;
      } else if (code === QUOTE) {
        this.#inString = true;
      } else if (code === OPEN_BRACE || code === OPEN_BRACKET) {
        this.#depth += 1;
        if (this.#depth === 2) this.#inItems = code === OPEN_BRACKET;
        if (this.#depth === 3 && this.#inItems) {
          this.#rest += `${this.#cut(chunk.slice(start, at))}0`;
          start = at;
        }
      } else if (code === CLOSE_BRACE || code === CLOSE_BRACKET) {
        this.#depth -= 1;
        if (this.#depth === 2 && this.#inItems) {
          this.#take(this.#cut(chunk.slice(start, at + 1)));
          start = at + 1;
        }
      }
    }
    this.#begun += chunk.slice(start);
  }

  rest(): string {
    return this.#rest + this.#begun;
  }

  /** All since the last cut, up to the end of `last`. */
  #cut(last: string): string {
    const text = this.#begun + last;
    this.#begun = "";
    return text;
  }
}

function textOf(body: Readable): AsyncIterable<string> {
  return body.setEncoding("utf8");
}
