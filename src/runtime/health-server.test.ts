import fc from "fast-check";
import { expect, it } from "vitest";
import { parseListenAddress } from "./health-server.js";

it("reads any host and port to listen on, and refuses a port past 65535", () => {
  const hosts = fc.oneof(fc.constant(""), fc.ipV4(), fc.ipV6(), fc.domain());
  const property = fc.property(hosts, fc.nat(65535), (host, port) => {
    const written = host.includes(":") ? `[${host}]` : host;
    expect(parseListenAddress(`${written}:${port}`)).toEqual({ host: host || undefined, port });
    expect(() => parseListenAddress(`${written}:${port + 65536}`)).toThrow("write HOST:PORT");
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});
