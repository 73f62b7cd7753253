import { X509Certificate } from "node:crypto";
import fc from "fast-check";
import { beforeAll, describe, expect, it } from "vitest";
import { certificateRequests } from "../../src/issuer-sdk/certificate-requests.js";
import { signRequest } from "../../src/issuers/sign-locally.js";
import {
  children,
  decode,
  encode,
  explicit,
  integer,
  oid,
  readOid,
  sequence,
  setOf,
  Tag,
} from "../../src/pki/der.js";
import { generateKey, keySpec, parseCertificates, parsePrivateKey, writePem } from "../../src/pki/index.js";
import { basicConstraintsExtension, ExtensionId, extension, usageExtensions } from "../../src/pki/profile.js";
import { extensionRequest } from "../../src/pki/request.js";
import { defaultSignatureAlgorithm, signBody } from "../../src/pki/signature.js";
import { memorySigner } from "../../src/pki/signer.js";
import { decide } from "../../src/policy/decide.js";
import { loadPolicy } from "../../src/policy/policy.js";
import { readPolicyRequest } from "../../src/policy/request.js";
import { systemClock } from "../../src/time/clock.js";
import { makeCA } from "../harness/index.js";
import { authorityInMemory } from "../history/authority.js";
import { policy } from "./objects.js";

const TYPES = { CN: "2.5.4.3", O: "2.5.4.10", OU: "2.5.4.11", DC: "0.9.2342.19200300.100.1.25" };
const UPN = "1.3.6.1.4.1.311.20.2.3";
const EXTENDED_USAGES = { "1.3.6.1.5.5.7.3.1": "server auth", "1.3.6.1.5.5.7.3.3": "code signing" };

let key;
let ca;
beforeAll(async () => {
  key = await generateKey(keySpec({ algorithm: "ECDSA" }));
  const pair = await makeCA({ subject: "/CN=Root" });
  ca = { key: memorySigner(parsePrivateKey(pair.key)), path: parseCertificates(pair.cert) };
});

const ENCODINGS = {
  utf8: (text) => encode(Tag.utf8String, Buffer.from(text)),
  printable: (text) => encode(Tag.printableString, Buffer.from(text)),
  teletex: (text) => encode(Tag.teletexString, Buffer.from(text)),
  bmp: (text) => encode(Tag.bmpString, Buffer.from(text, "utf16le").swap16()),
  universal: (text) =>
    encode(0x1c, Buffer.from([...text].flatMap((letter) => [0, 0, 0, letter.charCodeAt(0)]))),
};
const attribute = (type, text, encoding = "utf8") => sequence(oid(TYPES[type]), ENCODINGS[encoding](text));
const NAMES = {
  dns: (text) => encode(0x82, Buffer.from(text)),
  email: (text) => encode(0x81, Buffer.from(text)),
  uri: (text) => encode(0x86, Buffer.from(text)),
  ip: (text) => encode(0x87, Buffer.from([text === "good" ? 10 : 11, 0, 0, 1])),
  upn: (text) => encode(0xa0, [oid(UPN), explicit(0, ENCODINGS.utf8(text))]),
  upnAsTeletex: (text) => encode(0xa0, [oid(UPN), explicit(0, ENCODINGS.teletex(text))]),
  dnsInPieces: (text) => encode(0xa2, [encode(Tag.octetString, Buffer.from(text))]),
  directory: (text) => encode(0xa4, [sequence(setOf([attribute("CN", text)]))]),
  registered: () => encode(0x88, Buffer.from([42, 3])),
};
const altNames = (...names) => extension(ExtensionId.subjectAltName, sequence(...names));
const extensionList = (extensions, type = extensionRequest) =>
  sequence(oid(type), setOf([sequence(...extensions)]));

function pemOf({ rdns = [[attribute("CN", "good")]], attributes = [] }) {
  const body = sequence(integer(0), sequence(...rdns.map(setOf)), key.spki, encode(0xa0, attributes));
  return writePem("CERTIFICATE REQUEST", signBody(body, key, defaultSignatureAlgorithm(key.spec)));
}

function requestFor(pem, spec = {}) {
  return {
    apiVersion: "cert-manager.io/v1",
    kind: "CertificateRequest",
    metadata: { name: "r", namespace: "n" },
    spec: {
      issuerRef: { name: "ca" },
      request: Buffer.from(pem).toString("base64"),
      duration: "1h",
      ...spec,
    },
  };
}

/** A policy that allows the value `good` wherever a policy can allow anything, or else `values`. */
function allowingGood({ isCA = false, values = ["good"] } = {}) {
  const allowed = {
    commonName: { value: values[0] },
    dnsNames: { values },
    uris: { values },
    emailAddresses: { values },
    ipAddresses: { values: ["10.*"] },
    otherNames: [{ oid: UPN, values }],
    subject: { organizations: { values }, otherAttributes: [{ oid: TYPES.DC, values }] },
    usages: ["server auth"],
    isCA,
  };
  const annotations = { "certloom.dev/max-path-length": "0" };
  return loadPolicy(policy("p", { allowed, constraints: { maxDuration: "24h" } }, annotations));
}

/** Signs as a CA issuer does, from the reading of the request onwards. */
async function signedBy(request) {
  const admitted = await certificateRequests({ setCA: true, approvalGrace: 0 }).admit(request);
  return await signRequest(authorityInMemory(), admitted, { ca }, { clock: systemClock });
}

