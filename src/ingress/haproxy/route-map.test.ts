import fc from "fast-check";
import { expect, it } from "vitest";
import type { PathMatch } from "../model/routing.js";
import { addRouteEntries, addSplitEntries, type Chains, NO_ROUTE, SPLIT_RANGE } from "./route-map.js";

function longestMatch(entries: Map<string, string>, text: string): string {
  const [key = ""] = [...entries.keys()]
    .filter((start) => text.startsWith(start))
    .sort((a, b) => b.length - a.length);
  return entries.get(key) ?? NO_ROUTE;
}

function matches({ type, value }: PathMatch, path: string): boolean {
  if (type === "exact") return path === value;
  if (type === "begin") return path.toLowerCase().startsWith(value.toLowerCase());
  return `${path}/`.startsWith(`${value.replace(/\/+$/, "")}/`);
}

const path = fc.string({ unit: fc.constantFrom("/", "a", "A", "1"), maxLength: 4 }).map((rest) => `/${rest}`);
const route = fc.record({
  path: fc.record({ type: fc.constantFrom("exact", "prefix", "begin"), value: path }),
  test: fc.constantFrom("", "", "holds", "fails"),
});

it("leads any request to the first route that matches it", () => {
  const property = fc.property(fc.array(route, { maxLength: 8 }), path, (routes, asked) => {
    const candidates = routes.map((one, index) => ({ ...one, target: `b${index}` }));
    const entries = new Map<string, string>();
    const chains: Chains = new Map();
    addRouteEntries("80/a.test", candidates, entries, chains);

    let value = longestMatch(entries, `80/a.test${asked}?`);
    if (value.startsWith("~i")) value = longestMatch(entries, value + asked.toLowerCase());
    if (value.startsWith("~c")) {
      const [id = "", ...targets] = value.slice(2).split(":");
      value = targets.at(chains.get(id)?.indexOf("holds") ?? -1) ?? "";
    }
    const first = candidates.find((one) => matches(one.path, asked) && one.test !== "fails");
    expect(value).toBe(first?.target ?? NO_ROUTE);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

it("shares the random numbers by weight, in few entries", () => {
  const entries = new Map<string, string>();
  const shares = [
    { target: "a", weight: 1 },
    { target: "b", weight: 2 },
  ];
  const pointer = addSplitEntries("80/a.test", shares, entries);
  const drawn = Array.from({ length: SPLIT_RANGE }, (_, draw) =>
    longestMatch(entries, `${pointer}/${SPLIT_RANGE + draw}`),
  );

  expect(drawn.filter((target) => target === "a")).toHaveLength(3333);
  expect(drawn.filter((target) => target === "b")).toHaveLength(6667);
  expect(entries.size).toBeLessThan(40);
});
