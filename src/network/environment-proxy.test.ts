import { expect, it } from "vitest";
import { environmentProxy } from "./environment-proxy.js";

it.each([
  ["https://api.a.test", "", true],
  ["https://api.a.test", "b.test, A.test", false],
  ["https://api.a.test", ".a.test", false],
  ["https://a.test", ".a.test", true],
  ["https://nota.test", "a.test", true],
  ["https://a.test:6443", "a.test:6443", false],
  ["https://a.test", "a.test:6443", true],
  ["https://192.0.2.9", "192.0.2.0/24", false],
  ["https://192.0.2.9", "192.0.2.0/29,192.0.2.0/99", true],
  ["https://[2001:db8::1]", "2001:db8::/32", false],
  ["https://[2001:db8::1]", "2001:DB8:0::1", false],
  ["https://[2001:db8::1]:8443", "[2001:db8::1]:8443", false],
  ["https://192.0.2.9", "192.0.2.9:8443, 2.9", true],
  ["https://localhost", "", false],
  ["https://127.0.0.1:6443", "", false],
  ["https://a.test", "*", false],
  ["http://a.test", "", false],
])("%s with NO_PROXY=%j goes through HTTPS_PROXY: %s", (server, NO_PROXY, proxied) => {
  const proxy = environmentProxy(new URL(server), { HTTPS_PROXY: "proxy.test:3128", NO_PROXY });
  expect(proxy).toBe(proxied ? "http://proxy.test:3128" : undefined);
});
