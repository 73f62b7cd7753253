import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { promisify } from "node:util";
import { beforeAll, describe, expect, it } from "vitest";
import {
  configMap,
  echo,
  type RequestOptions,
  type ServedFolder,
  secret,
  serveFolder,
  service,
  startEcho,
} from "../harness/haproxy.js";
import { type KeyPair, listen, makeCA, makeCertificate, openssl, tempFile } from "../harness/index.js";
import { hostsWith, nginxIngress, startObedient } from "./objects.js";

let proxy: ServedFolder;
let client: KeyPair;
let colleague: KeyPair;
let stranger: KeyPair;
let boundedCa: KeyPair;
let oldCa: KeyPair;
let expiredCa: KeyPair;
/** A CA that is used as a peer's own certificate. */
let pinned: KeyPair;
/** By the number of their intermediate CAs. Each ends with the root. */
let chains: KeyPair[];
const questions: { method?: string; url?: string; headers: Record<string, unknown> }[] = [];

const get = (address: string, options?: RequestOptions) => proxy.get(address, options);
const statusOf = async (host: string, options?: RequestOptions) =>
  (await get(`http://${host}.test/`, options)).status;
const bob = (password = "secret") => ({
  authorization: `Basic ${Buffer.from(`bob:${password}`).toString("base64")}`,
});

const AUTH_URL = "http://auth.default.svc.cluster.local/check";
const password = { "auth-type": "basic", "auth-secret": "users" };
const REALM = "Bob's 100%";
const digest = { "auth-type": "digest", "auth-secret": "digests", "auth-realm": REALM };
const md5 = (...parts: string[]) => createHash("md5").update(parts.join(":")).digest("hex");
const regex = { "use-regex": "true" };
const ca = { "auth-tls-secret": "default/ca" };

const verifying = (secretName: string) => ({
  "backend-protocol": "HTTPS",
  "proxy-ssl-verify": "on",
  "proxy-ssl-secret": secretName,
  "proxy-ssl-name": "inner.test",
  "proxy-next-upstream": "off",
});

/** Each of these closes its route, with a message that holds the text. */
const closed: Record<string, [Record<string, string>, string]> = {
  denying: [{ "configuration-snippet": "add_header A b; if ($arg_a) { return 403; }" }, '"if"'],
  "server-denying": [{ "server-snippet": "location /admin { deny all; }" }, '"location"'],
  "strange-variable": [{ "configuration-snippet": "add_header A $upstream_addr;" }, "$upstream_addr"],
  "two-lines": [{ "configuration-snippet": 'add_header A "b\\r\\nC: d";' }, "line break"],
  framing: [{ "configuration-snippet": "proxy_set_header Content-Length 0;" }, "proxy_set_header"],
  unfinished: [{ "configuration-snippet": "add_header A b" }, "semicolon"],
  walled: [{ "enable-modsecurity": "true" }, "ModSecurity"],
  digest: [{ ...password, "auth-type": "digest" }, "htdigest"],
  "other-realm": [{ ...digest, "auth-realm": "Elsewhere" }, "no user for the realm"],
  "no-users": [{ ...password, "auth-secret": "missing" }, "does not exist"],
  "far-users": [{ ...password, "auth-secret": "other/users" }, "another namespace"],
  mistyped: [{ "whitelist-source-range": "10.0.0.0/33" }, "allowlist-source-range"],
  emptied: [{ "whitelist-source-range": "" }, "allowlist-source-range"],
  misspelt: [{ "auth-uri": AUTH_URL }, "auth-uri"],
  "no-ca": [{ "auth-tls-secret": "default/missing" }, "does not exist"],
  circular: [{ "auth-url": "https://$host/oauth2/auth" }, "/oauth2/auth"],
  "auth-denying": [{ "auth-url": AUTH_URL, "auth-snippet": "return 200;" }, '"return"'],
  unverifiable: [{ "backend-protocol": "HTTPS", "proxy-ssl-verify": "on" }, "proxy-ssl-secret"],
  "deep-pinned": [{ ...verifying("pinned"), "proxy-ssl-verify-depth": "2" }, "proxy-ssl-verify-depth is 2"],
};

