import {
  type Document,
  type ErrorCode,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  Parser,
} from "yaml";
import type { Problem } from "../../../api/kind.js";
import { newComposer, ParsedChunks } from "./yaml-chunks.js";
import { YamlError } from "./yaml-error.js";
import { MOST_LEVELS, TOO_DEEP, ValueReader } from "./yaml-values.js";

const MOST_DOCUMENTS = 50_000;
/** The nodes of a document are held whole while it is parsed, at about 200 bytes an entry. */
const MOST_ENTRIES = 500_000;
/** A document is composed in chunks of so many tokens. Hardly any has more than one. */
const CHUNK = 5000;

/** One document of a file, as plain data. */
export interface YamlDocument {
  readonly value: unknown;
  /** Keys written twice in one map, of which the last counts. */
  readonly repeatedKeys: readonly { readonly key: string; readonly line: number }[];
  /** The line of the field at `path`, or of the nearest field above it that is there. */
  lineOf(path: Problem["path"]): number;
}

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

/** Marks of text that was pasted, merged or never rendered. They say more than the parser can. */
const telltales: readonly (readonly [RegExp, string])[] = [
  [/^```/, "a Markdown fence; remove it"],
  [/^(<{7}|={7}|>{7})/, "the marks of a merge conflict; resolve it"],
  [/\u00a0/, "a no-break space, as copied from a web page; type a plain space"],
  [/\{\{/, "a {{ template }}; render it first"],
];

/** The documents of `text`, read as kubectl does: YAML 1.1, with dates as text. Throws `YamlError`. */
export function* yamlDocuments(written: string, chunk = CHUNK): Generator<YamlDocument> {
  // A lone CR ends a line too in YAML, which the library does not know.
  const text = written.replace(/\r\n?/g, "\n");
  checkBulk(text);
  const lines = new LineCounter();
  const lineAt = (offset = 0): number => lines.linePos(offset).line;
  const budget = { aliasedValues: 0 };

  for (const document of compose(text, lines, chunk)) {
    const reader = new ValueReader(lineAt, budget);
    yield {
      value: reader.read(document.contents, 0),
      repeatedKeys: reader.repeatedKeys,
      lineOf: (path) => lineAt(offsetOf(document.contents, path)),
    };
  }
}

function syntaxError(text: string, line: number, cause: string): YamlError {
  const written = text.split("\n", line).at(-1) ?? "";
  const telltale = telltales.find(([mark]) => mark.test(written));
  return new YamlError(line, `not valid YAML: ${telltale?.[1] ?? cause}`);
}

/** Counts the marks that start documents and entries, which takes a moment where parsing would take a minute. */
function checkBulk(text: string): void {
  let [line, documents, entries] = [1, 0, 0];
  for (const [mark] of text.matchAll(/^---(?!\S)|[\n,[{]/gm)) {
    if (mark === "\n") line++;
    if (mark === "---") [documents, entries] = [documents + 1, 0];
    if (documents > MOST_DOCUMENTS) {
      throw new YamlError(line, `more than ${MOST_DOCUMENTS} documents; split it into several files`);
    }
    if (++entries > MOST_ENTRIES) {
      throw new YamlError(
        line,
        `a document has more than ${MOST_ENTRIES} lines and entries; part it with "---"`,
      );
    }
  }
}

/** Feeds the parser by hand, to stop at the first token that is too deep and hold one document at a time. */
function* compose(text: string, lines: LineCounter, chunk: number): Generator<Document.Parsed> {
  const parser = new Parser(lines.addNewLine);
  const composer = newComposer();
  const chunks = new ParsedChunks();
  let tokens = 0;
  lines.addNewLine(0);

  function check({ errors: [error] }: Document.Parsed): void {
    if (!error) return;
    const cause = syntaxErrors[error.code] ?? `this does not belong here; ${MISPLACED}`;
    throw syntaxError(text, lines.linePos(error.pos[0]).line, cause);
  }
  function* completed(documents: Iterable<Document.Parsed>): Generator<Document.Parsed> {
    for (const document of documents) {
      check(document);
      chunks.restore(document.contents);
      yield document;
    }
  }

  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) {
      if (token.type === "error") {
        throw syntaxError(text, lines.linePos(token.offset).line, MISPLACED);
      }
      if (token.type === "directive") chunks.directives.push(token);
      if (token.type === "document") tokens = 0;
      yield* completed(composer.next(token));
    }
    if (parser.stack.length > MOST_LEVELS + 2)
      throw new YamlError(lines.linePos(parser.offset).line, TOO_DEEP);
    if (++tokens % chunk === 0) for (const each of chunks.takeFrom(parser)) check(each);
  }
  for (const token of parser.end()) yield* completed(composer.next(token));
  yield* completed(composer.end());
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
