import fc from "fast-check";
import { expect, it } from "vitest";
import { stringify } from "yaml";
import { yamlDocuments } from "./yaml-documents.js";

const WHOLE = Number.POSITIVE_INFINITY;

/** The values of a file and the lines of their first fields, or that it is refused. */
function read(text, piece) {
  try {
    return [...yamlDocuments(text, piece)].map(({ value, repeatedKeys, lineOf }) => ({
      value,
      repeatedKeys,
      lines: Object.keys(value ?? {}).map((key) => lineOf([Array.isArray(value) ? Number(key) : key])),
    }));
  } catch (error) {
    return error.constructor.name;
  }
}

it("reads a document in chunks as it reads it whole, in every style and with any character changed", () => {
  const value = fc.jsonValue({ maxDepth: 2 });
  const style = fc.constantFrom({}, { collectionStyle: "flow" }, { indentSeq: false }, { lineWidth: 20 });
  const slip = fc.option(
    fc.tuple(fc.nat(), fc.constantFrom("", ",", "]", "}", ": ", "\n", " # note\n", "- ")),
  );
  fc.assert(
    fc.property(
      fc.array(value, { minLength: 3, maxLength: 4 }),
      style,
      slip,
      fc.integer({ min: 1, max: 9 }),
      (values, options, change, piece) => {
        const written = stringify({ first: 1, values, last: values }, options);
        const at = change ? change[0] % written.length : 0;
        const text = change ? written.slice(0, at) + change[1] + written.slice(at + 1) : written;
        expect(read(`${text}---\n${text}`, piece)).toEqual(read(`${text}---\n${text}`, WHOLE));
      },
    ),
    { seed: 1, numRuns: 100, endOnFailure: true },
  );
});

it("follows anchors, merges and directives across chunks", () => {
  const text =
    "%YAML 1.2\n---\nbase: &base {a: no, b: 2}\n# note\nlist: [x, *base, k: v,]\nmore:\n  <<: *base\n  b: 3\n";
  const base = { a: "no", b: 2 };
  expect(read(text, 1)[0].value).toEqual({ base, list: ["x", base, { k: "v" }], more: { a: "no", b: 3 } });
});
