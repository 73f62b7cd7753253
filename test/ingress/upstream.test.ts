/** What haproxy-ingress's users rely on beyond the table of keys: its order of rules, old names and formats. */
import { createServer } from "node:http";
import { beforeAll, describe, expect, it } from "vitest";
import { ingress, type ServedFolder, serveFolder, service, startEcho } from "../harness/haproxy.js";
import { freePort, listen, type Manifest } from "../harness/index.js";

const frontingPort = freePort();
let proxy: ServedFolder;
let asked: Record<string, unknown> = {};

const FRONTEND = [
  "http-request deny if { var(req.path) -m str /by-path } || { var(req.host) -m str denied.test }",
  "http-request deny if { var(req.base) -m str 'plain.test#/by-base' }",
  "http-request deny if { path /by-backend } { var(req.backend) -m str default_web_80 default_late_80 }",
  "http-request deny if { path /by-namespace } { var(txn.namespace) -m str default }",
  "http-request set-header X-Real-IP 203.0.113.1 if { path /real }",
  "http-request allow if { path /office/door }",
  "http-request deny if { path_beg /office } !fronting-proxy",
  "http-request set-header X-Unset %[var(req.rootredir)]",
];

/** An Ingress with a rule for `www.NAME.test`, and the bare name under `tls` alone. */
function withBareName(name: string, keys: Record<string, string>, spec: Manifest = {}): Manifest {
  const made = ingress(name, { [`www.${name}.test/app`]: "web" }, { keys });
  return { ...made, spec: { ...made.spec, tls: [{ hosts: [`www.${name}.test`, `${name}.test`] }], ...spec } };
}

beforeAll(async () => {
  const auth = createServer(({ headers }, response) => {
    asked = headers;
    response.writeHead(headers.cookie ? 200 : 401).end();
  });
  const keys = {
    auth: {
      "auth-url": `http://127.0.0.1:${await listen(auth)}/`,
      "auth-signin": "https://login.test/?rd=https%%3A%%2F%%2F%[var(req.host)]%[path]",
      headers: "X-Original-URI: %[pathq]\nX-Captured: %[capture.req.uri]",
    },
    early: { "config-backend-early": "http-request deny if { var(req.path) -m str /no }" },
    late: { "config-backend-late": "http-request deny if { path /no } !https-request" },
    blind: { "config-backend": "http-request deny if { var(txn.pathID) -m str path01 }" },
    "blind-acl": { "config-backend": "acl one var(txn.pathID) -m str path01\nhttp-request deny if one" },
    "blind-return": { "config-backend": "http-request return status 403 if { var(txn.pathID) -m found }" },
    secret: { headers: "X-Home: %[env(HOME)]" },
    cors: { "cors-enable": "true", "cors-allow-origin": "https://a.test", "cors-allow-headers": "*" },
  };
  const defaultBackend = { service: { name: "other", port: { number: 80 } } };
  proxy = await serveFolder(
    {
      "all.yaml": [
        service("web", await startEcho("web")),
        service("other", await startEcho("other")),
        service("guarded", await startEcho("guarded")),
        ingress("plain", { "plain.test": "web", "denied.test": "web" }),
        Object.entries(keys).map(([name, own]) =>
          ingress(name, { [`${name}.test`]: "guarded" }, { keys: own }),
        ),
        withBareName("from", { "redirect-from": "from.test" }),
        ingress("solver", { "from.test/.well-known/acme-challenge/x": "other" }),
        withBareName("full", { "redirect-from": "full.test" }, { defaultBackend }),
        withBareName("through", { "ssl-passthrough": "true" }),
        withBareName("alias", { "server-alias": "alias.test", "app-root": "/app" }),
      ],
    },
    {
      flags: ["--disable-config-keywords="],
      keys: {
        "config-frontend": FRONTEND.join("\n"),
        "bind-fronting-proxy": `127.0.0.1:${frontingPort}`,
        ...{ "use-htx": "true", "nbproc-ssl": "0", "strict-host": "true" },
        "config-proxy": "_error404\n  http-request deny",
      },
    },
  );
  await proxy.answers("http://plain.test/", "web");
});

