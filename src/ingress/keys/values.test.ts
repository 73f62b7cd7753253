import { isIP } from "node:net";
import fc from "fast-check";
import { expect, it } from "vitest";
import { headerLines, ipRange, listOf, time, wholeNumber } from "./values.js";

const seeded = { seed: 1, numRuns: 300 };

it("reads a whole number just if it is within its bounds", () => {
  const small = fc.integer({ min: -20, max: 20 });
  const property = fc.property(small, small, small, (least, most, value) => {
    const expected = least <= value && value <= most ? value : undefined;
    expect(wholeNumber(least, most).parse(String(value))).toBe(expected);
  });
  fc.assert(property, seeded);
});

it("reads a time in any of HAProxy's units, up to what HAProxy can count", () => {
  const units = Object.entries({ "": 1, ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 });
  const property = fc.property(
    fc.oneof(fc.nat(50), fc.nat()),
    fc.constantFrom(...units),
    (amount, [unit, size]) => {
      expect(time.parse(`${amount}${unit}`)).toBe(amount * size < 2 ** 31 ? amount * size : undefined);
    },
  );
  fc.assert(property, seeded);
});

it("reads a list of ranges however it is parted, and none of it if one is wrong", () => {
  const range = fc
    .tuple(fc.oneof(fc.ipV4(), fc.ipV6()), fc.option(fc.nat(32)))
    .map(([address, bits]) =>
      bits === null ? address : `${address}/${bits * (isIP(address) === 6 ? 4 : 1)}`,
    );
  const separator = fc.constantFrom(",", " , ", "\n", "\r\n", ",\n");
  const property = fc.property(fc.array(range), separator, (ranges, between) => {
    expect(listOf(ipRange).parse(ranges.join(between))).toEqual(ranges);
    expect(listOf(ipRange).parse([...ranges, "10.0.0.0/33"].join(between))).toBeUndefined();
  });
  fc.assert(property, seeded);
});

it("reads back headers, and lets no line break or control character into one", () => {
  const name = fc.stringMatching(/^[A-Za-z][\w-]{0,10}$/);
  const value = fc.string({ unit: "grapheme", minLength: 1 }).filter((text) => text === text.trim());
  const readsBack = fc.property(fc.array(fc.tuple(name, value)), (headers) => {
    expect(headerLines.parse(headers.map((header) => header.join(": ")).join("\n"))).toEqual(headers);
  });
  fc.assert(readsBack, seeded);

  const rough = fc.string({ unit: fc.constantFrom("X-A: ", "b", ":", " ", "\r", "\n", "\0", "\x85") });
  const staysClean = fc.property(rough, (text) => !/\p{Cc}/u.test(String(headerLines.parse(text))));
  fc.assert(staysClean, seeded);
});
