import { createHmac } from "node:crypto";
import packet from "dns-packet";
import fc from "fast-check";
import { expect, it } from "vitest";
import { signatureFault, signMessage, type TsigKey, tsigAlgorithms } from "./tsig.js";

const seeded = { seed: 1, numRuns: 300 };
const now = new Date("2026-01-01T00:00:00Z");

const keys: fc.Arbitrary<TsigKey> = fc.record({
  name: fc.tuple(fc.mixedCase(fc.domain()), fc.constantFrom("", ".")).map((parts) => parts.join("")),
  hash: fc.constantFrom(...(Object.keys(tsigAlgorithms) as TsigKey["hash"][])),
  secret: fc.uint8Array({ minLength: 1, maxLength: 200 }).map((bytes) => Buffer.from(bytes)),
});

const messages = fc
  .tuple(fc.nat(0xffff), fc.domain(), fc.base64String({ minLength: 4 }))
  .map(([id, zone, data]) =>
    packet.encode({
      id,
      questions: [{ name: zone, type: "SOA" }],
      authorities: [{ name: `_acme-challenge.${zone}`, type: "TXT", data }],
    }),
  );

const sized = (bytes: Buffer) => Buffer.concat([Buffer.of(0, bytes.length), bytes]);
const wireName = (name: string): Buffer => packet.name.encode(name.toLowerCase());

/** RFC 8945, 4.3: what a server computes. An answer's MAC begins with that of its request. */
function signedByTheRfc(message: Buffer, key: TsigKey, requestMac?: Buffer): Buffer {
  const algorithm = wireName(tsigAlgorithms[key.hash]);
  const timers = Buffer.from(`${(+now / 1000).toString(16).padStart(12, "0")}012c`, "hex");
  const noError = Buffer.alloc(4);
  const variables = [wireName(key.name), Buffer.from("00ff00000000", "hex"), algorithm, timers, noError];
  const covered = Buffer.concat([...(requestMac ? [sized(requestMac)] : []), message, ...variables]);
  const mac = createHmac(key.hash, key.secret).update(covered).digest();

  const data = Buffer.concat([algorithm, timers, sized(mac), message.subarray(0, 2), noError]);
  const additionals = [{ name: key.name.toLowerCase(), type: "TSIG", class: "ANY", data }];
  return packet.encode({ ...packet.decode(message), additionals });
}

it("signs any message as the RFC does", () => {
  const property = fc.property(messages, keys, (message, key) => {
    expect(signMessage(message, key, now).signed).toEqual(signedByTheRfc(message, key));
  });
  fc.assert(property, seeded);
});

it("takes an answer that is signed for its request, and not for another or with another secret", () => {
  const property = fc.property(messages, keys, (message, key) => {
    const { mac } = signMessage(message, key, now);
    const answer = signedByTheRfc(message, key, mac);
    expect(signatureFault(answer, key, mac)).toBeUndefined();
    expect(signatureFault(answer, key, mac.toReversed() as Buffer)).toMatch("wrong signature");
    const other = { ...key, secret: Buffer.concat([key.secret, Buffer.of(1)]) };
    expect(signatureFault(answer, other, mac)).toMatch("wrong signature");
  });
  fc.assert(property, seeded);
});

it("finds fault with an answer that is changed or cut short, and does not throw", () => {
  const property = fc.property(messages, keys, fc.nat(), fc.nat(7), (message, key, place, bit) => {
    const { mac } = signMessage(message, key, now);
    const answer = signedByTheRfc(message, key, mac);
    expect(signatureFault(answer.subarray(0, place % answer.length), key, mac)).toBeDefined();

    answer[place % message.length] ^= 1 << bit;
    expect(signatureFault(answer, key, mac)).toBeDefined();
  });
  fc.assert(property, seeded);
});
