import { Agent, request } from "undici";
import { onCleanup } from "./cleanup.js";
import { freePort } from "./network.js";
import { type KeyPair, makeCertificate } from "./openssl.js";
import { type Process, startProcess } from "./process.js";
import { tempFile } from "./scratch.js";

export interface PebbleOptions {
  /** The only DNS server that it asks, as `HOST:PORT`. */
  nameserver: string;
  /** More of its configuration file, such as `domainBlocklist`. */
  config?: Record<string, unknown>;
  /** More of its environment, such as `PEBBLE_ALTERNATE_ROOTS`. */
  env?: Record<string, string>;
}

/** A running Pebble. It really validates, HTTP-01 on port 80. */
export interface Pebble {
  /** The directory's URL. */
  server: string;
  port: number;
  /** The certificate of its HTTPS port. */
  tls: KeyPair;
  /** That certificate as an issuer's `caBundle` takes it. */
  caBundle: string;
  process: Process;
  /** The root that its certificates chain to, as PEM; above 0, that of an alternate chain. */
  root(index?: number): Promise<string>;
  /** What it knows of the certificate with this serial number. */
  status(serial: string): Promise<{ Status: string; Reason?: number }>;
  /** How many orders it has taken. */
  orderCount(): number;
}

/** Starts Pebble, which rejects a quarter of good nonces and reuses every valid authorization. */
export async function startPebble({ nameserver, config, env }: PebbleOptions): Promise<Pebble> {
  const tls = await makeCertificate({ subject: "/CN=pebble", altNames: ["IP:127.0.0.1"] });
  const [port, managementPort] = [freePort(), freePort()];
  const pebble = {
    listenAddress: `127.0.0.1:${port}`,
    managementListenAddress: `127.0.0.1:${managementPort}`,
    certificate: tls.certFile,
    privateKey: tls.keyFile,
    httpPort: 80,
    tlsPort: 443,
    ...config,
  };
  const flags = ["-config", tempFile(JSON.stringify({ pebble })), "-strict", "-dnsserver", nameserver];
  const process = startProcess("pebble", flags, {
    env: { PEBBLE_VA_NOSLEEP: "1", PEBBLE_WFE_NONCEREJECT: "25", PEBBLE_AUTHZREUSE: "100", ...env },
    quiet: true,
  });

  const dispatcher = new Agent({ connect: { ca: tls.cert } });
  onCleanup(() => dispatcher.destroy());
  const get = async (url: string) => (await request(url, { dispatcher })).body.text();
  const root = (index = 0) => get(`https://127.0.0.1:${managementPort}/roots/${index}`);
  const server = `https://127.0.0.1:${port}/dir`;
  await process.until(() => Promise.all([get(server), root()]));

  return {
    server,
    port,
    tls,
    caBundle: Buffer.from(tls.cert).toString("base64"),
    process,
    root,
    status: async (serial) =>
      JSON.parse(await get(`https://127.0.0.1:${managementPort}/cert-status-by-serial/${serial}`)),
    orderCount: () => process.output.match(/Added order /g)?.length ?? 0,
  };
}
