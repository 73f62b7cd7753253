import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { children, decode, derTime, encode, integer, oid, readOid, readTime, sequence, Tag } from "./der.js";
import { PkiError } from "./pki-error.js";

const seeded = { seed: 1, numRuns: 300 };

describe("DER", () => {
  it("reads back values of any length, however many stand side by side", () => {
    const length = fc.oneof(fc.nat(300), fc.constantFrom(127, 128, 255, 256, 65_535, 65_536));
    const property = fc.property(fc.array(length, { maxLength: 4 }), (lengths) => {
      const values = lengths.map((each) => encode(Tag.octetString, Buffer.alloc(each, each)));
      const read = children(decode(sequence(...values)));
      expect(read.map(({ content }) => content.length)).toEqual(lengths);
      expect(Buffer.concat(read.map(({ der }) => der)).equals(Buffer.concat(values))).toBe(true);
    });
    fc.assert(property, seeded);
  });

  it("writes a whole number as positive, in the fewest bytes", () => {
    const property = fc.property(fc.oneof(fc.nat(70_000), fc.maxSafeNat()), (value) => {
      const { content } = decode(integer(value));
      expect(BigInt(`0x${content.toString("hex")}`)).toBe(BigInt(value));
      expect(content[0]).toBeLessThan(0x80);
      expect(content.length > 1 && content.readUInt16BE() < 0x80).toBe(false);
    });
    fc.assert(property, seeded);
  });

  it("reads back any object identifier", () => {
    const arc = fc.oneof(fc.bigInt(0n, 200n), fc.bigInt(0n, 2n ** 64n));
    const start = fc.oneof(fc.tuple(fc.nat(1), fc.nat(39)), fc.tuple(fc.constant(2), arc));
    const property = fc.property(start, fc.array(arc, { maxLength: 4 }), (first, rest) => {
      const dotted = [...first, ...rest].join(".");
      expect(readOid(decode(oid(dotted)))).toBe(dotted);
    });
    fc.assert(property, seeded);
  });

  it("takes no bytes for an object identifier but those that it would write", () => {
    const bytes = fc.array(fc.constantFrom(0x00, 0x01, 0x55, 0x7f, 0x80, 0x81, 0xff), { maxLength: 6 });
    const property = fc.property(bytes, (content) => {
      const der = encode(Tag.oid, Buffer.from(content));
      const dotted = unlessRefused(() => readOid(decode(der)));
      if (dotted) expect(oid(dotted)).toEqual(der);
    });
    fc.assert(property, seeded);
  });

  it("reads back any time to the second, on both sides of 2050", () => {
    const between = (min: string, max: string) =>
      fc.date({ min: new Date(min), max: new Date(max), noInvalidDate: true });
    const dates = fc.oneof(between("1950-01-01", "2100-01-01"), between("2049-01-01", "9999-12-31"));
    const property = fc.property(dates, (date) => {
      expect(readTime(decode(derTime(date))).getTime()).toBe(Math.floor(date.getTime() / 1000) * 1000);
    });
    fc.assert(property, seeded);
  });

  it("takes no text for a time that it would not write for that time", () => {
    const twoDigits = fc.nat(32).map((value) => String(value).padStart(2, "0"));
    const text = fc.oneof(
      fc.array(twoDigits, { minLength: 5, maxLength: 5 }).map((parts) => `2060${parts.join("")}Z`),
      fc.string({ unit: fc.constantFrom(..."0126Z-: ") }),
      fc.constantFrom("20600230000000Z", "20600101240000Z"),
    );
    const property = fc.property(text, (each) => {
      const der = encode(Tag.generalizedTime, Buffer.from(each));
      const date = unlessRefused(() => readTime(decode(der)));
      if (date) expect(derTime(date)).toEqual(der);
    });
    fc.assert(property, seeded);
  });

  it("refuses a value that is cut short anywhere", () => {
    const whole = sequence(oid("2.5.4.3"), encode(Tag.octetString, Buffer.alloc(300)));
    for (const length of whole.keys()) expect(() => decode(whole.subarray(0, length))).toThrow(PkiError);
  });
});

function unlessRefused<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof PkiError) return undefined;
    throw error;
  }
}
