import { createHash } from "node:crypto";
import fc from "fast-check";
import { expect, it } from "vitest";
import { issue, issueCA } from "../../../test/pki/issue.js";
import { privateKeyDer } from "../private-key.js";
import { jksKeystore } from "./jks.js";

const sha1 = (...parts: Uint8Array[]) => createHash("sha1").update(Buffer.concat(parts)).digest();

/** Reads a file as Java's JavaKeyStore does. keytool itself reads ours in test/pki, but is too slow for many. */
function load(file: Buffer, password: string) {
  const secret = Buffer.from(password, "utf16le").swap16();
  let offset = 0;
  const bytes = (length: number) => {
    offset += length;
    return file.subarray(offset - length, offset);
  };
  const int = () => bytes(4).readUInt32BE();
  const utf = () =>
    bytes(bytes(2).readUInt16BE())
      .toString("latin1")
      .replace(/[\xc0-\xdf].|[\xe0-\xef]../gs, (sequence) => {
        const [first, ...rest] = Buffer.from(sequence, "latin1");
        return String.fromCharCode(rest.reduce((unit, byte) => (unit << 6) | (byte & 0x3f), first & 0x1f));
      });
  const certificate = () => {
    expect(utf()).toBe("X.509");
    return bytes(int());
  };
  const recover = (info: Buffer, length: number) => {
    const [salt, hidden] = [info.subarray(-length - 40, -length - 20), info.subarray(-length - 20, -20)];
    const pads = [salt];
    while (pads.length * 20 < length + 20) pads.push(sha1(secret, pads.at(-1)));
    const pad = Buffer.concat(pads.slice(1));
    const key = Buffer.from(hidden.map((byte, index) => byte ^ pad[index]));
    expect(info.subarray(-20)).toEqual(sha1(secret, key));
    return key;
  };

  expect([int(), int()]).toEqual([0xfeedfeed, 2]);
  const entries = Array.from({ length: int() }, () => {
    const [tag, alias] = [int(), utf(), bytes(8)];
    if (tag === 2) return { alias, trusted: certificate() };
    return {
      alias,
      key: recover(bytes(int()), keyDer.length),
      chain: Array.from({ length: int() }, certificate),
    };
  });
  expect(file.subarray(offset)).toEqual(
    sha1(secret, Buffer.from("Mighty Aphrodite"), file.subarray(0, offset)),
  );
  return entries;
}

const root = await issueCA("root");
const { key, certificate: leaf } = await issue("leaf", { by: root });
const keyDer = privateKeyDer(key, "PKCS8");

it("gives back the key and the certificates under any alias and password", () => {
  const text = fc.oneof(
    fc.string({ unit: "binary", minLength: 3 }),
    fc.string({ unit: fc.constantFrom(..."aZ \0é中😀"), minLength: 3 }),
  );
  const property = fc.property(text, text, (alias, password) => {
    const file = jksKeystore({ key, chain: [leaf], cas: [root.certificate], alias, password });
    expect(load(file, password)).toEqual([
      { alias: alias.toLowerCase(), key: keyDer, chain: [leaf.der] },
      { alias: "ca", trusted: root.certificate.der },
    ]);
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});
