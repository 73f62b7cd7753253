import { expect, it } from "vitest";
import { matcherOf } from "./filter.js";

const entry = {
  outcome: "Issued",
  time: "2030-01-02T03:04:05Z",
  serial: "0a1b",
  subject: "CN=legacy.test,O=a\\,CN=forged.test",
  names: ["DNS:Shop.test", "DNS:*.apps.test", "DNS:xn--bcher-kva.test", "IP:2001:db8::1", "URI:uri.test"],
  publicKeySha256: "ab",
  namespace: "shop",
  certificate: "web",
  issuer: { group: "cert-manager.io", kind: "ClusterIssuer", name: "company" },
};

it.each([
  [{}, true],
  [{ host: "SHOP.test." }, true],
  [{ host: "hop.test" }, false],
  [{ host: "a.apps.test" }, true],
  [{ host: "*.apps.test" }, true],
  [{ host: "a.b.apps.test" }, false],
  [{ host: "apps.test" }, false],
  [{ host: "bücher.test" }, true],
  [{ host: "2001:DB8:0::1" }, true],
  [{ host: "legacy.test" }, true],
  [{ host: "forged.test" }, false],
  [{ host: "uri.test" }, false],
  [{ serial: "00:0A:1B" }, true],
  [{ serial: "0xa1b" }, true],
  [{ serial: "a1" }, false],
  [{ issuer: "company" }, true],
  [{ issuer: "clusterissuer/company" }, true],
  [{ issuer: "issuer/company" }, false],
  [{ namespace: "shop", certificate: "web", publicKeySha256: "ab" }, true],
  [{ namespace: "other", certificate: "web" }, false],
  [{ outcome: "Denied" }, false],
  [{ since: new Date(entry.time), until: new Date(entry.time) }, true],
  [{ since: new Date("2030-01-03") }, false],
  [{ until: new Date("2030-01-02") }, false],
])("the filter %j gives %s", (filter, matches) => {
  expect(matcherOf(filter)(entry)).toBe(matches);
});
