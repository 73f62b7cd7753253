import fc from "fast-check";
import { expect, it } from "vitest";
import { matchesLabels } from "../../api/label-selector.js";
import { parseSelector } from "./selector-flag.js";

it.each([
  ["app=web", true],
  ["app == web, a.test/tier != test", true],
  ["app in (db, web),!old", true],
  ["app notin (db,web)", false],
  ["app,old", false],
  ["app=", false],
])("the selector %s gives %s", (text, expected) => {
  expect(matchesLabels(parseSelector(text), { app: "web" })).toBe(expected);
});

it.each(["", "a=b,", "!a=b", "a in b", "a b"])(
  "the selector %j is refused, and never taken for everything",
  (text) => {
    expect(() => parseSelector(text)).toThrow(/Write terms such as/);
  },
);

it("reads back any terms, however they are spaced", () => {
  const word = fc.stringMatching(/^[a-z0-9][\w.-]{0,5}$/);
  const key = fc.oneof(word, fc.constantFrom("in", "notin", "example.com/tier"));
  const term = fc
    .tuple(key, fc.array(word, { minLength: 1, maxLength: 3 }), fc.constantFrom("", " "))
    .chain(([key, values, gap]) =>
      fc.constantFrom(
        [key, { key, operator: "Exists" }],
        [`!${gap}${key}`, { key, operator: "DoesNotExist" }],
        [[key, "=", values[0]].join(gap), { key, operator: "In", values: [values[0]] }],
        [[key, "!=", values[0]].join(gap), { key, operator: "NotIn", values: [values[0]] }],
        [`${key} in${gap}(${values.join(`,${gap}`)})`, { key, operator: "In", values }],
        [`${key} notin${gap}(${values.join(`${gap},`)})`, { key, operator: "NotIn", values }],
      ),
    );
  const property = fc.property(
    fc.array(term, { minLength: 1 }),
    fc.constantFrom(",", " , "),
    (terms, comma) => {
      const { matchExpressions } = parseSelector(terms.map(([text]) => text).join(comma));
      expect(matchExpressions).toEqual(terms.map(([, meaning]) => meaning));
    },
  );
  fc.assert(property, { seed: 1, numRuns: 300 });
});
