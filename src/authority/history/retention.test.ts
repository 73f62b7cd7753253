import { describe, expect, it } from "vitest";
import { DAY } from "../../time/clock.js";
import { chooseEvicted, planRewrites } from "./retention.js";

const cutoff = new Date(100 * DAY);
const batch = (name, first, last, entries = 24) => ({
  name,
  entries,
  bytes: 1000,
  firstExpiry: first * DAY,
  lastExpiry: last * DAY,
});

describe("a batch is rewritten", () => {
  it.each([
    ["when all its entries are due", batch("a", 99.5, 99.9), [["a"]]],
    ["when one has been due for a day", batch("a", 98, 36_500), [["a"]]],
    ["not when one has only just become due", batch("a", 99.5, 200), []],
    ["not when none is due", batch("a", 101, 200), []],
    ["not when its annotations are gone", batch("a", Number.NaN, Number.NaN, Number.NaN), []],
  ])("%s", (_when, summary, rewrites) => {
    expect(planRewrites([summary], cutoff)).toEqual(rewrites);
  });

  it("with other small ones, once there are many", () => {
    const small = Array.from({ length: 600 }, (_, index) => batch(`s${index}`, 200, 200, 1));
    expect(planRewrites(small.slice(0, 49), cutoff)).toEqual([]);
    expect(planRewrites([batch("big", 200, 200), ...small], cutoff).map(({ length }) => length)).toEqual([
      500, 100,
    ]);
  });
});

describe("eviction", () => {
  const entries = (namespace, count, firstExpiry) =>
    Array.from({ length: count }, (_, index) => ({ namespace, expiry: firstExpiry + index, bytes: 10 }));

  it("takes only from a namespace that floods the history, and first what expires first", () => {
    const flood = entries("flood", 1000, 500);
    expect(chooseEvicted([...entries("a", 20, 0), ...flood, ...entries("b", 5, 0)], 1000)).toEqual(
      flood.slice(0, 925),
    );
  });

  it("takes nothing from a history that fits", () => {
    expect(chooseEvicted([...entries("a", 90, 0), ...entries("b", 10, 0)], 1000)).toEqual([]);
  });
});