const guarded = {
  allow: { "whitelist-source-range": "127.0.1.0/24, ::1", "denylist-source-range": "127.0.1.9" },
  basic: { ...password, "auth-realm": "Bob's place" },
  mapped: { ...password, "auth-secret": "map", "auth-secret-type": "auth-map" },
  digested: { ...digest, "rewrite-target": "/inner" },
  "digest-or-address": { ...digest, "allowlist-source-range": "127.0.1.0/24", satisfy: "any" },
  "digest-or-asked": { ...digest, "auth-url": AUTH_URL, satisfy: "any" },
  both: { ...password, "allowlist-source-range": "127.0.1.0/24" },
  either: { ...password, "allowlist-source-range": "127.0.1.0/24", satisfy: "any" },
  "either-asked": {
    "auth-url": AUTH_URL,
    "auth-response-headers": "X-User",
    "allowlist-source-range": "127.0.1.0/24",
    satisfy: "any",
  },
  asked: {
    "auth-url": `${AUTH_URL}?for=$escaped_request_uri`,
    "auth-response-headers": "X-User, X-Groups",
    "auth-proxy-set-headers": "for-auth",
    "auth-snippet": "proxy_set_header X-From-Snippet $request_method;",
  },
  signed: {
    "auth-url": AUTH_URL,
    "auth-method": "POST",
    "auth-signin": "https://login.test/start",
    "auth-signin-redirect-param": "back",
    "auth-request-redirect": "/home",
    "auth-always-set-cookie": "true",
  },
  cached: { "auth-url": AUTH_URL, "auth-cache-key": "$http_x_key", "auth-cache-duration": "200 5m" },
  oauth: {
    "auth-url": "https://$host/oauth2/auth",
    "auth-signin": "https://$host/oauth2/start?rd=$escaped_request_uri",
  },
  minute: { "limit-rpm": "2", "limit-burst-multiplier": "2", "limit-whitelist": "127.0.1.1" },
  second: { "limit-rps": "2" },
  single: { "limit-connections": "1" },
  required: { ...ca, "auth-tls-pass-certificate-to-upstream": "true" },
  optional: { ...ca, "auth-tls-verify-client": "optional" },
  lenient: { ...ca, "auth-tls-verify-client": "optional_no_ca" },
  named: { ...ca, "auth-tls-match-cn": "CN=(alice|bob)", "auth-tls-error-page": "https://help.test/" },
  deep: { ...ca, "auth-tls-verify-depth": "2" },
  bundled: { "auth-tls-secret": "bundle" },
  "old-root": { "auth-tls-secret": "old-ca" },
  "expired-root": { "auth-tls-secret": "expired-ca" },
  pinning: { "auth-tls-secret": "pinned" },
  bounded: { "auth-tls-secret": "bounded-ca", "auth-tls-verify-depth": "2" },
  noted: { "mirror-target": "https://copy.test", "proxy-buffering": "on", "enable-modsecurity": "false" },
};

/** It answers with the status in `x-verdict`, and sets a cookie if `x-cookie` is there. */
async function startAuthService() {
  const server = createServer(({ method, url, headers }, response) => {
    questions.push({ method, url, headers });
    if (headers["x-cookie"]) response.setHeader("set-cookie", ["one=1", "two=2"]);
    const told = { "x-user": "bob", "x-other": "1", "www-authenticate": "Bearer" };
    response.writeHead(Number(headers["x-verdict"] ?? 401), told).end("private");
  });
  return { host: "127.0.0.1", port: await listen(server) };
}

/** A leaf with its whole chain, for each number of intermediate CAs from none to `most`. */
async function chainsUnder(root: KeyPair, most: number): Promise<KeyPair[]> {
  const found: KeyPair[] = [];
  let issuer = root;
  let above = root.cert;
  for (let depth = 0; depth <= most; depth++) {
    const leaf = await makeCertificate({ altNames: ["DNS:inner.test"], issuer });
    found.push({ ...leaf, cert: leaf.cert + above });
    issuer = await makeCA({ subject: `/CN=Intermediate ${depth + 1}`, issuer });
    above = issuer.cert + above;
  }
  return found;
}

