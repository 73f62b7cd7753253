import { copyFileSync } from "node:fs";
import { createServer, request as httpRequest } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { connect } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { buffer } from "node:stream/consumers";
import { beforeAll, beforeEach, describe, expect, it, vi } from "vitest";
import { AcmeConnection } from "../../src/acme/connection.js";
import { exchange } from "../../src/issuers/acme/dns/exchange.js";
import { HttpApi } from "../../src/issuers/acme/dns01/http-api.js";
import { selfCheck } from "../../src/issuers/acme/http01/self-check.js";
import { requestHandler } from "../../src/issuers/aws/connection.js";
import { VaultClient } from "../../src/issuers/vault/client.js";
import { systemRoots } from "../../src/network/system-roots.js";
import { systemClock } from "../../src/time/clock.js";
import { freeAddress, type KeyPair, listen, makeCA, makeCertificate, tempDir } from "../harness/index.js";

const address = freeAddress();
const origin = `https://${address}`;
const { signal } = new AbortController();
let ca: KeyPair;
let proxy: string;
/** What the proxy was asked for since the test began. */
let proxied: string[];

/** Like a company's proxy, it wants a password, and makes tunnels to port 443 alone. */
async function startProxy(): Promise<string> {
  const allows = (headers) => headers["proxy-authorization"] === `Basic ${btoa("user:p@ss")}`;
  const server = createServer(({ url = "", headers }, response) => {
    if (!allows(headers)) return response.writeHead(407).end();
    proxied.push(url);
    httpRequest(url, (answer) => answer.pipe(response.writeHead(answer.statusCode ?? 502))).end();
  });
  server.on("connect", ({ url, headers }, socket) => {
    if (url !== `${address}:443` || !allows(headers)) return socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    proxied.push(url);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    pipeline(socket, connect(443, address), socket, () => {});
  });
  return `user:p%40ss@127.0.0.1:${await listen(server)}`;
}

beforeAll(async () => {
  ca = await makeCA();
  const pair = await makeCertificate({ altNames: [`IP:${address}`], issuer: ca });
  const echo = async (request, response) =>
    response.setHeader("connection", "close").end(request.method === "POST" ? await buffer(request) : "key");
  await listen(createSecureServer(pair, echo), address, 443);
  await listen(createServer(echo), address, 80);
  proxy = await startProxy();
});

beforeEach(() => {
  proxied = [];
  for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) vi.stubEnv(name, undefined);
  vi.stubEnv("SSL_CERT_FILE", ca.certFile);
  vi.stubEnv("HTTPS_PROXY", proxy);
  vi.stubEnv("http_proxy", proxy);
});

const clients = {
  ACME: () => new AcmeConnection({ server: origin }, systemClock).send("discover", origin),
  Vault: () => new VaultClient({ server: origin } as never, {}).requireHealth(signal),
  "a DNS provider": () =>
    new HttpApi({ name: "DNS", url: origin } as never, { clock: systemClock, signal }).send("GET", "/"),
  "AWS's SDK": async () => {
    const signed = { method: "GET", protocol: "https:", hostname: address, path: "/", headers: {} };
    await (await (requestHandler as { handle }).handle(signed)).response.body.text();
  },
  "DNS over HTTPS": () => exchange(new URL(origin), Buffer.alloc(12), "UDP", signal),
  "the HTTP-01 self-check": () => selfCheck(new URL(`http://${address}/token`), "key", undefined, signal),
};

describe.each(Object.entries(clients))("%s", (_, call) => {
  it("goes through a proxy that is named without a scheme, and trusts SSL_CERT_FILE", async () => {
    await call();
    expect(proxied).toEqual([expect.stringContaining(address)]);
  });

  it("goes direct to a range in NO_PROXY", async () => {
    vi.stubEnv("NO_PROXY", "internal.test, 192.0.2.0/24");
    await call();
    expect(proxied).toEqual([]);
  });

  it("names a proxy variable that it cannot use, and not the password in it", async () => {
    for (const name of ["HTTPS_PROXY", "http_proxy"]) vi.stubEnv(name, "ftp://user:secret@proxy.test");
    const { message } = await call().catch((error) => error);
    expect(message).toMatch(/HTTPS?_PROXY must be/);
    expect(message).not.toContain("secret");
  });
});

it("trusts only an issuer's own caBundle, where it has one", async () => {
  const connection = new AcmeConnection({ server: origin, caBundle: (await makeCA()).cert }, systemClock);
  await expect(connection.send("discover", origin)).rejects.toThrow(/certificate/);
});

it("takes roots from SSL_CERT_DIR, and keeps the public ones unless SSL_CERT_FILE is set too", () => {
  const folder = tempDir();
  copyFileSync(ca.certFile, join(folder, "company.pem"));
  const SSL_CERT_DIR = `/nonexistent:${folder}`;
  expect(systemRoots({ SSL_CERT_DIR })).toContain(ca.cert);
  expect(systemRoots({ SSL_CERT_DIR }).length).toBeGreaterThan(50);
  expect(systemRoots({ SSL_CERT_DIR, SSL_CERT_FILE: ca.certFile })).toEqual([ca.cert]);
});
