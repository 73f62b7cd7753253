import { expect, it } from "vitest";
import { formatCsv } from "./csv.js";

it("quotes cells as RFC 4180 asks, and lets none become a formula or a number", () => {
  const rows = [
    ["plain", "", "a,b", 'say "so"', "two\nlines"],
    ["=1+1", " @host", "a=b", "12e4", "a;b"],
  ];
  expect(formatCsv(rows)).toBe(
    'plain,,"a,b","say ""so""","two\nlines"\r\n\'=1+1,\' @host,a=b,\'12e4,"a;b"\r\n',
  );
});
