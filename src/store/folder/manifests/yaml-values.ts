import { isAlias, isMap, isNode, isSeq, type Scalar, type YAMLMap } from "yaml";
import { YamlError } from "./yaml-error.js";

/** How deep a document may nest, and what to say of one that nests deeper. */
export const MOST_LEVELS = 100;
export const TOO_DEEP = `nested more than ${MOST_LEVELS} levels deep`;

const MOST_ALIASED_VALUES = 1_000_000;

interface Anchored {
  readonly value: unknown;
  readonly size: number;
  readonly height: number;
}

/** Turns nodes into data, leaving out null fields and counting what aliases would expand to. */
export class ValueReader {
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
