import { BlockList, isIPv6 } from "node:net";
import fc from "fast-check";
import { expect, it } from "vitest";
import { ipBytes, ipText, isInRange, normaliseIp, rangeBytes, rangeText } from "./ip-address.js";

const seeded = { seed: 1, numRuns: 500 };

/** Few values, so that runs of zeros and shared prefixes are common. */
const bytesOf = (length: number) =>
  fc
    .array(fc.constantFrom(0, 0, 0, 1, 0x80, 0xfe), { minLength: length, maxLength: length })
    .map(Buffer.from);

it("reads back the text of any address", () => {
  const property = fc.property(fc.oneof(bytesOf(4), bytesOf(16)), (bytes) => {
    expect(ipBytes(ipText(bytes))).toEqual(bytes);
  });
  fc.assert(property, seeded);
});

it("takes any spelling of an IPv6 address for the address that a URL does", () => {
  const property = fc.property(fc.ipV6(), (address) => {
    expect(normaliseIp(address)).toBe(normaliseIp(new URL(`http://[${address}]`).hostname.slice(1, -1)));
  });
  fc.assert(property, seeded);
});

it("finds an address in a range just where Node does, also after writing the range and reading it", () => {
  const cases = fc
    .constantFrom(4, 16)
    .chain((length) =>
      fc.tuple(bytesOf(length).map(ipText), bytesOf(length).map(ipText), fc.nat(length * 8)),
    );
  const property = fc.property(cases, ([address, network, prefix]) => {
    const family = isIPv6(network) ? "ipv6" : "ipv4";
    const list = new BlockList();
    list.addSubnet(network, prefix, family);

    const range = rangeText(rangeBytes(`${network}/${prefix}`));
    expect(isInRange(network, range)).toBe(true);
    expect(isInRange(address, range)).toBe(list.check(address, family));
  });
  fc.assert(property, seeded);
});
