import { Composer, CST, type Document, isCollection, isPair, Parser } from "yaml";

type OpenCollection = CST.BlockMap | CST.BlockSequence | CST.FlowCollection;

/** The library's own check for repeated keys takes quadratic time. */
export const newComposer = (): Composer => new Composer({ version: "1.1", uniqueKeys: false });

/**
 * Composes a long document in chunks. The parser holds the tokens of a whole document, which take
 * several times the memory of its nodes. So finished items are taken from it, and put back as nodes.
 */
export class ParsedChunks {
  /** The directives so far. In YAML 1.1 they hold for all later documents, and so for each chunk. */
  readonly directives: CST.Token[] = [];
  /** The nodes of the items that were taken, by the offset of their collection. */
  readonly #taken = new Map<number, unknown[]>();

  /** Takes the finished items of every collection that `parser` has open. Gives each chunk, for its errors. */
  *takeFrom(parser: Parser): Generator<Document.Parsed> {
    for (const collection of parser.stack.filter(CST.isCollection)) {
      const chunk = splitOff(collection);
      if (!chunk) continue;
      const composer = newComposer();
      for (const document of composer.compose([...this.directives, ...finish(chunk, parser.offset)])) {
        const nodes = this.#taken.get(collection.offset) ?? [];
        this.#taken.set(collection.offset, nodes);
        for (const node of isCollection(document.contents) ? document.contents.items : []) nodes.push(node);
        yield document;
      }
    }
  }

  /** Puts what was taken back into a node, and into those within it. */
  restore(node: unknown): void {
    if (this.#taken.size === 0) return;
    if (isPair(node)) this.restore(node.value);
    if (!isCollection(node)) return;

    const offset = node.range?.[0] ?? -1;
    const taken = this.#taken.get(offset);
    this.#taken.delete(offset);
    if (taken) node.items = taken.concat(node.items);
    for (const item of node.items) this.restore(item);
  }
}

/** Moves all items but the last into a collection of their own. */
function splitOff(collection: OpenCollection): OpenCollection | undefined {
  const { items } = collection;
  if (items.length < 2) return undefined;
  if (collection.type === "flow-collection") {
    // The last item becomes the first, which has no comma. If the comma is missing, the composer is to say so.
    const start = items.at(-1)?.start;
    if (start?.[0]?.type !== "comma" || collection.end.length > 0) return undefined;
    start.shift();
  }
  const end = collection.type === "flow-collection" && { end: [] };
  return { ...collection, ...end, items: items.splice(0, items.length - 1) } as OpenCollection;
}

/** Has a second parser close a collection, as the root of a document. */
function* finish(collection: OpenCollection, offset: number): Generator<CST.Token> {
  const parser = new Parser();
  const marker: CST.SourceToken = { type: "doc-start", offset: 0, indent: 0, source: "---" };
  const lineEnd: CST.SourceToken = { type: "newline", offset: 3, indent: 0, source: "\n" };
  parser.offset = offset;
  parser.stack.push({ type: "document", offset: 0, start: [marker, lineEnd] }, collection);
  if (collection.type === "flow-collection") yield* parser.next(collection.start.source === "[" ? "]" : "}");
  yield* parser.end();
}