/** A root without any extension. */
async function makeVersion1Root(days: number): Promise<KeyPair> {
  const pair = await makeCA();
  const request = await openssl(["req", "-new", "-key", pair.keyFile, "-subj", "/CN=Old CA"]);
  const cert = await openssl(["x509", "-req", "-signkey", pair.keyFile, "-days", String(days)], request);
  return { ...pair, cert, certFile: tempFile(cert) };
}

/** A Service that speaks TLS with this certificate. */
async function secureService(name: string, { cert, key }: KeyPair) {
  const port = await listen(createSecureServer({ cert, key }, echo(name)));
  return service(name, { host: "127.0.0.1", port });
}

beforeAll(async () => {
  const issuer = await makeCA();
  [boundedCa, oldCa, expiredCa, pinned, chains] = await Promise.all([
    makeCA({ maxPathLength: 0 }),
    makeVersion1Root(1),
    makeVersion1Root(-1),
    makeCA({ subject: "/CN=inner.test", keyUsage: false }),
    chainsUnder(issuer, 3),
  ]);
  const endpoints = await Promise.all(chains.map((chain, depth) => secureService(`depth-${depth}`, chain)));
  const toEachDepth = (host: string) =>
    Object.fromEntries(chains.map((_, depth) => [`${host}.test/${depth}`, `depth-${depth}`]));
  [client, colleague, stranger] = await Promise.all([
    makeCertificate({ subject: "/O=Shop/CN=bob", issuer }),
    makeCertificate({ subject: "/CN=eve", issuer }),
    makeCertificate({ subject: "/CN=bob" }),
  ]);
  const hash = (await openssl(["passwd", "-apr1", "secret"])).trim();
  const inOther = (manifest: { metadata?: object }) => ({
    ...manifest,
    metadata: { ...manifest.metadata, namespace: "other" },
  });
  proxy = await serveFolder(
    {
      "all.yaml": [
        ...service("web", await startObedient("web")),
        ...service("auth", await startAuthService()),
        ...service("guest", await startEcho("guest")).map(inOther),
        secret("users", { auth: `# People\r\nbob:${hash}:a comment\r\n` }),
        inOther(secret("users", { auth: `bob:${hash}` })),
        secret("digests", {
          auth: `eve:Another:${md5("eve", REALM, "secret")}\nbob:${REALM}:${md5("bob", REALM, "secret")}\n`,
        }),
        secret("map", { bob: `${hash}\n` }),
        secret("ca", { "ca.crt": issuer.cert }),
        secret("bounded-ca", { "ca.crt": boundedCa.cert }),
        secret("bundle", { "ca.crt": chains[3].cert.replace(/^.*?END CERTIFICATE-----\n/s, "") }),
        secret("expired-ca", { "ca.crt": expiredCa.cert }),
        secret("old-ca", { "ca.crt": oldCa.cert }),
        secret("pinned", { "ca.crt": pinned.cert }),
        ...endpoints.flat(),
        ...(await secureService("pinned", pinned)),
        nginxIngress("to-usual", toEachDepth("to-usual"), verifying("ca")),
        nginxIngress("to-deep", toEachDepth("to-deep"), {
          ...verifying("ca"),
          "proxy-ssl-verify-depth": "2",
        }),
        nginxIngress("to-pinned", { "to-pinned.test": "pinned" }, verifying("pinned")),
        nginxIngress("shallow", { "deep.test/shallow": "web" }, { ...ca, "auth-tls-verify-depth": "1" }),
        configMap("for-auth", { "X-Tenant": "$namespace" }),
        ...hostsWith(guarded),
        ...hostsWith(Object.fromEntries(Object.entries(closed).map(([name, [keys]]) => [name, keys]))),
        nginxIngress("oauth2-proxy", { "oauth.test/oauth2": "auth" }),
        nginxIngress("usurper", { "Exact oauth.test/oauth2/auth": "guest" }, {}, { namespace: "other" }),
        nginxIngress(
          "stricter",
          { "optional.test/required": "web" },
          { ...ca, "auth-tls-verify-client": "on" },
        ),
        // Of two Ingresses that are equally old, the first by name decides for the host.
        nginxIngress("selective", { "required.test/named": "web" }, { ...ca, "auth-tls-match-cn": "CN=bob" }),
        nginxIngress(
          "visitor",
          { "split.test/required": "guest" },
          { "auth-tls-verify-client": "on" },
          { namespace: "other" },
        ),
        nginxIngress("typo-open", { "typo.test": "web", "typo.test/admin/public/help": "web" }),
        nginxIngress(
          "typo",
          { "ImplementationSpecific typo.test/admin/(.*": "web" },
          { ...password, ...regex },
        ),
        nginxIngress("typo-unguarded", { "ImplementationSpecific typo.test/shop/(.*": "guest" }, regex),
        nginxIngress("open", { "split.test": "web", "split.test/kept": "web" }),
        nginxIngress("admin", { "split.test/admin": "web" }, password),
        nginxIngress("solver", { "basic.test/.well-known/acme-challenge/token": "web" }, password),
        nginxIngress(
          "intruder",
          { "ImplementationSpecific split.test/ke.*": "guest", "split.test/theirs": "guest" },
          { "use-regex": "true", "server-alias": "basic.test", "app-root": "/theirs" },
          { namespace: "other" },
        ),
        nginxIngress(
          "meddler",
          { "split.test/meddled": "guest" },
          { "server-snippet": "deny all;" },
          { namespace: "other" },
        ),
      ],
    },
    { flags: ["--ingress-nginx"] },
  );
  await proxy.answers("http://split.test/", "web");
});

