import {
  Composer,
  type Document,
  type ErrorCode,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  Parser,
  type Scalar,
  type YAMLMap,
} from "yaml";
import type { Problem } from "../../../api/kind.js";

const MOST_LEVELS = 100;
const MOST_ALIASED_VALUES = 1_000_000;

/** One document of a file, as plain data. */
export interface YamlDocument {
  readonly value: unknown;
  /** Keys written twice in one map, of which the last counts. */
  readonly repeatedKeys: readonly { readonly key: string; readonly line: number }[];
  /** The line of the field at `path`, or of the nearest field above it that is there. */
  lineOf(path: Problem["path"]): number;
}

/** Text that is no YAML, or is past a limit. The message never quotes the text, which may be a Secret's. */
export class YamlError extends Error {
  override readonly name = "YamlError";
  readonly line: number;

  constructor(line: number, message: string) {
    super(message);
    this.line = line;
  }
}

const TOO_DEEP = `nested more than ${MOST_LEVELS} levels deep`;
const MISPLACED = 'check the indentation, and quote a value that holds ": "';

const syntaxErrors: Partial<Record<ErrorCode, string>> = {
  BAD_DQ_ESCAPE: "a backslash in double quotes starts no known escape; use single quotes",
  BAD_INDENT: "the indentation does not line up, or a bracket is not closed",
  BAD_SCALAR_START: "a value that starts with this character must be quoted",
  BLOCK_AS_IMPLICIT_KEY: `a field cannot start here; ${MISPLACED}`,
  MISSING_CHAR: "a closing quote or bracket, a comma, a colon or a space is missing",
  MULTILINE_IMPLICIT_KEY: `a field's name runs over several lines; ${MISPLACED}`,
  TAB_AS_INDENT: "a tab is used to indent; use spaces",
};

/** The documents of `text`, read as kubectl does: YAML 1.1, with dates as text. Throws `YamlError`. */
export function* yamlDocuments(text: string): Generator<YamlDocument> {
  const lines = new LineCounter();
  const lineAt = (offset = 0): number => lines.linePos(offset).line;
  const budget = { aliasedValues: 0 };

  for (const document of compose(text, lines)) {
    const [error] = document.errors;
    if (error) {
      const cause = syntaxErrors[error.code] ?? `this does not belong here; ${MISPLACED}`;
      throw new YamlError(lineAt(error.pos[0]), `not valid YAML: ${cause}`);
    }
    const reader = new ValueReader(lineAt, budget);
    yield {
      value: reader.read(document.contents, 0),
      repeatedKeys: reader.repeatedKeys,
      lineOf: (path) => lineAt(offsetOf(document.contents, path)),
    };
  }
}

/** Feeds the parser by hand, to stop at the first token that is too deep and hold one document at a time. */
function* compose(text: string, lines: LineCounter): Generator<Document.Parsed> {
  const parser = new Parser(lines.addNewLine);
  // The library's own check for repeated keys takes quadratic time.
  const composer = new Composer({ version: "1.1", uniqueKeys: false });
  lines.addNewLine(0);

  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) {
      if (token.type === "error") {
        throw new YamlError(lines.linePos(token.offset).line, `not valid YAML: ${MISPLACED}`);
      }
      yield* composer.next(token);
    }
    if (parser.stack.length > MOST_LEVELS + 2)
      throw new YamlError(lines.linePos(parser.offset).line, TOO_DEEP);
  }
  for (const token of parser.end()) yield* composer.next(token);
  yield* composer.end();
}

interface Anchored {
  readonly value: unknown;
  readonly size: number;
  readonly height: number;
}

/** Turns nodes into data, leaving out null fields and counting what aliases would expand to. */
class ValueReader {
  readonly repeatedKeys: { key: string; line: number }[] = [];
  readonly #anchors = new Map<string, Anchored>();
  readonly #lineAt: (offset?: number) => number;
  readonly #budget: { aliasedValues: number };
  #size = 0;
  #deepest = 0;

  constructor(lineAt: (offset?: number) => number, budget: { aliasedValues: number }) {
    this.#lineAt = lineAt;
    this.#budget = budget;
  }

  read(node: unknown, depth: number): unknown {
    if (!isNode(node)) return null;
    if (isAlias(node)) return this.#follow(node.source, depth, this.#lineAt(node.range?.[0]));

    const [sizeBefore, deepestBefore] = [this.#size++, this.#deepest];
    this.#deepest = depth;
    let value: unknown;
    if (isMap(node)) value = this.#readMap(node, depth);
    else if (isSeq(node)) value = node.items.map((item) => this.read(item, depth + 1));
    else value = this.#readScalar(node);

    if (node.anchor) {
      this.#anchors.set(node.anchor, { value, size: this.#size - sizeBefore, height: this.#deepest - depth });
    }
    this.#deepest = Math.max(this.#deepest, deepestBefore);
    return value;
  }

  #follow(name: string, depth: number, line: number): unknown {
    const anchored = this.#anchors.get(name);
    if (!anchored) {
      throw new YamlError(line, 'not valid YAML: an alias has no anchor; quote a value that starts with "*"');
    }
    this.#size += anchored.size;
    this.#budget.aliasedValues += anchored.size;
    this.#deepest = Math.max(this.#deepest, depth + anchored.height);
    if (this.#deepest > MOST_LEVELS) throw new YamlError(line, TOO_DEEP);
    if (this.#budget.aliasedValues > MOST_ALIASED_VALUES) {
      throw new YamlError(line, `aliases expand to more than ${MOST_ALIASED_VALUES} values`);
    }
    return anchored.value;
  }

  #readMap(map: YAMLMap, depth: number): object {
    const own = new Map<string, unknown>();
    const merged: [string, unknown][] = [];

    for (const pair of map.items) {
      const line = (): number => this.#lineAt((isNode(pair.key) ? pair.key : map).range?.[0]);
      if (isMap(pair.key) || isSeq(pair.key)) {
        throw new YamlError(
          line(),
          "a field's name must be text; if this is a {{ template }}, render it first",
        );
      }
      const key = String(this.read(pair.key, depth + 1));
      const value = this.read(pair.value, depth + 1);
      if (key === "<<") {
        for (const source of [value].flat().reverse()) {
          for (const entry of Object.entries(source ?? {})) merged.push(entry);
        }
        continue;
      }
      if (own.has(key)) this.repeatedKeys.push({ key, line: line() });
      own.set(key, value);
    }
    return Object.fromEntries([...new Map([...merged, ...own])].filter(([, value]) => value !== null));
  }

  #readScalar({ value, source, format }: Scalar): unknown {
    if (value instanceof Uint8Array) return Buffer.from(value).toString();
    // Long text counts as many values, so that aliases of it cannot fill the memory either.
    if (typeof value === "string") this.#size += value.length >> 5;
    const staysText =
      value instanceof Date ||
      format === "TIME" ||
      typeof value === "symbol" ||
      (typeof value === "number" && !Number.isFinite(value));
    return staysText ? source : value;
  }
}

function offsetOf(root: unknown, path: Problem["path"]): number | undefined {
  let node = root;
  let offset = isNode(root) ? root.range?.[0] : undefined;
  for (const step of path) {
    const pair = isMap(node)
      ? node.items.findLast(({ key }) => isScalar(key) && key.source === step)
      : undefined;
    const item = isSeq(node) && typeof step === "number" ? node.items[step] : undefined;
    const start = pair?.key ?? item;
    if (!isNode(start)) break;
    offset = start.range?.[0];
    node = pair ? pair.value : item;
  }
  return offset;
}
