import { expect, it } from "vitest";
import { matchesLabels } from "../api/label-selector.js";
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
