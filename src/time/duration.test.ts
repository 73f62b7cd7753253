import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { HOUR, MINUTE, SECOND } from "./clock.js";
import { durationOf, formatDuration, parseDuration } from "./duration.js";

const seeded = { seed: 20260101, numRuns: 500 };

describe("parseDuration", () => {
  it.each([
    ["0", 0],
    ["-0", 0],
    ["2160h0m0s", 2160 * HOUR],
    ["+1h30m", 90 * MINUTE],
    ["-1.5h", -90 * MINUTE],
    [".5s", 500],
    ["1.s", 1000],
    ["1.1h", 66 * MINUTE],
    ["1m1ms", MINUTE + 1],
    ["1500µs500us", 2],
    ["1000000ns", 1],
    ["2562047h", 2562047 * HOUR],
  ])("reads %s as Go does", (text, milliseconds) => {
    expect(parseDuration(text)).toBe(milliseconds);
  });

  it.each([
    ["90d", "write 2160h"],
    ["2 weeks", "write 336h"],
    ["1y", "write 8760h"],
    ["2562048h", "the longest is 2562047h"],
    ...["", "3600", "1H", " 1h", "1h\n", "1h 30m", ".s", "1h-5m"].map((text) => [text, "such as 2160h"]),
  ])("refuses %j and says what to write", (text, cure) => {
    expect(() => parseDuration(text)).toThrow(cure);
  });

  it("adds up its terms in any order", () => {
    const units = { ms: 1, s: SECOND, m: MINUTE, h: HOUR };
    const term = fc.tuple(fc.nat(9999), fc.constantFrom(...Object.entries(units)));
    const addsUp = fc.property(fc.array(term, { minLength: 1 }), (terms) => {
      const text = terms.map(([amount, [unit]]) => `${amount}${unit}`).join("");
      expect(parseDuration(text)).toBe(terms.reduce((sum, [amount, [, size]]) => sum + amount * size, 0));
    });
    fc.assert(addsUp, seeded);
  });

  it("gives a finite number or nothing for any text", () => {
    const text = fc.string({ unit: fc.constantFrom(..."0019.-+hmsnud e") });
    fc.assert(
      fc.property(text, (each) => Number.isFinite(durationOf(each) ?? 0)),
      seeded,
    );
  });
});

describe("formatDuration", () => {
  it.each([
    [0, "0s"],
    [250, "250ms"],
    [61_500, "1m1.5s"],
    [2160 * HOUR, "2160h"],
    [-(HOUR + SECOND), "-1h1s"],
  ])("writes %d ms as %s", (milliseconds, text) => {
    expect(formatDuration(milliseconds)).toBe(text);
  });

  it("writes what parseDuration reads back", () => {
    const milliseconds = fc.oneof(
      fc.integer(),
      fc.nat(2_500_000).chain((hours) => fc.nat(HOUR).map((rest) => hours * HOUR + rest)),
    );
    fc.assert(
      fc.property(milliseconds, (each) => parseDuration(formatDuration(each)) === each),
      seeded,
    );
  });
});
