import { describe, expect, it } from "vitest";
import * as pki from "../../src/pki/index.js";
import {
  describeCertificate,
  keyMatches,
  makeCA,
  makeCertificate,
  openssl,
  tempFile,
  tryRun,
  verifyChain,
} from "../harness/index.js";
import { DAY, type Holder, issue, issueCA, profileOf } from "./issue.js";

const pem = ({ certificate }: Holder) => pki.encodeCertificates([certificate]);
const ecKey = () => pki.generateKey(pki.keySpec({ algorithm: "ECDSA" }));

describe.concurrent("as openssl sees it", () => {
  it.each([
    ["RSA", 2048, "RSA PRIVATE KEY", "sha256WithRSAEncryption"],
    ["RSA", 3072, "RSA PRIVATE KEY", "sha384WithRSAEncryption"],
    ["ECDSA", 256, "EC PRIVATE KEY", "ecdsa-with-SHA256"],
    ["ECDSA", 384, "EC PRIVATE KEY", "ecdsa-with-SHA384"],
    ["ECDSA", 521, "EC PRIVATE KEY", "ecdsa-with-SHA512"],
    ["Ed25519", 256, "PRIVATE KEY", "ED25519"],
  ] as const)("a %s %d key is encoded, requests and signs", async (algorithm, size, label, signature) => {
    const key = await pki.generateKey({ algorithm, size });
    const ca = await issueCA("ca", { key });
    expect(pki.encodePrivateKey(key, "PKCS1")).toContain(`BEGIN ${label}`);
    expect(pki.encodePrivateKey(key, "PKCS8")).toContain("BEGIN PRIVATE KEY");
    for (const encoding of ["PKCS1", "PKCS8"] as const) {
      const encoded = pki.encodePrivateKey(key, encoding);
      expect(await keyMatches(pem(ca), encoded)).toBe(true);
      expect(pki.parsePrivateKey(encoded)).toMatchObject({ spki: key.spki, spec: { algorithm, size } });
    }

    const request = pki.createRequest(profileOf("a"), key);
    expect((await tryRun("openssl", ["req", "-noout", "-verify"], { input: request })).stderr).toContain(
      "verify OK",
    );
    expect(pki.parseRequest(request).key).toEqual({ algorithm, size });

    // The leaf's key is always ECDSA: the signature follows the CA's key.
    const leaf = await issue("leaf", { by: ca });
    expect(await verifyChain(pem(leaf), pem(ca))).toBe("OK");
    expect(await describeCertificate(pem(leaf))).toContain(`Signature Algorithm: ${signature}`);
    expect(pki.isIssuedBy(leaf.certificate, ca.certificate)).toBe(true);
  });

  it("every part of a profile passes through a request into a certificate", async () => {
    const key = await ecKey();
    const profile = {
      subject: pki.subjectFromFields({
        commonName: "é",
        organizations: ["long one", "b"],
        countries: ["SE"],
      }),
      names: pki.buildNames({
        dnsNames: ["*.a.test"],
        ipAddresses: ["::ffff:192.0.2.1", "2001:db8::1"],
        uris: ["spiffe://a.test/b"],
        emailAddresses: ["x@a.test"],
        otherNames: [{ oid: "1.3.6.1.4.1.311.20.2.3", utf8Value: "x@corp" }],
      }),
      usages: ["digital signature", "cert sign", "decipher only", "server auth", "ocsp signing"],
      isCA: true,
      nameConstraints: { critical: true, permitted: { dnsDomains: ["a.test"], ipRanges: ["10.128.0.0/9"] } },
      signatureAlgorithm: "ECDSAWithSHA512",
    } as const;
    const request = pki.parseRequest(pki.createRequest(profile, key));
    const validity = {
      notBefore: new Date("2020-01-01T00:00:00Z"),
      notAfter: new Date("2060-01-01T00:00:00Z"),
    };
    const certificate = pki.signCertificate({ profile: request, spki: request.spki, ...validity }, { key });
    expect(certificate).toMatchObject({ ...profile, ...validity });

    const text = await describeCertificate(
      pem({ key, certificate }),
      "-text",
      "-nameopt",
      "RFC2253,-esc_msb",
    );
    for (const line of [
      "Subject: CN=é,O=long one+O=b,C=SE",
      "DNS:*.a.test, email:x@a.test, IP Address:192.0.2.1, IP Address:2001:DB8:0:0:0:0:0:1, URI:spiffe://a.test/b, othername: UPN:",
      "Digital Signature, Certificate Sign, Decipher Only",
      "TLS Web Server Authentication, OCSP Signing",
      "Name Constraints: critical",
      "IP:10.128.0.0/255.128.0.0",
      "Not After : Jan  1 00:00:00 2060 GMT",
      "ecdsa-with-SHA512",
    ]) {
      expect(text).toContain(line);
    }
  });

  it("names are critical where the subject is empty", async () => {
    const holder = await issue("", { names: pki.buildNames({ dnsNames: ["a.test"] }) });
    expect(await describeCertificate(pem(holder))).toContain("Subject Alternative Name: critical");
  });

  it("a leaf with its CA's own subject verifies", async () => {
    const ca = await issueCA("same");
    expect(await verifyChain(pem(await issue("same", { by: ca })), pem(ca))).toBe("OK");
  });

  it("usages can be left out of a request", async () => {
    const key = await ecKey();
    const text = (encodeUsages: boolean) =>
      openssl(["req", "-noout", "-text"], pki.createRequest(profileOf("a"), key, { encodeUsages }));
    expect(await text(true)).toContain("Digital Signature, Key Encipherment");
    expect(await text(false)).not.toContain("Key Usage");
  });

  it("our verdict on name constraints is the same as its own", async () => {
    const ca = await issueCA("ca", {
      nameConstraints: {
        permitted: {
          dnsDomains: ["a.test", ".b.test"],
          ipRanges: ["10.0.0.0/9"],
          emailAddresses: ["a.test"],
          uriDomains: [".a.test"],
        },
        excluded: { dnsDomains: ["no.a.test"] },
      },
    });
    const each = (field: string, names: string[]) =>
      names.map((name) => ({ names: pki.buildNames({ [field]: [name] }) }));
    const profiles = [
      ...each("dnsNames", ["a.test", "X.A.test", "xa.test", "b.test", "*.b.test", "y.no.a.test"]),
      ...each("ipAddresses", ["10.127.0.1", "10.128.0.1", "::1"]),
      ...each("emailAddresses", ["x@a.test", "x@y.a.test"]),
      ...each("uris", ["spiffe://x.a.test/y", "https://a.test/", "urn:x"]),
      ...["a.test", "c.test"].map((commonName) => ({ subject: pki.subjectFromFields({ commonName }) })),
    ];
    for (const profile of profiles) {
      const leaf = await issue("leaf", { by: ca, ...profile });
      const allowed = pki.constraintViolation(leaf.certificate, [ca.certificate]) === undefined;
      expect(allowed, JSON.stringify(profile)).toBe((await verifyChain(pem(leaf), pem(ca))) === "OK");
    }
  });
});

