import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import fc from "fast-check";
import { expect, it } from "vitest";
import { Certificate } from "../../src/api/cert-manager/certificate.js";
import { certificate, issuer, tlsSecret } from "../certificates/objects.js";
import { makeCA, makeFolder, run, tryRun } from "../harness/index.js";

const SEED = Number(process.env.PROPERTY_SEED ?? 21);
const VERIFY = fileURLToPath(new URL("./java/Verify.java", import.meta.url));

const someOf = (...items) => fc.subarray(items, { minLength: 1, maxLength: Math.min(3, items.length) });
const oneOf = fc.constantFrom;
/** A record in which each field is mostly absent, so that one odd value seldom hides another. */
const sparse = (fields) =>
  fc.record(
    Object.fromEntries(
      Object.entries(fields).map(([name, value]: [string, fc.Arbitrary<unknown>]) => [
        name,
        fc.oneof({ arbitrary: fc.constant(undefined), weight: 3 }, { arbitrary: value, weight: 1 }),
      ]),
    ),
  );

const texts = someOf("Example", "é 日本", " padded ", "a,b+c=d", "x".repeat(200), "*", "");
const subtrees = sparse({
  dnsDomains: someOf("a.test", ".a.test", "", "*.a.test", "a_b.test"),
  ipRanges: someOf("10.0.0.0/8", "2001:db8::/32", "0.0.0.0/0"),
  emailAddresses: someOf("a.test", ".a.test", "x@a.test", ""),
  uriDomains: someOf("a.test", ".a.test", "spiffe://a.test", ""),
});

const specs = fc
  .tuple(
    sparse({
      commonName: oneOf("web", "Test CA", "TEST  ca", "é", "*.a.test", " "),
      subject: sparse({
        organizations: texts,
        organizationalUnits: texts,
        countries: someOf("SE", "Sweden", "é"),
        provinces: texts,
        localities: texts,
        streetAddresses: texts,
        postalCodes: texts,
        serialNumber: oneOf("1", "é"),
      }),
      literalSubject: oneOf(
        "CN=Test CA",
        "CN=a+OU=b,DC=c_d,DC=é",
        "emailAddress=é@a.test",
        "1.2.3.4=#0101ff",
        "CN=#0101ff",
        "CN=",
      ),
      ipAddresses: someOf("192.0.2.1", "2001:db8::1", "::ffff:192.0.2.1"),
      uris: someOf(
        "spiffe://a.test/b",
        "urn:a:b",
        "https://[::1]/",
        "https://a.test/%zz",
        "a://",
        "a:{b}",
        "https://a_b/",
        "a://:1",
        "a:#b",
      ),
      emailAddresses: someOf("x@a.test", "x@.", "x@a_b"),
      otherNames: someOf(
        { oid: "1.3.6.1.4.1.311.20.2.3", utf8Value: "é@a" },
        { oid: "1.3.6.1.5.5.7.8.9", utf8Value: "a" },
        { oid: "1.3.6.1.5.2.2", utf8Value: "a" },
      ),
      usages: someOf(
        "digital signature",
        "key encipherment",
        "cert sign",
        "crl sign",
        "encipher only",
        "any",
        "server auth",
        "client auth",
        "timestamping",
        "ocsp signing",
      ),
      duration: oneOf("1h", "876000h"),
      encodeUsagesInRequest: fc.boolean(),
      signatureAlgorithm: oneOf("ECDSAWithSHA384", "ECDSAWithSHA512"),
    }),
    fc.record({
      dnsNames: fc.option(someOf("a.test", "*.a.test", "A_b.test.", "a b", "*", "1.2.3.4"), {
        nil: undefined,
      }),
      issuerRef: fc.record({ name: oneOf("ca", "ca", "own", "self", "no-key-id") }),
      privateKey: oneOf(
        { algorithm: "ECDSA" },
        { algorithm: "ECDSA", size: 384, encoding: "PKCS8" },
        { algorithm: "Ed25519" },
      ),
    }),
    oneOf(false, false, true).chain((isCA) =>
      isCA
        ? sparse({
            nameConstraints: sparse({ critical: fc.boolean(), permitted: subtrees, excluded: subtrees }),
          }).map((more) => ({ isCA, ...more }))
        : fc.constant({}),
    ),
  )
  .map((parts) => Object.assign({}, ...parts));

/** The cases that were found by hand, which no seed may miss. */
const known = [
  { commonName: "Test CA" },
  { commonName: "test  CA" },
  { commonName: "Test CA", issuerRef: { name: "no-key-id" } },
  { isCA: true },
  { usages: ["encipher only"] },
  { commonName: "web", usages: ["cert sign"] },
  { issuerRef: { name: "self" } },
  { privateKey: { algorithm: "RSA" }, signatureAlgorithm: "SHA512WithRSA" },
  { commonName: "web", issuerRef: { name: "no-key-usage" } },
];

it("makes Ready only what OpenSSL and Java accept, or else warns of it", { timeout: 180_000 }, async () => {
  const certificates = [...known, ...fc.sample(specs, { seed: SEED, numRuns: 150 })]
    .map((spec, index) => JSON.parse(JSON.stringify(certificate(`c${index}`, spec))))
    .filter((each) => Certificate.validateSpec(each).length === 0);
  const folder = makeFolder({
    "all.yaml": [
      tlsSecret("ca", await makeCA()),
      tlsSecret("no-key-id", await makeCA({ keyIds: false })),
      tlsSecret("no-key-usage", await makeCA({ keyUsage: false })),
      issuer("self", { selfSigned: {} }),
      certificate("own", { isCA: true, commonName: "Test CA", issuerRef: { name: "self" } }),
      ...["ca", "own", "no-key-id", "no-key-usage"].map((name) => issuer(name, { ca: { secretName: name } })),
      ...certificates,
    ],
  });
  const { stderr } = await folder.once("--log-level=warn");
  const warned = (name) =>
    stderr
      .split("\n")
      .find((line) => line.includes(`"default/${name}"`) && line.includes("ClientsMayRefuse"));

  const ready = certificates.filter(({ metadata }) => folder.secret(metadata.name)["tls.crt"]);
  const folders = ready.map(({ metadata }) => dirname(folder.secretFile(metadata.name, "tls.crt")));
  const byJava = (await run("java", ["-XX:TieredStopAtLevel=1", VERIFY, ...folders])).trimEnd().split("\n");

  const disagreements = [];
  let accepted = 0;
  for (const [index, { metadata, spec }] of ready.entries()) {
    const [chain, roots] = ["tls.crt", "ca.crt"].map((key) => `${folders[index]}/${key}`);
    const { status, stderr: byOpenssl } = await tryRun("openssl", [
      "verify",
      "-x509_strict",
      "-no-CApath",
      "-no-CAstore",
      "-CAfile",
      roots,
      "-untrusted",
      chain,
      chain,
    ]);
    const isAccepted = status === 0 && byJava[index] === "OK";
    const warning = warned(metadata.name);
    if (isAccepted) accepted += 1;
    if (isAccepted === Boolean(warning))
      disagreements.push(JSON.stringify({ byJava: byJava[index], warning, byOpenssl, spec }));
  }
  expect(disagreements).toEqual([]);
  expect(accepted).toBeGreaterThan(50);
  expect(["c0", "c1"].filter(warned)).toEqual([]);
  expect(warned("c5")).toContain("remove the usage");
  expect(warned("c8")).toContain("has no key usage");
});
