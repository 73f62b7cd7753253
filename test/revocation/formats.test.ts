import { sign } from "node:crypto";
import fc from "fast-check";
import { beforeAll, describe, expect, it } from "vitest";
import { assembleCrl, crlBody, crlProblem, encodeCrls, parseCrl, parseCrls } from "../../src/pki/crl.js";
import { PkiError, parseCertificates } from "../../src/pki/index.js";
import { ocspRefusal, readOcspResponse } from "../../src/pki/ocsp.js";
import { certIdOf, createOcspRequest, ocspHashes, parseOcspRequest } from "../../src/pki/ocsp-request.js";
import { normaliseSerial, revocationUrls } from "../../src/pki/revocation.js";
import { DAY, later } from "../../src/time/clock.js";
import { type KeyPair, makeCA, makeCertificate, openssl, tempFile, tryRun } from "../harness/index.js";
import { gencrlArguments, indexLine, opensslAnswer } from "./openssl-ca.js";

const parsed = ({ cert }: KeyPair) => parseCertificates(cert)[0];
const index = indexLine("0a", "keyCompromise") + indexLine("f0", "superseded") + indexLine("0b");

let ca: KeyPair;
let namesake: KeyPair;
beforeAll(async () => {
  [ca, namesake] = await Promise.all([makeCA(), makeCA()]);
});

/** Whatever one byte is changed to, `read` gives a result or a `PkiError`. */
function expectOnlyPkiErrors(der: Buffer, read: (damaged: Buffer) => unknown) {
  fc.assert(
    fc.property(fc.nat(der.length - 1), fc.nat(255), (place, byte) => {
      try {
        read(Buffer.from(der).fill(byte, place, place + 1));
      } catch (error) {
        expect(error).toBeInstanceOf(PkiError);
      }
    }),
    { seed: 1, numRuns: 500 },
  );
}

it.each([
  ["4F:1A", "4f1a"],
  [" 0x0a\n", "0a"],
  ["a", "0a"],
  ["00007f", "7f"],
  ["80", "0080"],
  ["F00D", "00f00d"],
  ["0", "00"],
])("reads the serial number %j as %s", (text, serial) => {
  expect(normaliseSerial(text)).toBe(serial);
});

it("finds the addresses in a certificate", async () => {
  const extensions = [
    "crlDistributionPoints=URI:http://pki.test/a.crl,URI:http://pki.test/b.crl",
    "authorityInfoAccess=caIssuers;URI:http://pki.test/ca,OCSP;URI:http://pki.test/ocsp",
  ];
  expect(revocationUrls(parsed(await makeCertificate({ extensions })))).toEqual({
    crl: ["http://pki.test/a.crl", "http://pki.test/b.crl"],
    ocsp: ["http://pki.test/ocsp"],
  });
  expect(revocationUrls(parsed(ca))).toEqual({ crl: [], ocsp: [] });
});

describe("a CRL", () => {
  it.each(["ec", "rsa", "ed25519"] as const)(
    "of ours, signed by an %s key, is read by openssl",
    async (key) => {
      const own = await makeCA({ key });
      const revokedAt = new Date("2025-01-02T03:04:05Z");
      const revoked = [
        { serial: "00f00d", revokedAt, reason: "keyCompromise" as const },
        { serial: "0b", revokedAt, reason: "unspecified" as const },
      ];
      const content = { number: 2 ** 41, thisUpdate: revokedAt, nextUpdate: new Date("2050-01-01"), revoked };
      const body = crlBody(content, parsed(own));
      const der = assembleCrl(body, sign(key === "ed25519" ? null : "sha256", body, own.key), parsed(own));

      const file = tempFile(encodeCrls([{ der }]));
      const { stdout, stderr } = await tryRun("openssl", [
        "crl",
        "-text",
        "-in",
        file,
        "-CAfile",
        own.certFile,
      ]);
      expect(stderr).toContain("verify OK");
      expect(stdout).toMatch(/Next Update: Jan {2}1 00:00:00 2050.*Authority Key Identifier.*2199023255552/s);
      expect(stdout).toMatch(
        /F00D\s+Revocation Date: Jan {2}2 03:04:05 2025.*Key Compromise\s+Serial Number: 0B/s,
      );
      expect([...parseCrl(der).revoked.values()]).toEqual(revoked);
    },
  );

  it("of openssl is read, as PEM and as DER, and believed only of its own CA and in its own time", async () => {
    const [crl] = parseCrls((await openssl(gencrlArguments(ca, index))).replaceAll("\n", "\r\n"));
    expect(parseCrls(crl.der)).toEqual([crl]);
    expect(crl.number).toBe(0x1000n);
    expect([...crl.revoked.values()].map(({ serial, reason }) => `${serial} ${reason}`)).toEqual([
      "0a keyCompromise",
      "00f0 superseded",
    ]);

    expect(crlProblem(crl, parsed(ca), new Date())).toBeUndefined();
    expect(crlProblem(crl, parsed(namesake), new Date())).toContain("was not signed by");
    expect(crlProblem(crl, parsed(ca), later(new Date(), 2 * DAY))).toContain("expired at");
    expectOnlyPkiErrors(crl.der, (damaged) => crlProblem(parseCrl(damaged), parsed(ca), new Date()));
  });

  it("is not believed if it is a delta", async () => {
    const [crl] = parseCrls(await openssl(gencrlArguments(ca, index, "2.5.29.27=critical,ASN1:INTEGER:1")));
    expect(crlProblem(crl, parsed(ca), new Date())).toContain("critical extension 2.5.29.27");
  });
});

describe("an OCSP answer of openssl", () => {
  const answerBy = (signer: KeyPair, serial = "0a") =>
    opensslAnswer(ca, signer, index, createOcspRequest([certIdOf(serial, parsed(ca))]));
  const read = (response: Buffer, serial = "0a", now = new Date()) =>
    readOcspResponse(response, serial, parsed(ca), now);

  it.each(ocspHashes)("is read for a request by %s", async (hash) => {
    const ids = ["F0", "0b", "0c"].map((serial) => certIdOf(serial, parsed(ca), hash));
    const request = createOcspRequest(ids);
    const response = await opensslAnswer(ca, ca, index, request);

    expect(parseOcspRequest(request)).toMatchObject(ids);
    expect(ids.map(({ serial }) => read(response, serial))).toMatchObject([
      { status: "revoked", reason: "superseded", revokedAt: new Date("2025-01-02T03:04:05Z") },
      { status: "good" },
      { status: "unknown" },
    ]);
    expectOnlyPkiErrors(request, parseOcspRequest);
  });

  it("is believed from the CA's own responder, and from nobody else", async () => {
    const extensions = ["extendedKeyUsage=OCSPSigning"];
    const responder = await makeCertificate({ issuer: ca, extensions });
    const response = await answerBy(responder);
    expect(read(response).status).toBe("revoked");
    expectOnlyPkiErrors(response, read);

    const plainLeaf = await makeCertificate({ issuer: ca });
    for (const signer of [plainLeaf, namesake, await makeCertificate({ issuer: namesake, extensions })]) {
      const forged = await answerBy(signer);
      expect(() => read(forged)).toThrow("was not signed by");
    }
  });

  it("is not believed if it is old, about another certificate, or a refusal", async () => {
    const response = await answerBy(ca);
    expect(() => read(response, "0a", later(new Date(), DAY))).toThrow("expired at");
    expect(() => read(response, "0b")).toThrow("about another certificate");
    expect(() => read(ocspRefusal("tryLater"))).toThrow("refused to answer: tryLater");
  });
});
