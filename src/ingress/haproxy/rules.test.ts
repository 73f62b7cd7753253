import fc from "fast-check";
import { expect, it } from "vitest";
import { layoutUnder } from "./layout.js";
import { BackendRules } from "./rules.js";

const seeded = { seed: 1, numRuns: 500 };
const pieces = [..."'\"\\ #$%[]a\n\té中", "%[path]", "%[env(HOME)]", "\\x41"];
const texts = fc.string({ unit: fc.constantFrom(...pieces), minLength: 1 });

/** A word as HAProxy's configuration reads it: single quotes keep all, and `\xNN` outside them is a byte. */
function unquoted(word: string): string {
  const bytes = [...word.matchAll(/'([^']*)'|\\x(..)|(.)/gsu)].map(([, quoted, hex, plain]) => {
    expect(plain ?? "").not.toMatch(/['"\\\s#$]/);
    return hex ? Buffer.from(hex, "hex") : Buffer.from(quoted ?? plain);
  });
  return Buffer.concat(bytes).toString();
}

/** A log format filled in, with each sample in angle brackets. */
const filledIn = (format: string) =>
  format.replace(/%%|%\[(.*?)\]|%/gs, (found, sample) => (found === "%%" ? "%" : `<${sample}>`));

it("has HAProxy fill in a template's variables, and read all its text as itself", () => {
  const property = fc.property(texts, texts, (before, after) => {
    const word = new BackendRules("http", layoutUnder("/")).format([before, { field: "method" }, after]);
    expect(filledIn(unquoted(word))).toBe(`${before}<method>${after}`);
  });
  fc.assert(property, seeded);
});
