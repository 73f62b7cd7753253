import fc from "fast-check";
import { expect, it } from "vitest";
import { literally, withSamples } from "./formats.js";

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

it("has HAProxy read any text as itself", () => {
  const property = fc.property(texts, (text) => {
    expect(filledIn(unquoted(literally(text)))).toBe(text);
  });
  fc.assert(property, seeded);
});

it("has HAProxy fill in the harmless samples of a tenant's text, and nothing else", () => {
  const property = fc.property(texts, (text) => {
    expect(filledIn(unquoted(withSamples(text)))).toBe(text.replaceAll("%[path]", "<path>"));
  });
  fc.assert(property, seeded);
});