it.each(Object.entries(closed))("closes %s.test, and says why", async (name, [, cause]) => {
  expect(await statusOf(name)).toBe(503);
  expect(await proxy.warning(name, "RouteClosed")).toContain(cause);
});

it("serves a route whose annotation guards nothing and has no effect, with a Warning", async () => {
  expect(await statusOf("noted")).toBe(200);
  expect(await proxy.warning("noted", "UnsupportedKey")).toContain("mirror-target");
});

it.each([
  ["allow", "127.0.1.1", {}, 200],
  ["allow", "127.0.1.9", {}, 403],
  ["allow", "127.0.0.1", { "x-forwarded-for": "127.0.1.1" }, 403],
  ["basic", "127.0.0.1", bob("wrong"), 401],
  ["mapped", "127.0.0.1", bob(), 200],
  ["mapped", "127.0.0.1", {}, 401],
  ["both", "127.0.1.1", {}, 401],
  ["both", "127.0.0.1", bob(), 403],
  ["both", "127.0.1.1", bob(), 200],
  ["either", "127.0.1.1", {}, 200],
  ["either", "127.0.0.1", bob(), 200],
  ["either", "127.0.0.1", {}, 401],
  ["either-asked", "127.0.0.1", {}, 401],
  ["either-asked", "127.0.0.1", { "x-verdict": "200" }, 200],
  ["asked", "127.0.0.1", { "x-verdict": "403" }, 403],
  ["asked", "127.0.0.1", { "x-verdict": "302" }, 500],
  ["signed", "127.0.0.1", { "x-verdict": "403" }, 403],
])("answers %s.test from %s with %j by %i", async (host, localAddress, headers, status) => {
  expect(await statusOf(host, { localAddress, headers })).toBe(status);
});

it("names its realm, hides the password from the endpoint, and lets ACME servers pass", async () => {
  expect((await get("http://basic.test/")).headers["www-authenticate"]).toContain("Bob's place");
  const { from, seen } = await get("http://basic.test/", { headers: bob() });
  expect([from, seen?.headers.authorization]).toEqual(["web", undefined]);
  expect((await get("http://basic.test/.well-known/acme-challenge/token")).from).toBe("web");
  expect((await get("http://basic.test/.well-known/acme-challenge/token/../../../x")).status).toBe(401);
});

it.each(["//admin", "/x/../admin", "/%61dmin", "/admin%2fx", "/x/%2e%2e/admin/"])(
  "guards /admin as %s too",
  async (path) => {
    expect((await get(`http://split.test${path}`)).status).toBe(401);
  },
);

it("closes what a guarded path with an invalid regular expression could have matched", async () => {
  const paths = ["/admin/users", "/ADMIN/", "//admin/x", "/admin/public/help", "/shop/a", "/"];
  const answers = await Promise.all(paths.map((path) => get(`http://typo.test${path}`)));
  expect(answers.map(({ status }) => status)).toEqual([503, 503, 503, 200, 200, 200]);
  expect(await proxy.warning("typo", "RefusedByProxy")).toContain("begin with /admin/ are closed");
});

