import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:tls";
import { describe, expect, it } from "vitest";
import {
  encodeCertificates,
  parseCertificates,
  parsePrivateKey,
  pkcs12Keystore,
} from "../../src/pki/index.js";
import {
  certloom,
  makeCA,
  makeCertificate,
  makeFolder,
  openssl,
  tempDir,
  tempFile,
} from "../harness/index.js";
import { DAY, issue, issueCA } from "../pki/issue.js";

const root = await makeCA({ subject: "/CN=Root" });
const stranger = await makeCA({ subject: "/CN=Stranger" });
const middle = await makeCA({ subject: "/CN=Middle", issuer: root });
const leaf = await makeCertificate({ subject: "/CN=shop", altNames: ["DNS:shop.test"], issuer: middle });
const entries = { "tls.crt": leaf.cert + middle.cert, "tls.key": leaf.key, "ca.crt": root.cert };

const inspect = (pem: string, ...flags: string[]) => certloom(["inspect", tempFile(pem), ...flags]);

describe.concurrent("certloom inspect", () => {
  it("explains a sound chain and key, and prints nothing of the key", async () => {
    const { status, stdout } = await certloom(["inspect", tempDir(entries)]);
    expect(status).toBe(0);
    expect(stdout).toContain("DNS:shop.test");
    expect(stdout).toContain('The private key (ECDSA P-256) matches "CN=shop".');
    expect(stdout).toContain('The chain leads to "CN=Root" in ca.crt.');
    expect(stdout).toContain("Valid for 29 days more");
    expect(stdout).not.toContain(leaf.key.split("\n")[1]);
  });

  it("reads a Secret in a state folder, as JSON", async () => {
    const metadata = { name: "shop", namespace: "web" };
    const folder = makeFolder({
      "secret.yaml": { apiVersion: "v1", kind: "Secret", metadata, stringData: entries },
    });
    await folder.once();

    const { stdout } = await folder.command("inspect", "shop", "-n", "web", "-o", "json");
    expect(JSON.parse(stdout)).toMatchObject({
      source: "Secret web/shop",
      ok: true,
      certificates: [{ subject: "CN=shop", issuer: "CN=Middle", dnsNames: ["shop.test"] }, { isCA: true }],
      ca: [{ subject: "CN=Root" }],
      privateKey: { algorithm: "ECDSA", size: 256 },
    });
    expect(await folder.command("inspect", "secret/other")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("Secret default/other does not exist"),
    });
  });

  it("reads a combined file from Windows on standard input", async () => {
    const input = `\uFEFF${leaf.key}${leaf.cert}${middle.cert}`.replaceAll("\n", "\r\n");
    const { status, stdout } = await certloom(["inspect", "-"], { input });
    expect(status).toBe(0);
    expect(stdout).toContain('matches "CN=shop"');
    expect(stdout).toContain('The issuer "CN=Root" is not here');
  });

  it.each([
    ["another key", leaf.cert, ["--key", root.keyFile], 'does not match "CN=shop"'],
    ["another CA", leaf.cert + middle.cert, ["--ca", stranger.certFile], "leads to no CA in"],
    ["a missing intermediate", leaf.cert, ["--ca", root.certFile], 'the "CN=Middle" that signed "CN=shop"'],
    ["a leaf that is not first", middle.cert + leaf.cert, [], "must come first"],
    ["issuers out of order", leaf.cert + root.cert + middle.cert, [], "out of order"],
    ["a file that is cut short", leaf.cert.slice(0, 100), [], "has no END line"],
    ["a file that is not PEM", "hello", [], "not PEM"],
  ])("reports %s", async (_, pem, flags, words) => {
    expect(await inspect(pem, ...flags)).toMatchObject({ status: 1, stdout: expect.stringContaining(words) });
  });

  it("reports an expired CA above a valid leaf", async () => {
    const ca = await issueCA("Old", { expiresIn: -DAY });
    const { certificate } = await issue("leaf", { by: ca });
    const { status, stdout } = await inspect(encodeCertificates([certificate, ca.certificate]));
    expect(status).toBe(1);
    expect(stdout).toContain('"CN=Old" expired at');
  });

  it("still shows the certificate when the key is encrypted", async () => {
    const key = await openssl(["pkey", "-aes256", "-passout", "pass:secret"], leaf.key);
    const { status, stdout } = await inspect(leaf.cert + key);
    expect(status).toBe(1);
    expect(stdout).toMatch(/DNS:shop\.test.*the private key is encrypted/s);
  });

  it("takes several roots for a bundle", async () => {
    expect(await inspect(root.cert + stranger.cert)).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("a bundle of 2 CAs"),
    });
  });

  it("matches a request with its key", async () => {
    const request = await openssl(["req", "-new", "-key", leaf.keyFile, "-subj", "/CN=asked"]);
    expect((await inspect(request, "--key", leaf.keyFile)).stdout).toMatch(/CN=asked.*matches the request/s);
  });

  it("exits with 2 for a file that is not there", async () => {
    expect(await certloom(["inspect", "missing.pem"])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("cannot read missing.pem"),
    });
  });
});

