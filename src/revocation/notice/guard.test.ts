import { promisify } from "node:util";
import { expect, it } from "vitest";
import { checkedUrl, guardedLookup } from "./guard.js";

// Neither function opens a connection, and the resolver is a table.

it.each([
  ["http://169.254.1.2/a.crl", "link-local"],
  ["http://0xa9fe0102/a.crl", "link-local"],
  ["http://[::ffff:169.254.1.2]/a.crl", "link-local"],
  ["https://[fe80::1]/", "link-local"],
  ["ldap://ca.test/cn=crl", "only HTTP"],
  ["file:///a.crl", "only HTTP"],
  ["a.crl", "only HTTP"],
])("the address %s is refused: %s", (url, words) => {
  expect(() => checkedUrl(url)).toThrow(words);
});

it("a name is refused if any of its addresses is link-local", async () => {
  const table = { "ca.test": ["192.0.2.1"], "mixed.test": ["192.0.2.1", "169.254.1.2"] };
  const lookup = promisify(
    guardedLookup(async (host) => table[host].map((address) => ({ address, family: 4 }))),
  );
  expect(await lookup("ca.test", { all: true })).toEqual([{ address: "192.0.2.1", family: 4 }]);
  await expect(lookup("mixed.test", { all: true })).rejects.toThrow("link-local");
});
