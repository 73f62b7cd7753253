import { mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { openssl, run, tempDir, tempFile } from "../harness/index.js";
import { startVault } from "../harness/vault.js";

/** Where Debian puts SoftHSM's module. */
export const SOFTHSM = "/usr/lib/softhsm/libsofthsm2.so";

/** A real device, as its administrator sees it. */
export interface TestDevice {
  /** The entries of a Secret that name the device, or a key in it, and log in. */
  entries(key?: string): Record<string, string>;
  /** Entries that take the place of those that log in, and are wrong. */
  wrongLogin: Record<string, string>;
  /** Makes a key with the device's own tool, and gives its public half as PEM. */
  makeKey(name: string, type: "rsa" | "ec"): Promise<string>;
  /** The names of the private keys that can never leave it. */
  sealedKeys(): Promise<string[]>;
  /** Gives the device another login, and ends the old one. */
  changeLogin(): Promise<void>;
  /** Takes the device away, and gives the function that brings it back. */
  takeAway(): Promise<() => Promise<void>>;
}

/** A SoftHSM token. All programs that this test file starts afterwards find it. */
export async function softHsmToken(): Promise<TestDevice> {
  const folder = tempDir();
  const tokens = join(folder, "tokens");
  mkdirSync(tokens);
  process.env.SOFTHSM2_CONF = tempFile(`directories.tokendir = ${tokens}\n`);
  let pin = "pin-of-the-ca";
  await run("softhsm2-util", [
    "--init-token",
    "--free",
    "--label",
    "our ca",
    "--pin",
    pin,
    "--so-pin",
    "5678",
  ]);
  const tool = (...args: string[]) =>
    run("pkcs11-tool", ["--module", SOFTHSM, "--token-label", "our ca", "--login", "--pin", pin, ...args]);

  return {
    // As `echo` and an editor would save them.
    entries: (key) => ({
      "key.uri": `pkcs11:token=our%20ca${key ? `;object=${key};type=private` : ""}\r\n`,
      "key.pin": `${pin}\n`,
    }),
    wrongLogin: { "key.pin": "a-guess" },
    async makeKey(name, type) {
      const file = join(folder, `${name}.der`);
      await tool(
        "--keypairgen",
        "--key-type",
        type === "rsa" ? "rsa:2048" : "EC:prime256v1",
        "--label",
        name,
      );
      await tool("--read-object", "--type", "pubkey", "--label", name, "--output-file", file);
      return await openssl(["pkey", "-pubin", "-inform", "DER", "-in", file]);
    },
    async sealedKeys() {
      const objects = (await tool("--list-objects", "--type", "privkey")).split("Private Key Object");
      return objects
        .filter((each) => /always sensitive, never extractable/.test(each))
        .map((each) => /label: +(.*)/.exec(each)[1]);
    },
    async changeLogin() {
      await tool("--change-pin", "--new-pin", `${pin}-2`);
      pin += "-2";
    },
    async takeAway() {
      renameSync(tokens, `${tokens}-away`);
      return async () => renameSync(`${tokens}-away`, tokens);
    },
  };
}

/** The rights that docs/guides/device-keys.md asks for. */
const POLICY = `
path "pki/transit/keys/*" { capabilities = ["read", "update"] }
path "pki/transit/sign/*" { capabilities = ["update"] }`;

/** A transit engine of Vault, reached over TLS with an AppRole. */
export async function transitEngine(): Promise<TestDevice> {
  const vault = await startVault();
  const { call } = vault;
  const role = "auth/approle/role/ca";
  await call("sys/mounts/pki/transit", { type: "transit" });
  await call("sys/policies/acl/ca", { policy: POLICY });
  await call("sys/auth/approle", { type: "approle" });
  await call(role, { token_policies: ["ca"] });
  const roleId = (await call(`${role}/role-id`)).data.role_id;
  let login: Record<string, string> = {
    "key.role-id": roleId,
    "key.secret-id": (await call(`${role}/secret-id`, {})).data.secret_id,
  };

  return {
    entries: (key = "") => ({
      "key.uri": `${vault.tlsUrl}/v1/pki/transit/keys/${key}`,
      "key.ca": vault.ca.cert,
      ...login,
    }),
    wrongLogin: { "key.secret-id": "a-guess" },
    async makeKey(name, type) {
      const { data } = await call(`pki/transit/keys/${name}`, {
        type: type === "rsa" ? "rsa-2048" : "ecdsa-p256",
      });
      // The certificate is for the first version, which is then not the latest.
      await call(`pki/transit/keys/${name}/rotate`, {});
      return data.keys[1].public_key;
    },
    async sealedKeys() {
      const { keys } = (await call("pki/transit/keys?list=true")).data;
      const all = await Promise.all(keys.map((name) => call(`pki/transit/keys/${name}`)));
      return all.filter(({ data }) => !data.exportable).map(({ data }) => data.name);
    },
    async changeLogin() {
      login = { "key.token": (await call("auth/token/create", { policies: ["ca"] })).auth.client_token };
      await call("sys/leases/revoke-prefix/auth/approle", {});
      await call(`${role}/role-id`, { role_id: "another" });
    },
    async takeAway() {
      await call("sys/seal", {});
      return async () => void (await call("sys/unseal", { key: vault.unsealKey }));
    },
  };
}