it("lets another namespace add a path to a host, and change nothing else", async () => {
  const from = async (path: string) => (await get(`http://split.test${path}`)).from;
  expect([await from("/theirs"), await from("/kept"), await from("/")]).toEqual(["guest", "web", "web"]);
  expect((await get("http://split.test/ADMIN")).from).toBe("web");
  expect((await get("http://split.test/meddled")).status).toBe(503);
  expect(await proxy.warning("intruder", "MisplacedKey")).toContain("another namespace");
  expect((await get("http://basic.test/theirs")).status).toBe(401);
});

describe("digest authentication", () => {
  async function curl(host: string, login: string, ...flags: string[]): Promise<string> {
    const target = ["--connect-to", `::127.0.0.1:${proxy.httpsPort}`, `https://${host}.test/a%20b?c=d,e`];
    const options = ["-sk", "--noproxy", "*", "--digest", "-u", login, "-w", " %{http_code}", ...flags];
    return (await promisify(execFile)("curl", [...options, ...target])).stdout;
  }

  async function credentials(uri: string, change = (nonce: string) => nonce) {
    const challenge = (await get("http://digested.test/")).headers["www-authenticate"] ?? "";
    const nonce = change(/nonce="(\w+)"/.exec(challenge)?.[1] ?? "");
    return (nc: string) => {
      const response = md5(md5("bob", REALM, "secret"), nonce, nc, 'c"d', "auth", md5("GET", uri));
      const fields = `nonce="${nonce}", uri="${uri}", qop=auth, nc=${nc}, cnonce="c\\"d", response="${response}"`;
      return { headers: { authorization: `Digest username="bob", realm="${REALM}", ${fields}` } };
    };
  }

  it.each([
    ["digested", "bob:secret", ["--http1.1"], 200],
    ["digested", "bob:secret", ["--http2", "-d", "text"], 200],
    ["digested", "bob:wrong", [], 401],
    ["digested", "eve:secret", [], 401],
    ["digested", "bob:secret", ["--no-digest", "--basic"], 401],
    ["digest-or-address", "bob:secret", [], 200],
    ["digest-or-address", "bob:wrong", [], 401],
    ["digest-or-address", "bob:wrong", ["--interface", "127.0.1.1"], 200],
    ["digest-or-asked", "bob:secret", [], 200],
  ])("answers curl at %s.test as %s with %j by %i", async (host, login, flags, status) => {
    const output = await curl(host, login, ...flags);
    expect(output).toMatch(new RegExp(` ${status}$`));
    expect(output).not.toContain('"authorization"');
  });

  it("keeps the connection after a challenge, so that the answer reaches the same replica", async () => {
    expect(await curl("digested", "bob:secret", "--http1.1", "-w", " %{num_connects}")).toMatch(/} 1$/);
  });

  it("takes credentials once, for their own target, and with a nonce of its own", async () => {
    const outcome = async (path: string, options: RequestOptions) => {
      const { status, headers } = await get(`http://digested.test${path}`, options);
      return headers["www-authenticate"]?.endsWith("stale=true") ? "stale" : status;
    };
    const use = await credentials("/a");
    expect(await outcome("/a", use("00000001"))).toBe(200);
    expect(await outcome("/a", use("00000001"))).toBe("stale");
    expect(await outcome("/b", use("00000002"))).toBe(401);
    expect(await outcome("/a", use("00000002"))).toBe(200);
    const forged = await credentials("/a", (nonce) => `${nonce.slice(0, 24)}${"0".repeat(32)}`);
    expect(await outcome("/a", forged("00000001"))).toBe("stale");
  });

  it.each(["Digest", 'Digest username="bob', 'Digest username="bob", response=""', "Digest =,=,"])(
    "refuses the header %s",
    async (authorization) => {
      expect(await statusOf("digested", { headers: { authorization } })).toBe(401);
    },
  );
});

