import { casesFor } from "./cases.js";

const { good, bad, badBeyondCel } = casesFor("Certificate", {
  secretName: "web",
  issuerRef: { name: "ca" },
  dnsNames: ["web.test"],
});

const window = (fields: object) => ({
  renewal: { windows: [{ cron: "0 2 * * *", windowDuration: "1h", ...fields }] },
});
const WINDOW = "spec.renewal.windows[0]";
const jks = (fields: object) => ({ keystores: { jks: { create: true, ...fields } } });
const passwordSecretRef = { name: "passwords", key: "jks" };

const names = [
  good("only a DNS name", {}),
  good("empty values that a template left", {
    commonName: "",
    literalSubject: "",
    uris: [],
    subject: {},
    duration: null,
  }),
  good("a common name of 64 bytes", { dnsNames: [], commonName: "é".repeat(32) }),
  good("only a literal subject", {
    dnsNames: [],
    literalSubject: "CN=web,O=Example\\, Inc.",
    subject: { countries: [] },
  }),
  good("every spelling of an address", {
    ipAddresses: ["192.0.2.1", "2001:DB8::1", "::ffff:192.0.2.1", "::FFFF:c000:201"],
  }),
  good("URIs, mailboxes and other names", {
    uris: ["spiffe://example.test/ns/a", "urn:uuid:1"],
    emailAddresses: ["o'neil+tls@example.test"],
    otherNames: [{ oid: "1.3.6.1.4.1.311.20.2.3", utf8Value: "upn@example.test" }],
  }),
  good("name constraints on a CA", {
    isCA: true,
    nameConstraints: { permitted: { ipRanges: ["10.0.0.1/8", "fd00::/8"] } },
  }),
  bad("no name", "spec", { dnsNames: [], commonName: "" }),
  bad("a common name of 66 bytes", "spec.commonName", { commonName: "é".repeat(33) }),
  bad("a literal subject and a common name", "spec.literalSubject", {
    literalSubject: "CN=a",
    commonName: "a",
  }),
  bad("a literal subject and a subject", "spec.literalSubject", {
    literalSubject: "CN=a",
    subject: { countries: ["FR"] },
  }),
  bad("a literal subject in OpenSSL's form", "spec.literalSubject", { literalSubject: "/CN=a/O=b" }),
  badBeyondCel("an unknown attribute in a literal subject", "spec.literalSubject", {
    literalSubject: "CN=a,XY=b",
  }),
  bad("a DNS name outside ASCII", "spec.dnsNames[1]", { dnsNames: ["a.test", "bücher.test"] }),
  bad("a DNS name outside a list", "spec.dnsNames", { dnsNames: "a.test" }),
  bad("an address out of range", "spec.ipAddresses[0]", { ipAddresses: ["192.0.2.256"] }),
  bad("an address with a leading zero", "spec.ipAddresses[0]", { ipAddresses: ["192.0.2.01"] }),
  bad("an address with a zone", "spec.ipAddresses[0]", { ipAddresses: ["fe80::1%eth0"] }),
  bad("a URI without a scheme", "spec.uris[0]", { uris: ["example.test/a"] }),
  bad("a mailbox with a display name", "spec.emailAddresses[0]", {
    emailAddresses: ["Ops <ops@example.test>"],
  }),
  bad("an OID in words", "spec.otherNames[0].oid", { otherNames: [{ oid: "upn", utf8Value: "a" }] }),
  bad("an other name without a value", "spec.otherNames[0].utf8Value", { otherNames: [{ oid: "1.2.3" }] }),
  bad("name constraints on a leaf", "spec.nameConstraints", {
    nameConstraints: { permitted: { dnsDomains: ["test"] } },
  }),
  bad("name constraints that are empty", "spec.nameConstraints", {
    isCA: true,
    nameConstraints: { critical: true },
  }),
  bad("an IP range without a prefix", "spec.nameConstraints.excluded.ipRanges[0]", {
    isCA: true,
    nameConstraints: { excluded: { ipRanges: ["10.0.0.0"] } },
  }),
];

const keys = [
  good("RSA of 4096 bits", { privateKey: { size: 4096 }, signatureAlgorithm: "SHA512WithRSA" }),
  good("P-384", { privateKey: { algorithm: "ECDSA", size: 384 }, signatureAlgorithm: "ECDSAWithSHA384" }),
  good("Ed25519 with a size, which is ignored", { privateKey: { algorithm: "Ed25519", size: 256 } }),
  bad("RSA of 1024 bits", "spec.privateKey.size", { privateKey: { algorithm: "RSA", size: 1024 } }),
  bad("a curve's size for the default key", "spec.privateKey.size", { privateKey: { size: 256 } }),
  bad("an unknown curve", "spec.privateKey.size", { privateKey: { algorithm: "ECDSA", size: 512 } }),
  bad("an algorithm in lower case", "spec.privateKey.algorithm", { privateKey: { algorithm: "ecdsa" } }),
  bad("an ECDSA signature for the default key", "spec.signatureAlgorithm", {
    signatureAlgorithm: "ECDSAWithSHA256",
  }),
  bad("an RSA signature for an Ed25519 key", "spec.signatureAlgorithm", {
    privateKey: { algorithm: "Ed25519" },
    signatureAlgorithm: "SHA256WithRSA",
  }),
  bad("an unknown usage", "spec.usages[0]", { usages: ["serverAuth"] }),
];

