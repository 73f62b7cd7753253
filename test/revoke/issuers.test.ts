import { beforeAll, expect, it } from "vitest";
import { defineIssuerKinds, PermanentError, runIssuer, z } from "../../src/issuer-sdk/index.js";
import { certificate as acmeCertificate, dnsIssuer, startSetting } from "../acme/setting.js";
import { certificate, issuer, secret } from "../certificates/objects.js";
import { eventually, makeCA, makeCertificate, makeFolder, onCleanup, tempFile } from "../harness/index.js";
import { startVault } from "../harness/vault.js";
import { issued, publicKeyOf, serialOf, verdicts } from "./objects.js";

let setting;
let vault;
let folder;

beforeAll(async () => {
  [setting, vault] = await Promise.all([startSetting({ "example.test": "" }), startVault()]);
  folder = makeFolder();
  await folder.start(...setting.flags, "--revocation-check-interval=1s");
});

const revoke = (...args) => folder.command("revoke", ...args, "--reason", "keyCompromise");

it("an ACME server revokes with the reason given, and a second revocation is no error", async () => {
  folder.write("acme.yaml", [...dnsIssuer(setting), acmeCertificate("shop", ["shop.example.test"])]);
  const first = await issued(folder, "shop");
  expect((await revoke("shop")).status).toBe(0);
  expect(await setting.pebble.status(serialOf(first))).toMatchObject({ Status: "Revoked", Reason: 1 });
  expect(await setting.pebble.status(serialOf(folder.secret("shop")["tls.crt"]))).toMatchObject({
    Status: "Valid",
  });
  expect((await revoke("--serial", serialOf(first))).status).toBe(0);
});

it("Vault revokes once its policy allows it, refuses a forgery, and a revocation made there is noticed", async () => {
  const ca = await makeCA({ subject: "/CN=Vault CA" });
  await vault.call("sys/mounts/teams/pki", { type: "pki", config: { max_lease_ttl: "8760h" } });
  await vault.call("teams/pki/config/ca", { pem_bundle: ca.key + ca.cert });
  await vault.call("teams/pki/config/urls", { ocsp_servers: [`${vault.url}/v1/teams/pki/ocsp`] });
  await vault.call("teams/pki/roles/any", {
    allow_any_name: true,
    require_cn: false,
    key_type: "any",
    not_before_duration: "1s",
  });
  const allow = (path) =>
    vault.call("sys/policies/acl/certloom", {
      policy: `path "teams/pki/${path}" { capabilities = ["update"] }`,
    });
  await allow("sign/*");
  const { client_token: token } = (await vault.call("auth/token/create", { policies: ["certloom"] })).auth;
  const auth = { tokenSecretRef: { name: "token", key: "token" } };
  folder.write("vault.yaml", [
    secret("token", { token }),
    issuer("vault", { vault: { server: vault.url, path: "teams/pki/sign/any", auth } }),
    certificate("db", { issuerRef: { name: "vault" } }),
  ]);
  const first = await issued(folder, "db");

  expect(await revoke("db", "--timeout", "2s")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("goes on"),
  });
  const second = await issued(folder, "db", first);
  await allow("*");
  await eventually(async () => {
    const crl = await (await fetch(`${vault.url}/v1/teams/pki/crl/pem`)).text();
    expect(await verdicts([first, second], ca.cert, crl)).toEqual(["revoked", "good"]);
  });

  const forged = await makeCertificate({ issuer: await makeCA({ subject: "/CN=Vault CA" }) });
  expect(await revoke("--file", forged.certFile, "--issuer", "vault")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("unable to verify"),
  });

  await vault.call("teams/pki/revoke", { certificate: second });
  expect(publicKeyOf(await issued(folder, "db", second))).not.toBe(publicKeyOf(second));
});

it("an issuer on the SDK gets its revoke called until it succeeds or gives up", async () => {
  const kinds = defineIssuerKinds({ group: "ca.test", kind: "OwnIssuer", spec: z.object({}) });
  const [good, bad] = [await makeCertificate(), await makeCertificate()];
  const calls = [];
  const stop = new AbortController();
  const running = runIssuer({
    kinds,
    state: folder.state,
    signal: stop.signal,
    logLevel: "error",
    check: async () => {},
    sign: async () => ({ chain: good.cert }),
    async revoke(revocation) {
      if (revocation.certificate === bad.cert) throw new PermanentError("not ours");
      if (calls.push(revocation) === 1) throw new Error("busy");
    },
  });
  onCleanup(() => {
    stop.abort();
    return running;
  });
  folder.write("own.yaml", {
    apiVersion: "ca.test/v1",
    kind: "OwnIssuer",
    metadata: { name: "own" },
    spec: {},
  });

  const byOwn = ({ cert }) => revoke("--file", tempFile(cert), "--issuer", "OwnIssuer.ca.test/own");
  expect((await byOwn(good)).status).toBe(0);
  expect(calls).toMatchObject([{}, { certificate: good.cert, reason: "keyCompromise", reasonCode: 1 }]);
  expect(await byOwn(bad)).toMatchObject({ status: 1, stderr: expect.stringContaining("not ours") });
});
