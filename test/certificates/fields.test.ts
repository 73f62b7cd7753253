import { readFileSync } from "node:fs";
import { beforeAll, describe, expect, it } from "vitest";
import {
  describeCertificate,
  keyMatches,
  makeCA,
  makeFolder,
  openssl,
  run,
  verifyChain,
} from "../harness/index.js";
import { caIssuer, certificate, issuer, secret } from "./objects.js";

const selfSigned = { issuerRef: { name: "self" } };

/** Each spec, with what openssl must say of the certificate. */
const cases = {
  names: [
    {
      dnsNames: ["a.test", "*.b.test"],
      ipAddresses: ["192.0.2.1", "2001:DB8:0::1"],
      uris: ["spiffe://shop.test/web"],
      emailAddresses: ["ops@a.test"],
      otherNames: [{ oid: "1.3.6.1.4.1.311.20.2.3", utf8Value: "web@corp" }],
    },
    /DNS:a.test, DNS:\*.b.test, email:ops@a.test, IP Address:192.0.2.1, IP Address:2001:DB8:0:0:0:0:0:1, URI:spiffe:\/\/shop.test\/web, othername: UPN::?web@corp/,
  ],
  subject: [
    { commonName: "web", subject: { organizations: ["Shop, Inc"], countries: ["FR"], serialNumber: "7" } },
    /Subject: serialNumber=7,CN=web,O=Shop\\, Inc,C=FR/,
  ],
  literal: [{ literalSubject: "CN=web,OU=b,OU=a,DC=shop" }, /Subject: CN=web,OU=b,OU=a,DC=shop/],
  usages: [
    { usages: ["digital signature", "client auth", "code signing"] },
    /critical\s+Digital Signature\n.*\s+TLS Web Client Authentication, Code Signing/,
  ],
  constrained: [
    {
      isCA: true,
      commonName: "Team CA",
      nameConstraints: { critical: true, permitted: { dnsDomains: ["team.test"] } },
    },
    /CA:TRUE[\s\S]*Name Constraints: critical\s+Permitted:\s+DNS:team.test/,
  ],
  algorithm: [
    { ...selfSigned, signatureAlgorithm: "ECDSAWithSHA512" },
    /Signature Algorithm: ecdsa-with-SHA512/,
  ],
  rsa: [
    { privateKey: undefined },
    /Signature Algorithm: ecdsa-with-SHA256[\s\S]*rsaEncryption\s+Public-Key: \(2048 bit\)/,
  ],
  p384: [{ privateKey: { algorithm: "ECDSA", size: 384, encoding: "PKCS8" } }, /NIST CURVE: P-384/],
  ed25519: [{ privateKey: { algorithm: "Ed25519" } }, /Public Key Algorithm: ED25519/],
};

const stores = (password, more = {}) => ({
  jks: { create: true, alias: "web", password },
  pkcs12: { create: true, profile: "Modern2023", passwordSecretRef: { name: "password", key: "p12" } },
  ...more,
});
const formats = { additionalOutputFormats: [{ type: "DER" }, { type: "CombinedPEM" }] };

let folder;
let ca;

beforeAll(async () => {
  ca = await makeCA();
  folder = makeFolder({
    "issuers.yaml": [...caIssuer(ca), issuer("self", { selfSigned: {} })],
    "cases.yaml": Object.entries(cases).map(([name, [spec]]) => certificate(name, spec)),
    "more.yaml": [
      certificate("formats", formats),
      certificate("hours", { duration: "3h", renewBeforePercentage: 25 }),
    ],
  });
  expect(await folder.once()).toMatchObject({ status: 0 });
});

