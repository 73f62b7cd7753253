import { X509Certificate } from "node:crypto";
import fc from "fast-check";
import { expect, it } from "vitest";
import { issue, profileOf } from "../../test/pki/issue.js";
import { usages as usageField } from "../api/cert-manager/usages.js";
import {
  buildNames,
  createRequest,
  effectiveUsages,
  encodePrivateKey,
  generateKey,
  keySpec,
  PkiError,
  parsePrivateKey,
  parseRequest,
  readPem,
  sameNameConstraints,
  subjectFromFields,
  writePem,
} from "./index.js";

const key = await generateKey(keySpec({ algorithm: "ECDSA" }));
const few = <T>(item: fc.Arbitrary<T>) => fc.array(item, { maxLength: 3 });
const text = fc.string({ unit: "grapheme", minLength: 1 });

const names = fc
  .record({
    dnsNames: few(fc.domain()),
    ipAddresses: few(fc.oneof(fc.ipV4(), fc.ipV6())),
    uris: few(fc.webUrl()),
    emailAddresses: few(fc.emailAddress()),
    otherNames: few(fc.record({ oid: fc.constant("1.3.6.1.4.1.311.20.2.3"), utf8Value: text })),
  })
  .map(buildNames);

const subtrees = fc.record({
  dnsDomains: few(fc.domain()),
  ipRanges: few(fc.tuple(fc.ipV4(), fc.nat(32)).map((parts) => parts.join("/"))),
  emailAddresses: few(fc.emailAddress()),
  uriDomains: few(fc.domain()),
});

const profiles = fc.record({
  subject: text.map((commonName) => subjectFromFields({ commonName })),
  names,
  usages: fc.subarray([...usageField.unwrap().element.options]),
  isCA: fc.boolean(),
  nameConstraints: fc.record({ critical: fc.boolean(), permitted: subtrees, excluded: subtrees }),
});

it("reads from a request and from a certificate whatever was asked for", async () => {
  const property = fc.asyncProperty(profiles, async (profile) => {
    const { certificate } = await issue("", { ...profile, key });
    for (const read of [certificate, parseRequest(createRequest(profile, key))]) {
      expect(read).toMatchObject({ subject: profile.subject, names: profile.names, isCA: profile.isCA });
      expect(read.usages.toSorted()).toEqual(effectiveUsages(profile.usages, profile.isCA).sort());
      expect(sameNameConstraints(read.nameConstraints, profile.nameConstraints)).toBe(true);
    }

    const byOpenssl = new X509Certificate(certificate.der);
    expect(byOpenssl.checkPrivateKey(key.object) && byOpenssl.verify(byOpenssl.publicKey)).toBe(true);
    for (const host of profile.names.dnsNames) expect(byOpenssl.checkHost(host)).toBe(host);
    for (const address of profile.names.ipAddresses) expect(byOpenssl.checkIP(address)).toBe(address);
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

/** The first block of `pem` with one of its bytes changed. */
function damaged(pem: string): fc.Arbitrary<string> {
  const [{ label, der }] = readPem(pem);
  return fc.tuple(fc.nat(der.length - 1), fc.integer({ min: 1, max: 255 })).map(([index, flip]) => {
    const bytes = Buffer.from(der);
    bytes[index] ^= flip;
    return writePem(label, bytes);
  });
}

it("takes no request with a damaged byte for another request", () => {
  const profile = profileOf("web", { names: buildNames({ dnsNames: ["a.test"], ipAddresses: ["::1"] }) });
  const pem = createRequest(profile, key);
  const { der: _, ...original } = parseRequest(pem);
  const property = fc.property(damaged(pem), (each) => {
    let read: object;
    try {
      read = parseRequest(each);
    } catch (error) {
      return error instanceof PkiError;
    }
    expect(read).toMatchObject(original);
    return true;
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

it.each(["PKCS1", "PKCS8"] as const)("answers a damaged %s key with a PkiError and no other", (encoding) => {
  const pem = encodePrivateKey(key, encoding);
  expect(parsePrivateKey(pem).spki).toEqual(key.spki);
  const property = fc.property(damaged(pem), (each) => {
    try {
      parsePrivateKey(each);
    } catch (error) {
      expect(error).toBeInstanceOf(PkiError);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
