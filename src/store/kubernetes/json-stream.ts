/**
 * Readers for the API server's answers. Lists and watches are taken one object at a time, so that
 * memory holds the largest object and never a whole page.
 */
type Chunks = AsyncIterable<Buffer>;

const NEWLINE = 0x0a;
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
export async function readText(chunks: Chunks): Promise<string> {
  const pieces: Buffer[] = [];
  for await (const chunk of chunks) pieces.push(chunk);
  return textOf(pieces);
}

/** Gives `take` each line of a stream of JSON lines. */
export async function readLines<T>(chunks: Chunks, take: (value: T) => void): Promise<void> {
  let pieces: Buffer[] = [];
  for await (const chunk of chunks) {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      pieces.push(chunk.subarray(start, end));
      take(parseJson(textOf(pieces)));
      pieces = [];
      start = end + 1;
    }
    if (start < chunk.length) pieces.push(chunk.subarray(start));
  }
}

/**
 * Gives `take` each member of a list's `items`, which is the only array at its top level.
 * Resolves to the rest of the list, with a 0 in the place of each item.
 */
export async function readList<Item, Rest>(chunks: Chunks, take: (item: Item) => void): Promise<Rest> {
  const splitter = new ListSplitter((text) => take(parseJson(text)));
  for await (const chunk of chunks) splitter.push(chunk);
  return parseJson(splitter.rest());
}

class ListSplitter {
  readonly #take: (item: string) => void;
  #rest = "";
  #pieces: Buffer[] = [];
  #depth = 0;
  #inItems = false;
  #inString = false;
  #escaped = false;

  constructor(take: (item: string) => void) {
    this.#take = take;
  }

  push(chunk: Buffer): void {
    let start = 0;
    for (let at = 0; at < chunk.length; at += 1) {
      const byte = chunk[at];
      if (this.#inString) {
        if (this.#escaped) this.#escaped = false;
        else if (byte === BACKSLASH) this.#escaped = true;
        else if (byte === QUOTE) this.#inString = false;
      } else if (byte === QUOTE) {
        this.#inString = true;
      } else if (byte === OPEN_BRACE || byte === OPEN_BRACKET) {
        this.#depth += 1;
        if (this.#depth === 2) this.#inItems = byte === OPEN_BRACKET;
        if (this.#depth === 3 && this.#inItems) {
          this.#rest += `${this.#cut(chunk.subarray(start, at))}0`;
          start = at;
        }
      } else if (byte === CLOSE_BRACE || byte === CLOSE_BRACKET) {
        this.#depth -= 1;
        if (this.#depth === 2 && this.#inItems) {
          this.#take(this.#cut(chunk.subarray(start, at + 1)));
          start = at + 1;
        }
      }
    }
    this.#pieces.push(chunk.subarray(start));
  }

  rest(): string {
    return this.#rest + textOf(this.#pieces);
  }

  /** All since the last cut, up to the end of `last`. */
  #cut(last: Buffer): string {
    const text = textOf([...this.#pieces, last]);
    this.#pieces = [];
    return text;
  }
}

function textOf(pieces: readonly Buffer[]): string {
  const [first] = pieces;
  return (first && pieces.length === 1 ? first : Buffer.concat(pieces)).toString();
}
