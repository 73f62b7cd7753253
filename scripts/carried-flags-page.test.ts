import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { carriedFlagsPage } from "./carried-flags-page.js";

it("the page of carried flags is as `npm run reference` writes it", () => {
  expect(readFileSync(new URL("../docs/reference/carried-flags.md", import.meta.url), "utf8")).toBe(
    carriedFlagsPage(),
  );
});
