import { beforeAll, describe, expect, it } from "vitest";
import { Certificate } from "../../src/api/cert-manager/certificate.js";
import { CertificateRequest } from "../../src/api/cert-manager/certificate-request.js";
import { base64, Secret } from "../../src/api/kubernetes/core.js";
import {
  describeCertificate,
  eventually,
  keyMatches,
  makeCA,
  makeCertificate,
  openssl,
  startCluster,
  startOperator,
  tempDir,
  tempFile,
  verifyChain,
} from "../harness/index.js";
import { caIssuer, certificate, issuer, secret, tenant, tlsSecret } from "./objects.js";

let cluster;
let operator;
let ca;

beforeAll(async () => {
  [cluster, ca] = await Promise.all([startCluster(), makeCA()]);
  operator = await startOperator(cluster, ["--certificate-request-minimum-backoff-duration=1s"], {
    values: {
      approveSignerNames: [
        "issuers.cert-manager.io/*",
        "clusterissuers.cert-manager.io/*",
        "theirissuers.example.test/*",
      ],
    },
  });
});

const withCa = (...objects) => tenant(cluster, [...caIssuer(ca), ...objects]);

describe.concurrent("issuing", () => {
  it("fills a Secret as cert-manager does, and reports it in status and metrics", async () => {
    const t = await withCa(certificate("web", { commonName: "web", subject: { organizations: ["Shop"] } }));
    const { status } = await t.ready("web");
    const stored = await t.secret("web");

    expect(await verifyChain(stored.text["tls.crt"], ca.cert)).toBe("OK");
    expect(stored).toMatchObject({ type: "kubernetes.io/tls", text: { "ca.crt": ca.cert } });
    expect(stored.metadata.labels).toEqual({ "controller.cert-manager.io/fao": "true" });
    expect(stored.metadata.annotations).toEqual({
      "cert-manager.io/alt-names": "web.test",
      "cert-manager.io/certificate-name": "web",
      "cert-manager.io/common-name": "web",
      "cert-manager.io/ip-sans": "",
      "cert-manager.io/issuer-group": "",
      "cert-manager.io/issuer-kind": "",
      "cert-manager.io/issuer-name": "ca",
      "cert-manager.io/subject-organizations": "Shop",
      "cert-manager.io/uri-sans": "",
    });
    expect(Date.parse(status.notAfter) - Date.parse(status.renewalTime)).toBe(30 * 86_400_000);

    const labels = `name="web",namespace="${t.namespace}",issuer_name="ca",issuer_kind="",issuer_group=""`;
    await eventually(async () => {
      const metrics = await operator.metrics();
      expect(metrics).toContain(`certmanager_certificate_ready_status{${labels},condition="True"} 1`);
      expect(metrics).toContain(
        `certmanager_certificate_expiration_timestamp_seconds{${labels}} ${Date.parse(status.notAfter) / 1000}`,
      );
      expect(metrics).toContain(
        `certmanager_issuer_ready_status{name="ca",namespace="${t.namespace}",condition="True"} 1`,
      );
      expect(metrics).toMatch(/certmanager_controller_sync_call_count\{controller="certificates"\} \d/);
    });
  });

  it("says that the issuer is missing, then not Ready, and issues once it is cured", async () => {
    const t = await tenant(cluster, [certificate("web")]);
    await t.condition("web", "Ready", "IssuerNotFound");
    await t.event("web", /^IssuerNotFound: Issuer ca does not exist/);

    await t.apply([issuer("ca", { ca: { secretName: "ca" } })]);
    await t.event("web", /^IssuerNotReady: Issuer ca is not Ready: .*Secret/);
    await t.apply([tlsSecret("ca", ca)]);
    expect((await t.ready("web")).status.revision).toBe(1);
  });

  it("stands in with a temporary certificate when asked to", async () => {
    const annotations = { "cert-manager.io/issue-temporary-certificate": "true" };
    const t = await tenant(cluster, [certificate("web", {}, { annotations })]);
    await t.condition("web", "Issuing", "TemporaryCertificate");
    const { text } = await t.secret("web");
    expect(await keyMatches(text["tls.crt"], text["tls.key"])).toBe(true);

    await t.apply(caIssuer(ca));
    await t.ready("web", 1);
    expect(await verifyChain((await t.secret("web")).text["tls.crt"], ca.cert)).toBe("OK");
  });

  it("leaves no key behind but the one in the Secret", async () => {
    const t = await tenant(cluster, [issuer("ca", { selfSigned: {} }), certificate("web")]);
    await t.ready("web");
    await eventually(async () =>
      expect((await t.secrets()).map(({ metadata }) => metadata.name)).toEqual(["web"]),
    );
  });

  it("gives two Certificates that share their first 52 characters requests of their own", async () => {
    const names = ["a", "b"].map((end) => `${"x".repeat(60)}${end}`);
    const t = await withCa(...names.map((name) => certificate(name)));
    for (const name of names) {
      await t.ready(name);
      await t.renew(name);
      await t.ready(name, 2);
    }
    await eventually(async () => expect(await t.requests()).toHaveLength(2));
  });

  it("leaves the usages out of the signing request when told to", async () => {
    const t = await withCa(certificate("with"), certificate("without", { encodeUsagesInRequest: false }));
    await Promise.all([t.ready("with"), t.ready("without")]);
    const texts = await Promise.all(
      (await t.requests()).map(({ spec }) =>
        openssl(["req", "-noout", "-text"], Buffer.from(spec.request, "base64")),
      ),
    );
    expect(texts.map((text) => text.includes("Key Usage"))).toEqual([true, false]);
  });
});