describe.concurrent("certloom inspect, on other forms than plain PEM", () => {
  /** The file that an openssl command writes. */
  async function made(command: string, ...more: string[]): Promise<string> {
    const file = `${tempDir()}/out`;
    await openssl([...command.split(" "), ...more, "-out", file]);
    return file;
  }
  const report = async (...args: string[]) =>
    JSON.parse((await certloom(["inspect", ...args, "-o", "json"])).stdout);
  const chain = tempFile(leaf.cert + middle.cert);
  const subjects = [{ subject: "CN=shop" }, { subject: "CN=Middle" }];

  it.each([
    [`x509 -in ${leaf.certFile} -outform DER`, { certificates: subjects.slice(0, 1) }],
    [`x509 -in ${leaf.certFile} -addtrust serverAuth`, { certificates: subjects.slice(0, 1) }],
    [`pkey -in ${leaf.keyFile} -outform DER`, { privateKey: { size: 256 } }],
    [`pkcs8 -topk8 -nocrypt -in ${leaf.keyFile} -outform DER`, { privateKey: { size: 256 } }],
    [`req -new -key ${leaf.keyFile} -subj /CN=asked -outform DER`, { request: { subject: "CN=asked" } }],
    [`crl2pkcs7 -nocrl -certfile ${chain}`, { certificates: subjects }],
    [`crl2pkcs7 -nocrl -certfile ${chain} -outform DER`, { certificates: subjects }],
    [
      `crl2pkcs7 -nocrl -certfile ${middle.certFile} -certfile ${leaf.certFile}`,
      { certificates: subjects.toReversed() },
    ],
    [`pkcs12 -export -in ${chain} -nokeys -passout pass:`, { certificates: subjects }],
  ])("reads what openssl writes (%#)", async (command, expected) => {
    expect(await report(await made(command))).toMatchObject({ ok: true, ...expected });
  });

  it.each([[[]], [["-legacy"]]])(
    "opens PKCS#12 with an RSA key and a password that is not ASCII (%#)",
    async (flags) => {
      const rsa = await makeCertificate({ subject: "/CN=shop", issuer: middle, key: "rsa" });
      const file = await made(
        `pkcs12 -export -in ${rsa.certFile} -inkey ${rsa.keyFile} -certfile ${middle.certFile} -passout pass:pæss`,
        ...flags,
      );

      const opened = await report(
        file,
        "--password-file",
        tempFile("pæss\r\n"),
        "--ca",
        await made(`x509 -in ${root.certFile} -outform DER`),
      );
      expect(opened).toMatchObject({ ok: true, certificates: subjects, privateKey: { algorithm: "RSA" } });
      expect((await report(file)).findings).toMatchObject([
        { message: expect.stringContaining("--password-file") },
      ]);
      expect((await report(file, "--password-file", tempFile("wrong"))).findings[0].message).toContain(
        "does not open",
      );
    },
  );

  it("opens the newest keystore that Certloom writes", async () => {
    const content = {
      key: parsePrivateKey(leaf.key),
      chain: parseCertificates(readFileSync(chain)),
      cas: [],
      password: "secret",
    };
    const file = tempFile(await pkcs12Keystore({ ...content, profile: "Modern2026" }));
    expect(await report(file, "--password-file", tempFile("secret"))).toMatchObject({
      ok: true,
      certificates: subjects,
      privateKey: { size: 256 },
    });
  });

  it("reads the chain of a server, and checks its name", async () => {
    const server = createServer({ key: leaf.key, cert: leaf.cert + middle.cert }).listen(0, "127.0.0.1");
    await once(server, "listening");
    const address = `127.0.0.1:${server.address().port}`;

    const named = await report(address, "--servername=shop.test", "--ca", root.certFile);
    const bare = await certloom(["inspect", `https://${address}/path`]);
    server.close();
    expect(named).toMatchObject({ ok: true, certificates: subjects });
    expect(bare).toMatchObject({ status: 1, stdout: expect.stringContaining("is not valid for 127.0.0.1") });
    expect((await certloom(["inspect", address])).stderr).toMatch(
      /cannot get a certificate from .*ECONNREFUSED/,
    );
  });

  it("names the true cause where a form is not accepted", async () => {
    const rsa = await makeCA({ key: "rsa" });
    const trusted = readFileSync(await made(`x509 -in ${leaf.certFile} -trustout`), "utf8");
    const request = await made(`req -new -key ${rsa.keyFile} -subj /CN=old -md5`);
    const signed = await made(`x509 -req -in ${request} -CA ${rsa.certFile} -CAkey ${rsa.keyFile} -md5`);
    const causes = await Promise.all([
      report(tempDir({ "tls.crt": trusted })),
      report(request),
      report(signed, "--ca", rsa.certFile),
      report(await made("ecparam -genkey -name prime256v1 -param_enc explicit")),
    ]);
    expect(causes.map(({ findings }) => findings.find(({ level }) => level === "problem").message)).toEqual([
      expect.stringContaining("a form that only OpenSSL reads"),
      expect.stringContaining("signed with MD5"),
      expect.stringContaining("signed with MD5"),
      expect.stringContaining("spells out its curve's parameters"),
    ]);
  });
});