describe("auth-url", () => {
  it("tells the service of the request, and the endpoint of the user", async () => {
    const headers = { "x-verdict": "204", "x-groups": "forged", "x-original-url": "forged", cookie: "a=b" };
    const { seen } = await get("http://asked.test/a?b=c", { method: "PUT", body: "text", headers });
    expect(questions.at(-1)).toMatchObject({
      method: "GET",
      url: "/check?for=%2Fa%3Fb%3Dc",
      headers: {
        host: "auth.default.svc.cluster.local",
        cookie: "a=b",
        "x-original-url": "http://asked.test/a?b=c",
        "x-original-method": "PUT",
        "x-auth-request-redirect": "/a?b=c",
        "x-request-id": seen?.headers["x-request-id"],
        "x-tenant": "default",
        "x-from-snippet": "PUT",
      },
    });
    expect([seen?.headers["x-user"], seen?.headers["x-groups"], seen?.headers["x-other"]]).toEqual([
      "bob",
      undefined,
      undefined,
    ]);
  });

  it("passes on a 401 with its challenge and without its body, or redirects to sign in", async () => {
    expect(await get("http://asked.test/")).toMatchObject({
      status: 401,
      body: "",
      headers: { "www-authenticate": "Bearer" },
    });
    const { status, headers } = await get("https://signed.test/a?b");
    expect([status, headers.location]).toEqual([
      302,
      "https://login.test/start?back=https://signed.test%2Fa%3Fb",
    ]);
    expect(questions.at(-1)).toMatchObject({
      method: "POST",
      headers: { "x-auth-request-redirect": "/home" },
    });
  });

  it("hands the service's cookies to the client, with an error only if asked", async () => {
    const cookies = async (host: string, status: string) =>
      (
        await get(`http://${host}.test/`, {
          headers: { "x-verdict": "200", "x-cookie": "1", "x-status": status },
        })
      ).headers["set-cookie"];
    expect(await cookies("asked", "200")).toEqual(["one=1", "two=2"]);
    expect(await cookies("asked", "500")).toBeUndefined();
    expect(await cookies("signed", "500")).toEqual(["one=1", "two=2"]);
  });

  it("believes no user's name from a client that its address lets in", async () => {
    const { from, seen } = await get("http://either-asked.test/", {
      localAddress: "127.0.1.1",
      headers: { "x-user": "root" },
    });
    expect([from, seen?.headers["x-user"]]).toEqual(["web", undefined]);
  });

  it("remembers the listed answers by their key", async () => {
    const ask = (key: string, verdict: string) =>
      statusOf("cached", { headers: { "x-key": key, "x-verdict": verdict } });
    const before = questions.length;
    for (let turn = 0; turn < 80; turn++) expect(await ask("one", "200")).toBe(200);
    // Each of HAProxy's threads, of which there are at most 64, asks once.
    expect(questions.length - before).toBeLessThanOrEqual(64);
    expect([await ask("two", "401"), await ask("two", "200")]).toEqual([401, 200]);
  });

  it("finds oauth2-proxy under $host, and asks no other namespace that has the path", async () => {
    expect((await get("https://oauth.test/a")).headers.location).toBe(
      "https://oauth.test/oauth2/start?rd=%2Fa",
    );
    expect((await get("https://oauth.test/a", { headers: { "x-verdict": "202" } })).from).toBe("web");
    expect(questions.at(-1)).toMatchObject({ url: "/oauth2/auth", headers: { host: "oauth.test" } });
  });
});

describe("limits", () => {
  it("lets a burst pass, and counts each address for itself", async () => {
    const statuses = async (localAddress: string) => {
      const found: number[] = [];
      for (let turn = 0; turn < 7; turn++) found.push(await statusOf("minute", { localAddress }));
      return found;
    };
    expect(await statuses("127.0.2.1")).toEqual([200, 200, 200, 200, 200, 503, 503]);
    expect(await statuses("127.0.2.2")).toContain(200);
    expect(await statuses("127.0.1.1")).not.toContain(503);
  });

  it("lets requests in again at the rate, while the client goes on asking", async () => {
    const burst = await Promise.all(Array.from({ length: 40 }, () => statusOf("second")));
    expect(burst.filter((status) => status === 200).length).toBeGreaterThanOrEqual(11);
    expect(burst).toContain(503);
    await proxy.answers("http://second.test/", "web");
  });

  it("refuses a second request while one is in hand", async () => {
    const slow = () => statusOf("single", { headers: { "x-wait": "1500" } });
    expect((await Promise.all([slow(), slow()])).sort()).toEqual([200, 503]);
  });
});