describe.concurrent("issuing again", () => {
  it("happens by itself for a short-lived certificate, with a new key", async () => {
    const t = await withCa(certificate("web", { duration: "30s", renewBefore: "26s" }));
    await t.ready("web");
    const first = await t.secret("web");
    await eventually(async () =>
      expect((await t.secret("web")).text["tls.key"]).not.toBe(first.text["tls.key"]),
    );
    await t.event("web", /Issued revision \d+ \(Renewing\)/);
    await t.remove(Certificate, "web");
  });

  it("happens on Issuing, keeps the key under rotationPolicy Never, and keeps the history asked for", async () => {
    const privateKey = { algorithm: "ECDSA", rotationPolicy: "Never" };
    const t = await withCa(certificate("web", { privateKey, revisionHistoryLimit: 2 }));
    await t.ready("web");
    const first = await t.secret("web");
    for (const revision of [2, 3]) {
      await t.renew("web");
      await t.ready("web", revision);
    }
    const last = await t.secret("web");
    expect(last.text["tls.key"]).toBe(first.text["tls.key"]);
    expect(last.text["tls.crt"]).not.toBe(first.text["tls.crt"]);
    await eventually(async () =>
      expect((await t.requests()).map(({ metadata }) => metadata.name)).toEqual(["web-2", "web-3"]),
    );

    await t.apply([certificate("web", { privateKey: { ...privateKey, size: 384 } })]);
    await t.condition("web", "Ready", "CannotRegenerateKey");
  });

  it.each([
    ["DoesNotExist", (t) => t.remove(Secret, "web")],
    ["MissingData", (t) => t.patch(Secret, "web", { data: { "tls.crt": "" } })],
    ["InvalidCertificate", (t) => t.patch(Secret, "web", { data: { "tls.crt": base64("junk") } })],
    ["InvalidCertificate.*ca.crt", (t) => t.patch(Secret, "web", { data: { "ca.crt": base64("junk") } })],
    ["InvalidKeyPair", (t) => t.patch(Secret, "web", { data: { "tls.key": base64(ca.key) } })],
    ["RequestChanged.*spec.dnsNames", (t) => t.apply([certificate("web", { dnsNames: ["new.test"] })])],
    ["RequestChanged.*spec.duration", (t) => t.apply([certificate("web", { duration: "100h" })])],
    [
      "SecretMismatch.*Ed25519",
      (t) => t.apply([certificate("web", { privateKey: { algorithm: "Ed25519" } })]),
    ],
    [
      "IncorrectIssuer",
      (t) =>
        t.apply([issuer("other", { selfSigned: {} }), certificate("web", { issuerRef: { name: "other" } })]),
    ],
  ])("happens, and says why, for %s", async (reason, disturb) => {
    const t = await withCa(certificate("web"));
    await t.ready("web");
    await disturb(t);
    await t.event("web", new RegExp(`Issued revision 2 \\(${reason}`));
    const { text } = await t.secret("web");
    expect(await keyMatches(text["tls.crt"], text["tls.key"])).toBe(true);
  });

  it("does not happen for the template, the encoding or defaults spelled out, and others' entries survive", async () => {
    const t = await withCa(certificate("web", { secretTemplate: { labels: { old: "1" } } }));
    await t.ready("web");
    await t.patch(Secret, "web", { metadata: { labels: { theirs: "1" } }, data: { theirs: base64("kept") } });
    await t.apply([
      certificate("web", {
        secretTemplate: { labels: { new: "1" }, annotations: { note: "hello" } },
        issuerRef: { name: "ca", kind: "Issuer", group: "cert-manager.io" },
        privateKey: { algorithm: "ECDSA", size: 256, encoding: "PKCS8" },
        duration: "2160h",
        usages: ["key encipherment", "digital signature"],
      }),
    ]);

    expect((await t.ready("web")).status.revision).toBe(1);
    const { metadata, text } = await t.secret("web");
    expect(metadata.labels).toEqual({ "controller.cert-manager.io/fao": "true", new: "1", theirs: "1" });
    expect([metadata.annotations.note, text.theirs]).toEqual(["hello", "kept"]);
    expect(text["tls.key"]).toMatch(/^-----BEGIN PRIVATE KEY/);
  });

  it("follows an edit even when the request is gone", async () => {
    const t = await withCa(certificate("web"));
    await t.ready("web");
    await t.remove(CertificateRequest, "web-1");
    await t.apply([certificate("web", { usages: ["digital signature", "client auth"] })]);
    await t.event("web", /Issued revision 2 \(SecretMismatch.*spec.usages/);
  });
});

describe.concurrent("against loops", () => {
  it("one Secret has one owner, and passes to the other when that one goes", async () => {
    const t = await withCa(certificate("second", { secretName: "shared" }));
    await t.ready("second");
    await t.apply([certificate("first", { secretName: "shared" })]);
    expect((await t.condition("first", "Ready", "DuplicateSecretName")).message).toMatch(
      /Certificate second/,
    );
    expect(await t.requests()).toHaveLength(1);

    await t.remove(Certificate, "second");
    await t.ready("first");
    expect(await describeCertificate((await t.secret("shared")).text["tls.crt"])).toContain("DNS:first.test");
  });

  it("a Secret that is overwritten again and again ends in a visible wait", async () => {
    const t = await withCa(certificate("web"));
    const foreign = await makeCertificate({ altNames: ["DNS:web.test"] });
    for (let revision = 1; revision <= 6; revision++) {
      await t.ready("web", revision);
      await t.apply([tlsSecret("web", foreign)]);
    }
    const { message } = await t.condition("web", "Ready", "RateLimited");
    expect(message).toMatch(/written by test.*keeps changing or deleting Secret web/);
    expect((await t.get("web")).status.revision).toBe(6);
  });

  it("a leaf waits for its CA to be renewed, and does not ask again while that would gain nothing", async () => {
    const root = (duration) =>
      certificate("ca", {
        isCA: true,
        commonName: "Short CA",
        duration,
        renewal: { policy: "Disabled" },
        issuerRef: { name: "self" },
      });
    const t = await tenant(cluster, [
      issuer("self", { selfSigned: {} }),
      issuer("ca", { ca: { secretName: "ca" } }),
      root("90s"),
      certificate("web", { renewBeforePercentage: 95 }),
    ]);
    await t.event("web", /^CAExpiring: The CA "CN=Short CA" expires/);
    const { status } = await t.get("web");
    expect(status.revision).toBe(1);
    expect(Date.parse(status.renewalTime)).toBeLessThan(Date.parse((await t.get("ca")).status.notAfter));

    await t.apply([root("87600h")]);
    await t.ready("web", 2);
    expect(
      await verifyChain((await t.secret("web")).text["tls.crt"], (await t.secret("ca")).text["tls.crt"]),
    ).toBe("OK");
  });

  it("a Certificate never overwrites the CA that it is to be signed by", async () => {
    const t = await withCa(certificate("web", { secretName: "ca" }));
    expect((await t.condition("web", "Ready", "SecretHoldsCA")).message).toContain("keeps its CA");
    expect(await t.requests()).toEqual([]);
    expect((await t.secret("ca")).text["tls.key"]).toBe(ca.key);
  });

  it("an immutable Secret is reported before anything is ordered", async () => {
    const t = await withCa(secret("web", { note: "mine" }, { immutable: true }), certificate("web"));
    await t.condition("web", "Ready", "SecretImmutable");
    expect(await t.requests()).toEqual([]);
  });
});

describe.concurrent("with an external issuer", () => {
  const external = { issuerRef: { name: "theirs", kind: "TheirIssuer", group: "example.test" } };

  /** Answers the request that is open with what `sign` makes of its CSR. */
  async function answer(t, sign, cas = ca.cert) {
    const request = await eventually(
      async () => (await t.requests()).find(({ status }) => status?.conditions?.length === 1) ?? false,
    );
    const chain = await sign(Buffer.from(request.spec.request, "base64"));
    const conditions = [...request.status.conditions, { type: "Ready", status: "True", reason: "Issued" }];
    await t.patch(
      CertificateRequest,
      request.metadata.name,
      { status: { conditions, certificate: base64(chain), ca: cas ? base64(cas) : undefined } },
      { subresource: "status" },
    );
  }
  const sign = (flags) => (csr) =>
    openssl(["x509", "-req", "-CA", ca.certFile, "-CAkey", ca.keyFile, ...flags], csr);
  const faithfully = sign(["-copy_extensions", "copy", "-days", "30"]);

  it.each([
    ["for another key", async () => (await makeCertificate({ issuer: ca })).cert],
    ["expired at", sign(["-copy_extensions", "copy", "-days", "-1"])],
    ["none of the names", sign([])],
    ["unreadable", async () => "junk"],
  ])("an answer is refused as %s, and another attempt follows", async (complaint, badly) => {
    const t = await tenant(cluster, [certificate("web", external)]);
    await answer(t, badly);
    await t.event("web", new RegExp(`^Failed: .*${complaint}`));
    expect((await t.get("web")).status.failedIssuanceAttempts).toBe(1);
    expect(await t.secret("web")).toBeUndefined();

    await answer(t, faithfully);
    const { status } = await t.ready("web");
    expect([status.revision, status.failedIssuanceAttempts, status.lastFailureTime]).toEqual([
      1,
      undefined,
      undefined,
    ]);
  });

  it("an answer that is not valid yet does not replace the present certificate", async () => {
    const t = await tenant(cluster, [certificate("web", external)]);
    await answer(t, faithfully);
    await t.ready("web");
    const before = await t.secret("web");

    await t.renew("web");
    const config = `[own]\ndatabase=${tempFile("")}\nserial=${tempFile("01")}\npolicy=any\ncopy_extensions=copy\n[any]\ncommonName=optional\n`;
    await answer(t, (csr) =>
      openssl([
        ...["ca", "-batch", "-notext", "-md", "sha256", "-name", "own", "-subj", "/CN=later"],
        ...["-config", tempFile(config), "-outdir", tempDir(), "-cert", ca.certFile, "-keyfile", ca.keyFile],
        ...["-startdate", "20900101000000Z", "-enddate", "20910101000000Z", "-in", tempFile(csr)],
      ]),
    );
    await t.event("web", /^NotYetValid: .*2090-01-01/);
    expect((await t.secret("web")).text).toEqual(before.text);
  });

  it("a common name that the issuer adds as a name is no reason to issue again, with or without the request", async () => {
    const t = await tenant(cluster, [
      certificate("web", { ...external, commonName: "a.test", dnsNames: ["b.test"] }),
    ]);
    await answer(t, sign(["-extfile", tempFile("subjectAltName=DNS:a.test,DNS:b.test")]));
    await t.ready("web");
    await t.remove(CertificateRequest, "web-1");
    await t.patch(Certificate, "web", { spec: { revisionHistoryLimit: 2 } });
    expect((await t.ready("web")).status.revision).toBe(1);
  });

  it("somebody's placeholder in ca.crt is no reason to issue again when the issuer names no CA", async () => {
    const placeholder = tlsSecret("web", { cert: "", key: "" }, { "ca.crt": "to be filled in" });
    const t = await tenant(cluster, [placeholder, certificate("web", external)]);
    await answer(t, faithfully, "");
    await t.ready("web");
    await t.patch(Certificate, "web", { spec: { revisionHistoryLimit: 2 } });
    expect((await t.ready("web")).status.revision).toBe(1);
  });

  it("two CAs both reach the truststore", async () => {
    const keystores = { pkcs12: { create: true, password: "secret-word", profile: "Modern2023" } };
    const t = await tenant(cluster, [certificate("web", { ...external, keystores })]);
    await answer(t, faithfully, ca.cert + (await makeCA({ subject: "/CN=Other CA" })).cert);
    await t.ready("web");
    const truststore = Buffer.from((await t.secret("web")).data["truststore.p12"], "base64");
    const pem = await openssl(["pkcs12", "-passin", "pass:secret-word", "-nokeys"], truststore);
    expect(pem.match(/BEGIN CERTIFICATE/g)).toHaveLength(2);
  });
});

it("no private key reaches the log", () => {
  expect(operator.output).toContain("Issued revision");
  expect(operator.output).not.toMatch(/BEGIN [A-Z ]*PRIVATE KEY|LS0tLS1CRUdJT/);
});
