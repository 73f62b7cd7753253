import { describe, expect, it } from "vitest";
import { buildNames, normaliseIp, sameNameConstraints, sameNames } from "./index.js";
import { encodeNames, readNames } from "./names.js";

describe("names", () => {
  it.each([
    ["2001:0DB8:0:0:0:0:0:1", "2001:db8::1"],
    ["::ffff:1.2.3.4", "1.2.3.4"],
    ["64:ff9b::1.2.3.4", "64:ff9b::102:304"],
    ["::", "::"],
    ["1::", "1::"],
  ])("normalises %s to %s", (address, normal) => {
    expect(normaliseIp(address)).toBe(normal);
  });

  it.each(["1.2.3", "010.0.0.1", "fe80::1%eth0", "a.test"])("refuses %s as an IP address", (address) => {
    expect(() => normaliseIp(address)).toThrow("is not an IP address");
  });

  it("compares as sets, whatever the spelling", () => {
    const names = buildNames({ dnsNames: ["a.test", "b.test"], ipAddresses: ["::1"] });
    expect(
      sameNames(names, buildNames({ dnsNames: ["B.test", "a.test", "a.test"], ipAddresses: ["0::0:1"] })),
    ).toBe(true);
    expect(sameNames(names, buildNames({ dnsNames: ["a.test", "b.test", "::1"] }))).toBe(false);
  });

  it("keeps a name of a kind that it does not know", () => {
    const withRegisteredId = Buffer.from("300888032a0304820161", "hex");
    const names = readNames(withRegisteredId);
    expect(names).toMatchObject({ dnsNames: ["a"], unrecognised: [expect.any(String)] });
    expect(sameNames(names, buildNames({ dnsNames: ["a"] }))).toBe(false);
    expect(readNames(encodeNames(names))).toEqual(names);
  });

  it("asks for punycode", () => {
    expect(() => encodeNames(buildNames({ dnsNames: ["bücher.test"] }))).toThrow("punycode");
  });

  it("compares name constraints by the ranges that they cover", () => {
    const permitted = { ipRanges: ["10.0.0.0/8"] };
    expect(sameNameConstraints({ permitted }, { permitted: { ipRanges: ["10.1.2.3/8"] } })).toBe(true);
    expect(sameNameConstraints({ permitted }, { excluded: permitted })).toBe(false);
    expect(sameNameConstraints(undefined, { critical: true, permitted: {} })).toBe(true);
  });
});