describe("what a CA issuer signs", () => {
  const mostly = (usual, ...rare) =>
    fc.oneof(
      { arbitrary: fc.constantFrom(...usual), weight: 9 },
      { arbitrary: fc.constantFrom(...rare), weight: 1 },
    );
  const text = mostly(["good"], "evil", "evil\0good", "Good");
  const attributes = fc
    .tuple(
      mostly(["CN", "O", "DC"], "OU"),
      text,
      mostly(["utf8", "printable", "teletex", "bmp"], "universal"),
    )
    .map((parts) => attribute(...parts));
  const name = fc
    .tuple(
      mostly(["dns", "email", "uri", "ip", "upn", "upnAsTeletex"], "dnsInPieces", "directory", "registered"),
      text,
    )
    .map(([kind, value]) => NAMES[kind](value));
  const inputs = fc.record({
    rdns: fc.array(fc.array(attributes, { minLength: 1, maxLength: 2 }), { minLength: 1, maxLength: 2 }),
    names: fc.array(name, { minLength: 1, maxLength: 3 }),
    csrUsages: mostly([[]], ["server auth"], ["code signing"], ["cert sign"]),
    maxPathLength: mostly([0], undefined, 3),
    extra: mostly([undefined], extension("1.2.3.4", ENCODINGS.utf8("evil"))),
    usages: mostly([[], ["server auth"]], ["code signing"], ["cert sign"]),
    duration: mostly(["1h", "24h"], "25h", undefined),
    isCA: mostly([false], true),
    csrIsCA: mostly([undefined], true),
    policyAllowsCA: fc.boolean(),
  });

  it("holds nothing that the policy did not allow, as OpenSSL reads it", async () => {
    const seen = { approved: 0, denied: 0, cas: 0 };
    const property = fc.asyncProperty(inputs, async (input) => {
      const { rdns, names, csrUsages, maxPathLength, extra, usages, duration, isCA, policyAllowsCA } = input;
      const constraints = basicConstraintsExtension({ isCA: input.csrIsCA ?? isCA, maxPathLength });
      const list = extensionList([altNames(...names), ...usageExtensions(csrUsages), constraints, extra]);
      const request = requestFor(pemOf({ rdns, attributes: [list] }), { usages, duration, isCA });
      const verdict = decide(readPolicyRequest(request), [await allowingGood({ isCA: policyAllowsCA })]);
      seen[verdict.kind] += 1;
      if (verdict.kind !== "approved") return;

      const signed = await signedBy(request);
      const read = new X509Certificate(signed.der);
      for (const part of read.subject.split(/\n| \+ /)) expect(part).toMatch(/^(CN|O|DC)=good$/);
      for (const part of read.subjectAltName.split(", ")) {
        expect(part).toMatch(
          /^((DNS|email|URI|othername:UPN):good|IP Address:10\.0\.0\.1|othername:<unsupported>)$/,
        );
      }
      expect(signed.der.includes("evil") || signed.der.includes("Good")).toBe(false);
      expect((read.keyUsage ?? []).map((id) => EXTENDED_USAGES[id])).toEqual(usages);
      expect(Date.parse(read.validTo) - Date.parse(read.validFrom)).toBeLessThanOrEqual(24 * 3600_000);
      expect(signed.usages.includes("cert sign")).toBe(read.ca);
      if (read.ca) {
        seen.cas += 1;
        expect({ policyAllowsCA, length: signed.maxPathLength }).toEqual({ policyAllowsCA: true, length: 0 });
      }

      const [extensions] = children(children(children(decode(signed.der))[0]).at(-1), 0xa3);
      for (const each of children(extensions))
        expect(Object.values(ExtensionId)).toContain(readOid(children(each)[0]));
    });
    await fc.assert(property, { seed: 1, numRuns: 1500 });
    expect(Math.min(seen.approved, seen.denied)).toBeGreaterThan(150);
    expect(seen.cas).toBeGreaterThan(3);
  });
});

describe("a CSR is denied even by a policy of wildcards", () => {
  const withExtensions = (...extensions) => pemOf({ attributes: [extensionList(extensions)] });
  const names = altNames(NAMES.dns("a"));
  it.each([
    ["spec.isCA is not true", () => withExtensions(basicConstraintsExtension({ isCA: true }))],
    ['the usage "server auth"', () => withExtensions(...usageExtensions(["server auth"]))],
    ["the extension 1.2.3.4", () => withExtensions(extension("1.2.3.4", sequence()))],
    ["twice", () => withExtensions(names, names)],
    ["directoryName", () => withExtensions(altNames(NAMES.directory("a")))],
    ["control character", () => withExtensions(altNames(NAMES.dns("bank.test\0.a.test")))],
    ["more than one list", () => pemOf({ attributes: [extensionList([]), extensionList([names])] })],
    ["Microsoft", () => pemOf({ attributes: [extensionList([names], "1.3.6.1.4.1.311.2.1.14")] })],
    ["is not text", () => pemOf({ rdns: [[attribute("O", "a", "universal")]] })],
    [
      "malformed attribute",
      () => pemOf({ rdns: [[sequence(oid(TYPES.O), ENCODINGS.utf8("a"), ENCODINGS.utf8("b"))]] }),
    ],
    ["more than one PEM block", () => pemOf({}) + pemOf({})],
    ["cannot be read", () => "CERTIFICATE REQUEST"],
  ])("with the words: %s", async (words, makePem) => {
    const verdict = decide(readPolicyRequest(requestFor(makePem())), [
      await allowingGood({ isCA: true, values: ["*"] }),
    ]);
    expect(verdict).toMatchObject({ kind: "denied", message: expect.stringContaining(words) });
  });
});
