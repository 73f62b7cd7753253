import fc from "fast-check";
import { expect, it } from "vitest";
import { nameserverText, parseNameserver } from "./nameserver.js";

const hosts = fc.oneof(fc.ipV4(), fc.ipV6(), fc.domain());

it("reads back any nameserver that it shows, and gives a bare host port 53", () => {
  const property = fc.property(hosts, fc.integer({ min: 1, max: 65535 }), (host, port) => {
    expect(parseNameserver(nameserverText({ host, port }))).toEqual({ host, port });
    expect(parseNameserver(host)).toEqual({ host, port: 53 });
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