describe("a Certificate's spec", () => {
  it.each(Object.keys(cases))("has its effect on the certificate: %s", async (name) => {
    const { "tls.crt": cert, "tls.key": key, "ca.crt": root } = folder.secret(name);
    expect(await describeCertificate(cert, "-text", "-nameopt", "RFC2253")).toMatch(cases[name][1]);
    expect(await keyMatches(cert, key)).toBe(true);
    expect(await verifyChain(cert, root)).toBe("OK");
  });

  it("chooses the key's encoding", () => {
    const labels = ["rsa", "names", "p384"].map(
      (name) => /BEGIN (.*)-----/.exec(folder.secret(name)["tls.key"])[1],
    );
    expect(labels).toEqual(["RSA PRIVATE KEY", "EC PRIVATE KEY", "PRIVATE KEY"]);
  });

  it("adds the key as DER, and the key with its chain as one PEM file", async () => {
    const files = folder.secret("formats");
    const publicKey = await openssl(
      ["pkey", "-inform", "DER", "-pubout"],
      readFileSync(folder.secretFile("formats", "key.der")),
    );
    expect(publicKey).toBe(await describeCertificate(files["tls.crt"], "-pubkey"));
    expect(files["tls-combined.pem"]).toBe(`${files["tls.key"]}\n${files["tls.crt"]}`);
  });

  it("sets the lifetime and the time of renewal", async () => {
    const { stdout } = await folder.command("status", "hours", "-o", "json");
    const [, notAfter, renewalTime] = /"notAfter": "(.*?)"[\s\S]*"renewalTime": "(.*?)"/.exec(stdout);
    const notBefore = (await describeCertificate(folder.secret("hours")["tls.crt"], "-startdate")).split(
      "=",
    )[1];
    const minutes = [renewalTime, notAfter].map(
      (time) => (Date.parse(time) - Date.parse(notBefore)) / 60_000,
    );
    expect(minutes).toEqual([135, 180]);
  });
});

describe("keystores", () => {
  it("follow their password, come and go without a new certificate, and wait for a missing password", async () => {
    const own = makeFolder({
      "ca.yaml": caIssuer(ca),
      "web.yaml": [certificate("web", { keystores: stores("first-one") })],
    });
    const list = (file, password) =>
      run("keytool", ["-list", "-keystore", own.secretFile("web", file), "-storepass", password]);

    const waiting = await own.once();
    expect(waiting).toMatchObject({ status: 1, stdout: expect.stringContaining("spec.keystores.pkcs12") });
    const issued = own.secret("web")["tls.crt"];
    expect(await list("keystore.jks", "first-one")).toMatch(/^web, .*PrivateKeyEntry/m);

    own.write("web.yaml", [
      certificate("web", { keystores: stores("second-one") }),
      secret("password", { p12: "third-one" }),
    ]);
    expect(await own.once()).toMatchObject({ status: 0 });
    expect(await list("truststore.jks", "second-one")).toMatch(/trustedCertEntry/);
    expect(await list("keystore.p12", "third-one")).toMatch(/PrivateKeyEntry/);

    own.write("web.yaml", [
      certificate("web", { keystores: { jks: { create: false, password: "second-one" } } }),
    ]);
    expect(await own.once()).toMatchObject({ status: 0 });
    expect(Object.keys(own.secret("web")).sort()).toEqual(["ca.crt", "tls.crt", "tls.key"]);
    expect(own.secret("web")["tls.crt"]).toBe(issued);
  });
});

describe("the quickstart", () => {
  it("issues a root, an intermediate and a leaf that openssl accepts", async () => {
    const quickstart = makeFolder({
      "all.yaml": readFileSync("examples/quickstart/certificates.yaml", "utf8"),
    });
    expect(await quickstart.once()).toMatchObject({ status: 0, stderr: "" });

    const chain = quickstart.secret("web")["tls.crt"];
    expect(chain.match(/BEGIN CERTIFICATE/g)).toHaveLength(2);
    expect(
      await verifyChain(chain, quickstart.secret("root")["tls.crt"], "-verify_hostname", "localhost"),
    ).toBe("OK");
  });
});
