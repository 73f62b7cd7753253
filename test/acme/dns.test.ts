import { createServer } from "node:https";
import { buffer } from "node:stream/consumers";
import { beforeAll, describe, expect, it } from "vitest";
import { exchange } from "../../src/issuers/acme/dns/exchange.js";
import { parseHostAndPort } from "../../src/issuers/acme/dns/nameserver.js";
import { Resolver } from "../../src/issuers/acme/dns/resolver.js";
import { publishedAtResolvers, publishedAtSource } from "../../src/issuers/acme/dns01/propagation.js";
import { openRfc2136 } from "../../src/issuers/acme/dns01/providers/rfc2136.js";
import { findZone, followAliases } from "../../src/issuers/acme/dns01/zone.js";
import { systemClock } from "../../src/time/clock.js";
import { type Bind, startBind } from "../harness/bind.js";
import { certloom, freeAddress, listen, makeFolder } from "../harness/index.js";
import { startPebble } from "../harness/pebble.js";
import { certificate, dnsIssuer } from "./setting.js";

const { signal } = new AbortController();

describe("DNS for DNS-01", () => {
  let primary: Bind;
  let secondary: Bind;
  let resolver: Resolver;
  const resolverAt = ({ nameserver }: Bind) => new Resolver([parseHostAndPort(nameserver)], signal);

  beforeAll(async () => {
    const second = freeAddress();
    const pair = `@ NS second\nsecond A ${second}`;
    const many = Array.from({ length: 20 }, (_, index) => `many TXT ${"v".repeat(40)}${index}`);
    const records = ["alias CNAME next", "next CNAME proof.pair.test.", "ping CNAME pong", "pong CNAME ping"];
    [primary, secondary] = await Promise.all([
      startBind({
        zones: { "a.test": [...records, ...many].join("\n"), "sub.a.test": "", "pair.test": pair },
      }),
      startBind({ zones: { "pair.test": pair }, address: second }),
    ]);
    resolver = resolverAt(primary);
  });

  it.each([
    ["_acme-challenge.x.y.a.test", "a.test"],
    ["_acme-challenge.sub.a.test", "sub.a.test"],
    ["alias.a.test", "a.test"],
  ])("finds that %s is in the zone %s", async (name, zone) => {
    expect(await findZone(resolver, name)).toBe(zone);
  });

  it("follows a chain of CNAME records, stays at a name that does not exist, and reports a loop", async () => {
    expect(await followAliases(resolver, "alias.a.test")).toBe("proof.pair.test");
    expect(await followAliases(resolver, "nothing.a.test")).toBe("nothing.a.test");
    await expect(followAliases(resolver, "ping.a.test")).rejects.toThrow(
      "never end: ping.a.test → pong.a.test",
    );
  });

  it("counts a value as published only when every nameserver has it", async () => {
    const values = async () => [
      (await publishedAtSource(resolver, "alias.a.test", signal)).values,
      (await publishedAtResolvers([resolver, resolverAt(secondary)], "proof.pair.test")).values,
    ];
    await primary.update("add proof.pair.test 30 TXT value");
    expect(await values()).toEqual([[], []]);
    await secondary.update("add proof.pair.test 30 TXT value");
    expect(await values()).toEqual([["value"], ["value"]]);
  });

  it("asks the next resolver when one is down, and by TCP when the answer is too long for UDP", async () => {
    const both = new Resolver([{ host: freeAddress(), port: 53 }, parseHostAndPort(primary.address)], signal);
    expect(await both.query("many.a.test", "TXT")).toHaveLength(20);
  });

  const open = (config, secret = primary.tsigSecret) =>
    openRfc2136({ nameserver: primary.nameserver, tsigSecretSecretRef: { name: "tsig" }, ...config }, {
      clock: systemClock,
      signal,
      secret: async () => secret,
    } as never);
  const record = (name) => ({ name, value: "value", zone: async () => "a.test" });

  it.each([
    ["md5", undefined, "UDP"],
    ["sha1", "HMACSHA1", "TCP"],
    ["sha256", "hmac-sha256", "UDP"],
    ["sha512", "HMACSHA512", "TCP"],
  ])("updates with the TSIG key %s as %s over %s", async (key, tsigAlgorithm, protocol) => {
    const provider = await open({ tsigKeyName: `${key.toUpperCase()}.`, tsigAlgorithm, protocol });
    await provider.add(record(`${key}.a.test`));
    expect(await primary.txt(`${key}.a.test`)).toEqual(["value"]);
    await provider.remove(record(`${key}.a.test`));
    expect(await primary.txt(`${key}.a.test`)).toEqual([]);
  });

  it.each([
    [{ tsigKeyName: "stranger" }, "BADKEY"],
    [{ tsigSecretSecretRef: undefined }, "REFUSED"],
    [{}, "both tsigKeyName and tsigSecretSecretRef"],
    [{ tsigKeyName: "md5", tsigAlgorithm: "CRC" }, "use one of HMACMD5"],
    [{ nameserver: "a b" }, "rfc2136.nameserver"],
  ])("explains an update that fails with %o", async (config, message) => {
    await expect(open(config).then((provider) => provider.add(record("no.a.test")))).rejects.toThrow(message);
  });

  it("issues with only a resolver that speaks DNS over HTTPS", async () => {
    const pebble = await startPebble({ nameserver: primary.nameserver });
    const server = createServer(pebble.tls, async (request, response) => {
      response.end(await exchange(parseHostAndPort(primary.address), await buffer(request), "TCP", signal));
    });
    const url = `https://127.0.0.1:${await listen(server)}/dns-query`;
    // The second nameserver of this zone never gets the record, so only a check at the resolver can pass.
    const manifests = [
      ...dnsIssuer({ bind: primary, pebble, flags: [] }),
      certificate("web", ["www.pair.test"]),
    ];
    const folder = makeFolder({ "all.yaml": manifests });

    const flags = [`--dns01-recursive-nameservers=${url}`, "--dns01-recursive-nameservers-only"];
    const env = { NODE_EXTRA_CA_CERTS: pebble.tls.certFile };
    const outcome = await certloom(["local", folder.manifests, "--state", folder.state, "--once", ...flags], {
      env,
    });
    expect(outcome).toMatchObject({ status: 0 });
  });
});