describe("a name that is only under tls", () => {
  it.each(["https://from.test", "http://from.test", "https://full.test"])(
    "%s is redirected to www",
    async (site) => {
      const { status, headers } = await proxy.get(`${site}/app?x`);
      expect([status, headers.location]).toEqual([302, `//www.${site.split("//")[1]}/app?x`]);
    },
  );

  it("is not passed through", async () => {
    expect((await proxy.get("https://through.test/")).certificate).toBeDefined();
    expect(proxy.program.output).not.toContain("needs the path / on through.test");
  });

  it("serves as an alias, with app-root though no rule takes the root", async () => {
    expect((await proxy.get("https://alias.test/app")).from).toBe("web");
    for (const host of ["alias.test", "www.alias.test"])
      expect((await proxy.get(`https://${host}/`)).headers.location).toBe("/app");
  });
});

it("shows an authentication service the headers of a key, not the client's own", async () => {
  const headers = { cookie: "a", "x-original-uri": "/forged" };
  const { seen } = await proxy.get("http://auth.test/page?x=1", { headers });
  expect(asked).toMatchObject({ "x-original-uri": "/page?x=1", "x-captured": "/page?x=1" });
  expect(seen?.headers["x-original-uri"]).toBe("/page?x=1");
});

it("fills in samples and %%, and tells of one that it will not", async () => {
  const { headers } = await proxy.get("http://auth.test/page");
  expect(headers.location).toBe("https://login.test/?rd=https%3A%2F%2Fauth.test/page");
  expect((await proxy.get("http://secret.test/")).seen?.headers["x-home"]).toBe("%[env(HOME)]");
  expect(await proxy.warning("secret", "UninterpretedValue")).toContain("%[env(HOME)]");
});

it("allows a named origin the headers that it asks for, where the key is *", async () => {
  const headers = { origin: "https://a.test", "access-control-request-headers": "x-one, x-two" };
  const answer = await proxy.get("http://cors.test/", { method: "OPTIONS", headers });
  expect(answer.headers["access-control-allow-headers"]).toBe("x-one, x-two");
});

describe("a snippet", () => {
  it.each([
    ["early.test/no", 403],
    ["early.test/", 200],
    ["late.test/no", 403],
    ["late.test/", 200],
    ["denied.test/", 403],
    ["plain.test/by-path", 403],
    ["plain.test/by-base", 403],
    ["plain.test/by-backend", 403],
    ["early.test/by-backend", 200],
    ["plain.test/by-namespace", 403],
    ["plain.test/office", 403],
    ["plain.test/office/door", 200],
  ])("answers %s with %i", async (address, status) => {
    expect((await proxy.get(`http://${address}`)).status).toBe(status);
  });

  it("knows the name of a backend that came with no reload", async () => {
    proxy.folder.write("new.yaml", [
      service("late", await startEcho("new")),
      ingress("new", { "new.test": "late" }),
    ]);
    await proxy.answers("http://new.test/", "new");
    expect((await proxy.get("http://new.test/by-backend")).status).toBe(403);
  });

  it("has the last word on X-Real-IP", async () => {
    expect((await proxy.get("http://plain.test/real")).seen?.headers["x-real-ip"]).toBe("203.0.113.1");
  });

  it("is told of a variable that is never set, and closes its route if it guards by one", async () => {
    await proxy.program.waitForOutput("config-frontend uses the variable req.rootredir");
    await proxy.program.waitForOutput("config-proxy names _error404");
    for (const name of ["blind", "blind-acl", "blind-return"]) {
      expect(await proxy.warning(name, "RouteClosed")).toContain("txn.pathID");
      expect((await proxy.get(`http://${name}.test/`)).status).toBe(503);
    }
  });
});

it("takes the keys of older releases", async () => {
  const options = { port: frontingPort, headers: { "x-forwarded-proto": "https" } };
  expect((await proxy.get("http://plain.test/office", options)).seen?.headers).toMatchObject(options.headers);
  expect(proxy.program.logs().filter(({ reason }) => reason === "UnsupportedKey")).toEqual([]);
});
