/** Keys that worked in release 0.1.0, in ways that haproxy-ingress's order of rules and formats could break. */
import { createServer } from "node:http";
import { beforeAll, expect, it } from "vitest";
import { ingress, type ServedFolder, serveFolder, service, startEcho } from "../harness/haproxy.js";
import { listen } from "../harness/index.js";

const VALID = "Bearer valid";
let proxy: ServedFolder;

beforeAll(async () => {
  const auth = createServer(({ headers }, response) => {
    response.writeHead(headers.authorization?.startsWith(VALID) ? 200 : 401).end();
  });
  const guarded = { "auth-url": `http://127.0.0.1:${await listen(auth)}/` };
  const keys = {
    plain: {},
    hidden: { ...guarded, "request-del-headers": "Authorization" },
    fixed: { ...guarded, headers: `Authorization: ${VALID}-of-the-proxy` },
    copied: { ...guarded, headers: "Authorization: Bearer %[req.cook(token)]" },
    replaced: {
      "request-del-headers": "x-one, X-Old",
      "request-add-headers": "X-One: ours\nX-New: %[req.hdr(x-old)]",
      "response-del-headers": "X-Sale",
    },
    quoted: { "response-set-headers": 'Clear-Site-Data: "cookies"\nX-Words: "a b"' },
    snippet: { "config-backend": "http-after-response set-header X-Sale none" },
  };
  proxy = await serveFolder(
    {
      "all.yaml": [
        service("web", await startEcho("web")),
        Object.entries(keys).map(([name, own]) => ingress(name, { [`${name}.test`]: "web" }, { keys: own })),
      ],
    },
    {
      flags: ["--disable-config-keywords="],
      keys: {
        "response-set-headers": "X-Sale: 50%off\nX-Status: %ST",
        "config-frontend": "http-request deny if { req.hdr_ip(X-Forwarded-For) 203.0.113.9 }",
        "syslog-endpoint": "stdout",
        "http-log-format": "month=%[int(0),utime(%b)] backend=%b",
      },
    },
  );
  await proxy.answers("http://plain.test/", "web");
});

it("shows auth-url the credentials that are kept from the endpoint", async () => {
  const { status, seen } = await proxy.get("http://hidden.test/", { headers: { authorization: VALID } });
  expect([status, seen?.headers.authorization]).toEqual([200, undefined]);
});

it("does not let a client pass auth-url with the credentials that are set for the endpoint", async () => {
  expect((await proxy.get("http://fixed.test/")).status).toBe(401);
  const { seen } = await proxy.get("http://fixed.test/", { headers: { authorization: VALID } });
  expect(seen?.headers.authorization).toBe(`${VALID}-of-the-proxy`);
});

it("shows auth-url credentials that are made from the request", async () => {
  expect((await proxy.get("http://copied.test/", { headers: { cookie: "token=valid" } })).status).toBe(200);
});

it("replaces a header that is both removed and added, unless only the removal is the Ingress's", async () => {
  const { seen, headers } = await proxy.get("http://replaced.test/", {
    headers: { "x-one": "theirs", "x-old": "moved" },
  });
  expect(seen?.headers).toMatchObject({ "x-one": "ours", "x-new": "moved" });
  expect([seen?.headers["x-old"], headers["x-sale"]]).toEqual([undefined, undefined]);
});

it("keeps the quotes of a header that needs them", async () => {
  const { headers } = await proxy.get("http://quoted.test/");
  expect(headers).toMatchObject({ "clear-site-data": '"cookies"', "x-words": "a b" });
});

it("sends a stray percent sign of the ConfigMap as text, and tells of it", async () => {
  const { headers } = await proxy.get("http://plain.test/");
  expect(headers).toMatchObject({ "x-sale": "50%off", "x-status": "200" });
  expect(await proxy.warning("haproxy", "UninterpretedValue")).toContain("%off");
});

it("gives a snippet the last word on the headers of an answer", async () => {
  expect((await proxy.get("http://snippet.test/")).headers["x-sale"]).toBe("none");
});

it("shows a frontend's snippet the X-Forwarded-For that came, and then replaces it", async () => {
  const from = (address: string) =>
    proxy.get("http://plain.test/", { headers: { "x-forwarded-for": address } });
  expect((await from("203.0.113.9")).status).toBe(403);
  expect((await from("203.0.113.1")).seen?.headers).toMatchObject({
    "x-forwarded-for": "127.0.0.1",
    "x-original-forwarded-for": "203.0.113.1",
  });
});

it("tells a month from a backend's name in a log format", async () => {
  await proxy.program.until(() => {
    expect(proxy.program.output).toContain("month=Jan backend=default_web_80");
  });
});
