import { describe, expect, it } from "vitest";
import { encodeCertificates } from "../../src/pki/index.js";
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