const renewal = [
  good("a lifetime of ten seconds", { duration: "10s", renewBefore: "5s" }),
  good("durations as Go prints them", { duration: "2160h0m0s", renewBefore: "0.5h" }),
  good("25% of three hours", { duration: "3h", renewBeforePercentage: 25 }),
  good("50% of ten years", { duration: "87600h", renewBeforePercentage: 50 }),
  good("99% of an hour", { duration: "1h", renewBeforePercentage: 99 }),
  good(
    "a window with names and a zone",
    window({ cron: "*/15 1-3,22 ? JAN-jun Sat", timezone: "America/Denver" }),
  ),
  good("a window by descriptor", window({ cron: "CRON_TZ=Asia/Tokyo @daily" })),
  good("a window by interval", window({ cron: "@every 1h30m" })),
  bad("a duration in days", "spec.duration", { duration: "90d", renewBefore: "240h" }),
  bad("a duration as a number", "spec.duration", { duration: 3600 }),
  bad("a duration beyond Go's range", "spec.duration", { duration: "9999999h" }),
  bad("a lifetime of nine seconds", "spec.duration", { duration: "9s" }),
  bad("a negative renewBefore", "spec.renewBefore", { duration: "1m", renewBefore: "-1s" }),
  bad("renewBefore as long as the lifetime", "spec.renewBefore", { duration: "720h", renewBefore: "43200m" }),
  bad("renewBefore beyond the default lifetime", "spec.renewBefore", { renewBefore: "2161h" }),
  bad("renewBefore of under five minutes in an hour", "spec.renewBefore", {
    duration: "1h",
    renewBefore: "4m59s",
  }),
  bad("both ways to say when", "spec.renewBeforePercentage", {
    renewBefore: "1h",
    renewBeforePercentage: 10,
  }),
  bad("0%", "spec.renewBeforePercentage", { renewBeforePercentage: 0 }),
  bad("100%", "spec.renewBeforePercentage", { renewBeforePercentage: 100 }),
  bad("no history", "spec.revisionHistoryLimit", { revisionHistoryLimit: 0 }),
  bad("a cron with seconds", `${WINDOW}.cron`, window({ cron: "0 0 2 * * *" })),
  bad("a cron at hour 24", `${WINDOW}.cron`, window({ cron: "0 24 * * *" })),
  badBeyondCel("a cron on 30 February", `${WINDOW}.cron`, window({ cron: "0 0 30 2 *" })),
  bad("an unknown time zone", `${WINDOW}.timezone`, window({ timezone: "Europe/Atlantis" })),
  bad("an offset for a time zone", `${WINDOW}.timezone`, window({ timezone: "+02:00" })),
  bad("a window that is never open", `${WINDOW}.windowDuration`, window({ windowDuration: "0s" })),
  bad("windows without renewal", "spec.renewal.windows", {
    renewal: { ...window({}).renewal, policy: "Disabled" },
  }),
];

const secrets = [
  good("an external issuer", { issuerRef: { name: "a", kind: "PcaIssuer", group: "pca.example.test" } }),
  good("a template", {
    secretTemplate: {
      labels: { "example.test/tier": "" },
      annotations: { "cert-manager.io/allow-direct-injection": "true", "Example.test/note": "any text" },
    },
  }),
  good("both output formats", { additionalOutputFormats: [{ type: "DER" }, { type: "CombinedPEM" }] }),
  good(
    "a password beside the empty reference that Go writes",
    jks({ password: "a", passwordSecretRef: { name: "" } }),
  ),
  good("a keystore that is switched off", jks({ create: false })),
  bad("no secretName", "spec.secretName", { secretName: undefined }),
  bad("a secretName in capitals", "spec.secretName", { secretName: "Web_TLS" }),
  bad("no issuer's name", "spec.issuerRef.name", { issuerRef: { name: "" } }),
  bad("an external kind without its group", "spec.issuerRef.kind", {
    issuerRef: { name: "a", kind: "PcaIssuer" },
  }),
  bad("a reserved annotation", "spec.secretTemplate.annotations", {
    secretTemplate: { annotations: { "cert-manager.io/alt-names": "a" } },
  }),
  bad("a blank in a label's key", "spec.secretTemplate.labels", {
    secretTemplate: { labels: { "a b": "c" } },
  }),
  bad("a blank in a label's value", "spec.secretTemplate.labels", {
    secretTemplate: { labels: { a: "b c" } },
  }),
  bad("an output format twice", "spec.additionalOutputFormats", {
    additionalOutputFormats: [{ type: "DER" }, { type: "DER" }],
  }),
  bad("a keystore without a password", "spec.keystores.jks", jks({})),
  bad("a keystore with two passwords", "spec.keystores.pkcs12", {
    keystores: { pkcs12: { create: true, password: "a", passwordSecretRef } },
  }),
  bad("an empty password", "spec.keystores.jks.password", jks({ password: "" })),
  bad(
    "a password's Secret without its entry",
    "spec.keystores.jks.passwordSecretRef.key",
    jks({ passwordSecretRef: { name: "a" } }),
  ),
];

export const certificateCases = [...names, ...keys, ...renewal, ...secrets];