describe.concurrent("what openssl made", () => {
  it("is parsed to the values that it prints", async () => {
    const ca = await makeCA({ key: "rsa" });
    const made = await makeCertificate({
      issuer: ca,
      subject: "/O=Shop/CN=a",
      altNames: ["DNS:a.test"],
      days: 2,
    });
    const [certificate] = pki.parseCertificates(made.cert);
    const printed = await describeCertificate(made.cert, "-serial", "-fingerprint", "-sha256");

    expect(printed.replaceAll(":", "").toLowerCase()).toContain(certificate.fingerprint);
    expect(printed.toLowerCase()).toContain(certificate.serialNumber.replace(/^00/, ""));
    expect(pki.subjectText(certificate.subject)).toBe("CN=a,O=Shop");
    expect(certificate.notAfter.getTime() - certificate.notBefore.getTime()).toBeCloseTo(2 * DAY, -4);
    expect(pki.keyMatches(pki.parsePrivateKey(made.key), certificate)).toBe(true);
    expect(pki.isIssuedBy(certificate, pki.parseCertificates(ca.cert)[0])).toBe(true);
  });

  it("verifies with RSA-PSS and SHA-1 signatures, and not once it is altered", async () => {
    const { keyFile } = await makeCertificate({ key: "rsa" });
    for (const flags of [["-sigopt", "rsa_padding_mode:pss"], ["-sha1"]]) {
      const { der } = pki.parseRequest(
        await openssl(["req", "-new", "-key", keyFile, "-subj", "/CN=alpha", ...flags]),
      );
      der.write("omega", der.indexOf("alpha"));
      const altered = pki.writePem("CERTIFICATE REQUEST", der);
      expect(() => pki.parseRequest(altered)).toThrow("signature");
      expect(pki.parseRequest(altered, { verify: false }).commonName).toBe("omega");
    }
  });

  it("may have EC parameters before the key, or no public half in it", async () => {
    const withParameters = await openssl(["ecparam", "-genkey", "-name", "prime256v1"]);
    const bare = await openssl(["ec", "-no_public", "-in", tempFile(withParameters)]);
    expect(pki.parsePrivateKey(bare).spki).toEqual(pki.parsePrivateKey(withParameters).spki);
  });

  it.each([[[]], [["-traditional"]]])(
    "is refused, without being echoed, if it is an encrypted key %j",
    async (flags) => {
      const key = await openssl(
        ["pkey", "-aes256", "-passout", "pass:secret", ...flags],
        pki.encodePrivateKey(await ecKey()),
      );
      expect(() => pki.parsePrivateKey(key)).toThrow(
        /^the private key is encrypted: remove the passphrase[^\n]{0,40}$/,
      );
    },
  );

  it("is refused by name if its curve is not supported", async () => {
    const key = await openssl(["ecparam", "-genkey", "-name", "secp256k1"]);
    expect(() => pki.parsePrivateKey(key)).toThrow("not supported");
  });
});