describe("client certificates", () => {
  const ask = (host: string, clientCertificate?: KeyPair, more?: RequestOptions) =>
    get(`https://${host}.test/`, {
      clientCertificate,
      headers: { "ssl-client-subject-dn": "CN=forged" },
      ...more,
    });

  it("tells the endpoint who the client is", async () => {
    const { seen } = await ask("required", client);
    expect(seen?.headers).toMatchObject({
      "ssl-client-verify": "SUCCESS",
      "ssl-client-subject-dn": "CN=bob,O=Shop",
      "ssl-client-issuer-dn": "CN=Test CA",
    });
    expect(decodeURIComponent(String(seen?.headers["ssl-client-cert"]))).toBe(client.cert);
    const { headers } = (await ask("optional")).seen ?? {};
    expect([headers?.["ssl-client-verify"], headers?.["ssl-client-subject-dn"]]).toEqual(["NONE", undefined]);
    expect((await ask("lenient", stranger)).seen?.headers["ssl-client-verify"]).toMatch(/^FAILED:/);
  });

  it.each([
    ["stricter", "optional.test/required", "auth-tls-verify-client"],
    ["selective", "required.test/named", "auth-tls-match-cn"],
    ["shallow", "deep.test/shallow", "auth-tls-verify-depth"],
    ["visitor", "split.test/required", "auth-tls-verify-client"],
  ])("closes the path of %s, which asks for more than its host does", async (name, address, cause) => {
    expect((await get(`https://${address}`, { clientCertificate: colleague })).status).toBe(503);
    expect(await proxy.warning(name, "RouteClosed")).toContain(cause);
  });

  it.each([
    ["required", [200, 200, 400, 400]],
    ["deep", [200, 200, 200, 400]],
    ["bundled", [200, 200, 400, 400]],
  ])("holds the chains of %s.test to its depth", async (host, wanted) => {
    const answers = await Promise.all(chains.map((chain) => ask(host, chain)));
    expect(answers.map(({ status }) => status)).toEqual(wanted);
  });

  it("holds a root of version 1 to the depth, and keeps a root's own stricter limit", async () => {
    const statuses = async (host: string, root: KeyPair) => {
      const answers = await Promise.all((await chainsUnder(root, 2)).map((chain) => ask(host, chain)));
      return answers.map(({ status }) => status);
    };
    expect(await statuses("old-root", oldCa)).toEqual([200, 200, 400]);
    expect(await statuses("bounded", boundedCa)).toEqual([200, 400, 400]);
  });

  it("lets in a client whose own certificate is a valid root of that host", async () => {
    expect((await ask("pinning", pinned)).seen?.headers["ssl-client-verify"]).toBe("SUCCESS");
    expect((await ask("old-root", oldCa)).status).toBe(200);
    expect((await ask("expired-root", expiredCa)).status).toBe(400);
    expect((await ask("required", pinned)).status).toBe(400);
    expect((await ask("pinning", await makeCA({ subject: "/CN=inner.test" }))).status).toBe(400);
  });

  it("refuses the others", async () => {
    const answers = [
      await ask("required"),
      await ask("required", stranger),
      await ask("optional", stranger),
      await get("http://required.test/"),
      await ask("required", client, { servername: "optional.test" }),
      await ask("named", colleague),
      await ask("named"),
      await ask("named", client),
    ];
    expect(answers.map(({ status }) => status)).toEqual([400, 400, 400, 400, 421, 403, 302, 200]);
  });
});

describe("the chain of an endpoint", () => {
  it.each([
    ["to-usual", [200, 200, 503, 503]],
    ["to-deep", [200, 200, 200, 503]],
  ])("is held to the depth of %s.test", async (host, wanted) => {
    const answers = await Promise.all(chains.map((_, depth) => get(`http://${host}.test/${depth}`)));
    expect(answers.map(({ status }) => status)).toEqual(wanted);
  });

  it("may be a root alone, with a Warning that the depth does not hold", async () => {
    expect((await get("http://to-pinned.test/")).from).toBe("pinned");
    expect(await proxy.warning("to-pinned", "UnsupportedKey")).toContain("a chain of any length");
  });
});
