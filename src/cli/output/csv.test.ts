import { expect, it } from "vitest";
import { formatCsv } from "./csv.js";

it("quotes cells as RFC 4180 asks, and lets none begin like a formula", () => {
  const rows = [
    ["plain", "", "a,b", 'say "so"', "two\nlines"],
    ["=1+1", "@host", "a=b"],
  ];
  expect(formatCsv(rows)).toBe('plain,,"a,b","say ""so""","two\nlines"\n\'=1+1,\'@host,a=b\n');
});
