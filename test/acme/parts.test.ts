import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { beforeAll, describe, expect, it } from "vitest";
import { downloadChain } from "../../src/acme/chain-choice.js";
import { Challenge } from "../../src/api/acme/challenge.js";
import { selfCheck } from "../../src/issuers/acme/http01/self-check.js";
import { TokenServer } from "../../src/issuers/acme/http01/token-server.js";
import { Cache } from "../../src/runtime/cache.js";
import { createLog } from "../../src/runtime/log.js";
import { freeAddress, freePort, listen, makeCA, makeCertificate, onCleanup, run } from "../harness/index.js";

describe("the server of tokens", () => {
  const port = freePort();

  beforeAll(async () => {
    const challenges = new Cache(Challenge, {}, () => {});
    for (const [token, dnsName] of Object.entries({ six: "2001:db8::1", name: "a.test" })) {
      const spec = { type: "HTTP-01", token, dnsName, key: `${token}.key` };
      challenges.receive({
        type: "listed",
        object: { metadata: { name: token, resourceVersion: "1" }, spec } as never,
      });
    }
    const stop = new AbortController();
    onCleanup(() => stop.abort());
    const server = new TokenServer(challenges, { listen: { host: "127.0.0.1", port } }, createLog("silent"));
    void server.run(stop.signal);
    await server.port();
  });

  it.each([
    ["[2001:db8::1]", "six", "six.key"],
    ["[2001:DB8:0::1]:80", "six", "six.key"],
    ["2001:db8::1", "six", "six.key"],
    ["A.test.:80", "name", "name.key"],
    ["b.test", "name", "not found\n"],
    ["a.test", "unknown", "not found\n"],
  ])("answers Host: %s and the token %s with %j", async (host, token, body) => {
    const url = `http://127.0.0.1:${port}/.well-known/acme-challenge/${token}`;
    expect(await run("curl", ["-s", "-H", `Host: ${host}`, url])).toBe(body);
  });
});

describe("the HTTP-01 self-check", () => {
  const address = freeAddress();
  const check = (path) =>
    selfCheck(new URL(`http://${address}${path}`), "key", undefined, new AbortController().signal);

  beforeAll(async () => {
    const redirects = {
      "/secure": `https://${address}/`,
      "/odd": `http://${address}:8080/`,
      "/loop": "/loop",
    };
    const plain = createServer(({ url = "" }, response) => {
      if (url in redirects) response.writeHead(308, { location: redirects[url] });
      response.end("a private page");
    });
    await listen(plain, address, 80);
    await listen(
      createSecureServer(await makeCertificate(), (_, response) => response.end("key\n")),
      address,
      443,
    );
  });

  it("follows a redirect to HTTPS, whatever the certificate", async () => {
    await expect(check("/secure")).resolves.toBeUndefined();
  });

  it.each([
    ["/odd", "only to ports 80 and 443"],
    ["/loop", "redirects more than 10 times"],
    ["/other", /gave a page that is not the challenge's answer$/],
  ])("fails for %s as a CA would, without quoting the page", async (path, message) => {
    await expect(check(path)).rejects.toThrow(message);
  });
});

describe("preferredChain", () => {
  it("matches only the topmost issuer, and falls back to the default chain", async () => {
    const [older, newer] = await Promise.all([
      makeCA({ subject: "/CN=Old" }),
      makeCA({ subject: "/CN=New" }),
    ]);
    const crossSigned = await makeCA({ subject: "/CN=New", issuer: older });
    const intermediate = await makeCA({ subject: "/CN=Intermediate", issuer: newer });
    const short = (await makeCertificate({ issuer: intermediate })).cert + intermediate.cert;
    const chains = { short, long: short + crossSigned.cert };
    const client = { chain: async (url) => ({ pem: chains[url], alternates: ["long", "short"] }) };

    expect(await downloadChain(client, "short", "New")).toBe(chains.short);
    expect(await downloadChain(client, "long", "New")).toBe(chains.short);
    expect(await downloadChain(client, "short", "Old")).toBe(chains.long);
    expect(await downloadChain(client, "long", "Unknown")).toBe(chains.long);

    const failing = {
      chain: (url) => (url === "long" ? client.chain(url) : Promise.reject(new Error("502"))),
    };
    expect(await downloadChain(failing, "long", "New")).toBe(chains.long);
  });
});
