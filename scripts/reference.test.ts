import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { definedKinds } from "../src/api/definitions.js";
import { CHART_DEFINITIONS, chartDefinitions } from "./chart-definitions.js";
import { referencePages } from "./reference-pages.js";

const pages = referencePages(definedKinds.map((kind) => kind.crd()));

describe("the reference", () => {
  it.each([...pages.keys()])("has %s as `npm run reference` writes it", (file) => {
    expect(readFileSync(new URL(`../docs/reference/resources/${file}`, import.meta.url), "utf8")).toBe(
      pages.get(file),
    );
  });

  it("has the chart's CRDs as `npm run reference` writes them", () => {
    expect(readFileSync(CHART_DEFINITIONS, "utf8")).toBe(chartDefinitions());
  });

  it("says what every field means", () => {
    const rows = [...pages.values()].flatMap((page) => page.split("\n"));
    expect(rows.filter((row) => row.endsWith("|  |"))).toEqual([]);
  });

  it("links only to headings that exist", () => {
    const anchors = [...pages].flatMap(([file, page]) =>
      [...page.matchAll(/^## (.*)$/gm)].map(
        ([, title]) => `${file}#${title.toLowerCase().replace(/\W/g, "")}`,
      ),
    );
    const links = [...pages].flatMap(([file, page]) =>
      [...page.matchAll(/\[object\]\((.*?)#(.*?)\)/g)].map(
        ([, target, anchor]) => `${target || file}#${anchor}`,
      ),
    );
    expect(new Set(links)).toEqual(new Set(anchors));
  });
});
