import type { Manifest } from "./manifests.js";
import { freePort } from "./network.js";
import { type KeyPair, makeCA, makeCertificate } from "./openssl.js";
import { startProcess } from "./process.js";
import { tempFile } from "./scratch.js";

/** A Vault in dev mode. */
export interface Vault {
  /** Without TLS. */
  url: string;
  /** With a certificate from `ca` for 127.0.0.1. */
  tlsUrl: string;
  /** With a certificate from `ca` for the name vault.test alone. It demands one from `ca` in return. */
  mutualTlsUrl: string;
  ca: KeyPair;
  rootToken: string;
  /** Opens it again after `sys/seal`. */
  unsealKey: string;
  /** Calls `/v1/PATH` as root, which must succeed. It posts if there is a body. */
  call(path: string, body?: object): Promise<Manifest>;
}

/** Starts a Vault, which lasts until the test file ends. */
export async function startVault(): Promise<Vault> {
  const ca = await makeCA({ subject: "/CN=Vault TLS" });
  const [plain, tls, mutual] = [freePort(), freePort(), freePort()].map((port) => `127.0.0.1:${port}`);
  const listener = async (address: string, altName: string, more = {}) => {
    const { certFile, keyFile } = await makeCertificate({ altNames: [altName], issuer: ca });
    const cluster_address = `127.0.0.1:${freePort()}`;
    return { tcp: { address, cluster_address, tls_cert_file: certFile, tls_key_file: keyFile, ...more } };
  };
  const demanding = { tls_require_and_verify_client_cert: true, tls_client_ca_file: ca.certFile };
  const config = {
    listener: [await listener(tls, "IP:127.0.0.1"), await listener(mutual, "DNS:vault.test", demanding)],
  };

  const rootToken = "root";
  const server = startProcess(
    "vault",
    [
      ...["server", "-dev", "-dev-no-store-token", `-dev-root-token-id=${rootToken}`],
      ...[`-dev-listen-address=${plain}`, `-config=${tempFile(JSON.stringify(config), "vault.json")}`],
    ],
    { quiet: true },
  );
  await server.waitForOutput("Root Token:", { timeout: 200_000 });

  const [, unsealKey] = /Unseal Key: (\S+)/.exec(server.stdout);

  const url = `http://${plain}`;
  async function call(path: string, body?: object): Promise<Manifest> {
    const response = await fetch(`${url}/v1/${path}`, {
      method: body ? "POST" : "GET",
      headers: { "x-vault-token": rootToken },
      body: JSON.stringify(body),
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`Vault answered ${path} with ${response.status}: ${text}`);
    return text ? JSON.parse(text) : {};
  }
  return { url, tlsUrl: `https://${tls}`, mutualTlsUrl: `https://${mutual}`, ca, rootToken, unsealKey, call };
}
