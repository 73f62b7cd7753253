import { rootCertificates } from "node:tls";
import { isDeepStrictEqual } from "node:util";
import { expect, it } from "vitest";
import { packPem } from "./packed-pem.js";

const block = (label, bytes) =>
  `-----BEGIN ${label}-----\n${bytes.toString("base64").replace(/.{1,64}/g, "$&\n")}-----END ${label}-----\n`;
const everyByte = Buffer.from(Array.from({ length: 288 }, (_, index) => index % 256));
const [leaf, issuer] = [everyByte, everyByte.subarray(1)].map((bytes) => block("CERTIFICATE", bytes));
const answered = (certificate) => ({
  metadata: { name: "web-1" },
  spec: { issuerRef: { name: "ca" }, request: btoa(block("CERTIFICATE REQUEST", everyByte)), isCA: false },
  status: { certificate, conditions: [] },
});
const isPacked = (holder, field) => Boolean(Object.getOwnPropertyDescriptor(holder, field).get);

it.each([
  ["one certificate", btoa(leaf), true],
  ["a chain", btoa(leaf + issuer), true],
  ["CRLF", btoa(leaf.replaceAll("\n", "\r\n")), false],
  ["no last line break", btoa(rootCertificates[0].trim()), false],
  ["text around the blocks", btoa(`subject=web\n${leaf}\n`), false],
  ["what is not base64", "ünreadable", false],
  ["nothing", "", false],
  ["a value of another type", 7, false],
])("a request that is answered with %s stays equal, byte for byte", (_, certificate, packed) => {
  const object = answered(certificate);
  packPem(object);

  expect([isPacked(object.spec, "request"), isPacked(object.status, "certificate")]).toEqual([true, packed]);
  expect(JSON.stringify(object)).toBe(JSON.stringify(answered(certificate)));
  expect(isDeepStrictEqual(object, answered(certificate))).toBe(true);
  expect(structuredClone(object)).toEqual(answered(certificate));
  expect({ ...object.status }.certificate).toBe(certificate);
});
