/** A directive of nginx's configuration. */
export interface Directive {
  readonly name: string;
  readonly args: readonly string[];
  /** Whether it ends with a semicolon. Else it opens a block, or is cut short. */
  readonly isSimple: boolean;
}

const SKIPPED = /\s+|#[^\n]*/;
const QUOTED = /"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'/;
/** A brace ends a word, unless it belongs to a variable such as `${name}`. */
const BARE = /((?:\$\{|\\.|[^\s;{}"'])(?:\$\{|\\.|[^\s;{])*)/;
const TOKEN = new RegExp([SKIPPED, QUOTED, BARE, /(.)/].map(({ source }) => source).join("|"), "gs");

const ESCAPES: Record<string, string> = { t: "\t", r: "\r", n: "\n" };

/** Splits a snippet as nginx does. It stops at the first directive that is not simple. */
export function directivesOf(snippet: string): Directive[] {
  const directives: Directive[] = [];
  let words: string[] = [];
  for (const [, doubleQuoted, singleQuoted, bare, mark] of snippet.matchAll(TOKEN)) {
    const text = doubleQuoted ?? singleQuoted ?? bare;
    if (text !== undefined)
      words.push(text.replace(/\\(["'\\trn])/g, (_, letter) => ESCAPES[letter] ?? letter));
    if (!mark) continue;

    const [name = mark, ...args] = words;
    directives.push({ name, args, isSimple: mark === ";" && words.length > 0 });
    if (mark !== ";") return directives;
    words = [];
  }
  const [name, ...args] = words;
  return name === undefined ? directives : [...directives, { name, args, isSimple: false }];
}
