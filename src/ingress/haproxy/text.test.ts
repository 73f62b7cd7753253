import fc from "fast-check";
import { expect, it } from "vitest";
import { encodePath } from "../model/patterns.js";
import { commandLine, quote } from "./text.js";

const anyText = fc.string({
  unit: fc.oneof(fc.constantFrom(..."'\"\\ #$;<\n\r\t\0"), fc.string({ unit: "binary", maxLength: 1 })),
});
const options = { seed: 1, numRuns: 500 };

it("quotes any text as one word on one line", () => {
  const oneWord = /^([\w@%+=:,./()*!~-]|'[^'\p{Cc}]*'|\\x[\da-f]{2})+$/u;
  fc.assert(
    fc.property(anyText, (text) => oneWord.test(quote(text))),
    options,
  );
});

it("makes any path fit for a key of the route map", () => {
  fc.assert(
    fc.property(anyText, (path) => !/[^!-~]|[?#<]/.test(encodePath(path))),
    options,
  );
});

it("escapes what would part a command", () => {
  expect(commandLine(["add", "map", "a;b c\\"])).toBe("add map a\\;b\\ c\\\\");
});

it.each(["a\nshow info", "<<", ""])("refuses %j in a command", (word) => {
  expect(() => commandLine(["add", word])).toThrow("cannot be part of a command");
});
