import fc from "fast-check";
import { beforeAll, describe, expect, it } from "vitest";
import { isLong, seed } from "../faults/chance.js";
import { gateway, gatewayClass, http, https, prefix, route, to } from "../gateway/objects.js";
import {
  ingress,
  type ServedFolder,
  secret,
  serveFolder,
  service,
  startEcho,
  tlsSecret,
} from "../harness/haproxy.js";
import { freePort, type KeyPair, type Manifest, makeCA, makeCertificate } from "../harness/index.js";
import { nginxIngress } from "../ingress-nginx/objects.js";

const TOKEN = "/.well-known/acme-challenge/token";
const SHARED = ["--ingress-nginx"];
const EXCLUSIVE = [...SHARED, "--disable-host-sharing"];
const TCP_PORT = freePort();
const REGEX = { "path-type": "regex" };

/** Objects of a namespace. Those of `owner` are older, though their namespace sorts later. */
function within(namespace: "owner" | "guest", ...objects: (Manifest | Manifest[])[]): Manifest[] {
  const creationTimestamp = namespace === "owner" ? "2020-01-01T00:00:00Z" : "2021-01-01T00:00:00Z";
  return objects
    .flat()
    .map((object) => ({ ...object, metadata: { namespace, creationTimestamp, ...object.metadata } }));
}

let client: KeyPair;
let guestCa: KeyPair;
let files: Record<string, Manifest[]>;
let shared: ServedFolder;
let exclusive: ServedFolder;
let step = 0;

beforeAll(async () => {
  const ca = await makeCA();
  guestCa = await makeCA();
  client = await makeCertificate({ subject: "/CN=client", issuer: ca });
  const altNames = ["*.t.test", "*.wild.test", "*.gw.test"].map((name) => `DNS:${name}`);
  const basics = async (name: string, authority: KeyPair) => [
    ...service("app", await startEcho(name)),
    tlsSecret("tls", await makeCertificate({ subject: `/CN=${name}`, altNames })),
    secret("ca", { "ca.crt": authority.cert }),
  ];
  const on = (hostname: string) => ({ hostnames: [hostname], rules: [to("app")] });
  const open = { allowedRoutes: { namespaces: { from: "All" } } };
  const listeners = [
    http(),
    http({ name: "open", hostname: "open.t.test", ...open }),
    https("gateway.t.test", [{ name: "tls" }]),
    http({ name: "wild", hostname: "*.gw.test" }),
  ];

  files = {
    "class.yaml": [gatewayClass()],
    "marker.yaml": service("marker", await startEcho("marker")),
    "basics.yaml": within("guest", await basics("guest", guestCa)),
    "owner.yaml": within(
      "owner",
      await basics("owner", ca),
      ingress("mutual", { "mutual.t.test": "app" }, { tls: "tls", keys: { "auth-tls-secret": "ca" } }),
      ingress("plain", { "plain.t.test/api": "app", "Exact plain.t.test/page": "app" }),
      ingress("named", { "named.t.test": "app" }, { tls: "tls", keys: { "server-alias": "alias.t.test" } }),
      ingress("bare", { "bare.t.test": "app" }, { tls: true, keys: { "redirect-from": "old.t.test" } }),
      ingress("regex", { "ImplementationSpecific regex.t.test/api/v[0-9]": "app" }, { keys: REGEX }),
      nginxIngress(
        "nginx",
        { "nginx.t.test": "app" },
        { "auth-tls-secret": "owner/ca" },
        { tls: "tls", namespace: "owner" },
      ),
      ingress("wild", { "*.wild.test/api": "app" }, { tls: "tls" }),
      ingress("tcp", { "/": "app" }, { keys: { "tcp-service-port": String(TCP_PORT) } }),
      gateway(listeners),
      ["gateway.t.test", "routed.t.test", "open.t.test", "*.gw.test"].map((host, index) =>
        route("HTTPRoute", `web-${index}`, on(host)),
      ),
    ),
  };
  [shared, exclusive] = await Promise.all([
    serveFolder(files, { flags: SHARED }),
    serveFolder(files, { flags: EXCLUSIVE }),
  ]);
  for (const proxy of [shared, exclusive]) await proxy.answers("http://routed.t.test/", "owner");
});

/** Replaces the guest's objects, and waits until the proxy serves them. */
async function visit(proxy: ServedFolder, ...objects: Manifest[]): Promise<void> {
  async function serveMarker(keys?: Record<string, string>): Promise<void> {
    const marker = `step-${++step}.marker/marker`;
    const marked = ingress("marker", { [marker]: "marker" }, { keys });
    proxy.folder.write("guest.yaml", [...within("guest", objects), marked]);
    await proxy.answers(`http://${marker}`, "marker");
  }
  // Objects that wait for a Secret come after the first marker. The second has a new match, so it takes a reload.
  await serveMarker();
  await serveMarker({ "http-header-match-regex": `host: marker|${step}` });
}

/** All that a client sees of an address, with its certificate and without. */
async function outcomeOf(proxy: ServedFolder, address: string): Promise<string> {
  const outcomes = (/\/\/(mutual|nginx)/.test(address) ? [undefined, client] : [undefined]).map(
    (clientCertificate) =>
      proxy.get(address, { clientCertificate }).then(
        ({ status, from, headers, certificate }) => [status, from, headers.location, certificate?.subject.CN],
        () => ["closed"],
      ),
  );
  return `${address}: ${(await Promise.all(outcomes)).join(" ")}`;
}

function outcomesOf(proxy: ServedFolder, addresses: readonly string[]): Promise<string[]> {
  const tcp = proxy.get("http://tcp/", { port: TCP_PORT }).then(({ from }) => `tcp: ${from}`, String);
  return Promise.all([...addresses.map((address) => outcomeOf(proxy, address)), tcp]);
}

const HOSTS = ["mutual", "plain", "named", "alias", "bare", "old", "regex", "gateway", "routed", "nginx"].map(
  (name) => `${name}.t.test`,
);
const PATHS = ["/", "/api", "/api/", "/API", "/page", "/x", "/api/v1"];
const GUEST_KEYS: Record<string, string>[] = [
  { "auth-tls-verify-client": "off" },
  { "auth-tls-secret": "missing" },
  { "auth-tls-secret": "ca" },
  { "auth-tls-error-page": "https://guest.test/" },
  { "ssl-passthrough": "true" },
  { "ssl-always-add-https": "true" },
  { "ssl-options-host": "ssl-max-ver TLSv1.0" },
  { "tls-alpn": "other" },
  { "app-root": "/guest" },
  { "http-header-match-regex": "host: .*" },
  { "server-alias": HOSTS.join() },
  { "server-alias-regex": ".*" },
  { "redirect-from": `${HOSTS.join()},a.wild.test` },
  { "redirect-from-regex": ".*" },
  { "redirect-from-code": "301" },
  { "tcp-service-port": String(TCP_PORT), "tcp-service-proxy-protocol": "true" },
  REGEX,
];
const NGINX_KEYS: Record<string, string>[] = [
  { "auth-tls-verify-client": "off" },
  { "auth-tls-secret": "guest/ca" },
  { "use-regex": "true" },
  { "app-root": "/guest" },
  { "server-alias": HOSTS.join() },
  { canary: "true", "canary-weight": "100" },
  { "ssl-ciphers": "none" },
];

/** Objects of the second namespace, which name these hosts. */
function visitors(hosts: readonly string[]): fc.Arbitrary<Manifest[]> {
  const host = fc.constantFrom(...hosts, "*.t.test", "");
  const rule = fc.tuple(
    fc.constantFrom("Prefix", "Exact", "ImplementationSpecific"),
    host,
    fc.constantFrom(...PATHS, "/.*", "/x)?(.*", "/x|/"),
  );
  const anIngress = fc.record({
    rules: fc.array(rule, { minLength: 2, maxLength: 6 }),
    keys: fc.shuffledSubarray(GUEST_KEYS, { maxLength: 3 }),
    tls: fc.constantFrom("tls", undefined),
    hasDefault: fc.boolean(),
    nginxKeys: fc.option(fc.shuffledSubarray(NGINX_KEYS, { maxLength: 2 }), { freq: 2 }),
  });
  const aGateway = fc.record({ host, path: fc.constantFrom(...PATHS), isSecure: fc.boolean() });

  return fc
    .tuple(fc.array(anIngress, { minLength: 6, maxLength: 10 }), fc.array(aGateway, { maxLength: 3 }))
    .map(([ingresses, gateways]) => [
      ...ingresses.map(({ rules, keys, tls, hasDefault, nginxKeys }, index) => {
        const routes = Object.fromEntries(
          rules.map(([type, name, path]) => [`${type} ${name}${path}`, "app"]),
        );
        const made = nginxKeys
          ? nginxIngress(`in-${index}`, routes, Object.assign({}, ...nginxKeys), { tls, namespace: "guest" })
          : ingress(`in-${index}`, routes, { tls, keys: Object.assign({}, ...keys) });
        if (hasDefault) made.spec.defaultBackend = { service: { name: "app", port: { number: 80 } } };
        return made;
      }),
      ...gateways.flatMap(({ host, path, isSecure }, index) => {
        const [name, hostname] = [`gw-${index}`, host || undefined];
        const rules = [to("app", { ...prefix(path), method: "GET" })];
        return [
          gateway([isSecure ? https(hostname, [{ name: "tls" }]) : http({ hostname })], {}, name),
          route("HTTPRoute", name, { parentRefs: [{ name }], rules }),
        ];
      }),
    ]);
}

async function expectNoChange(proxy: ServedFolder, hosts: string[], addresses: string[]): Promise<void> {
  await visit(proxy);
  const before = await outcomesOf(proxy, addresses);
  expect(before.join()).toContain("200,owner");
  await fc.assert(
    fc.asyncProperty(visitors(hosts), async (objects) => {
      await visit(proxy, ...objects);
      expect(await outcomesOf(proxy, addresses)).toEqual(before);
    }),
    { seed, numRuns: isLong ? 40 : 4, endOnFailure: true },
  );

  // Who has each host was kept up change by change, and must be what a fresh start finds.
  const everywhere = [...hosts, "other.t.test"].flatMap((host) => [`http://${host}/x`, `https://${host}/x`]);
  const kept = await outcomesOf(proxy, everywhere);
  await proxy.program.stop();
  await proxy.start(proxy === exclusive ? EXCLUSIVE : SHARED);
  expect(await outcomesOf(proxy, everywhere)).toEqual(kept);
}

describe("with sharing forbidden", () => {
  it("lets no object of a second namespace change what the first one's hosts answer", async () => {
    const hosts = [...HOSTS, "open.t.test", "a.wild.test", "a.gw.test", "a.b.gw.test"];
    const addresses = hosts.flatMap((host) =>
      ["/", "/api", "/x"].flatMap((path) => [`http://${host}${path}`, `https://${host}${path}`]),
    );
    await expectNoChange(exclusive, [...hosts, "*.wild.test"], addresses);
  });

  it("tells both, and serves the second namespace's own hosts and ACME solvers", async () => {
    await visit(
      exclusive,
      ingress("extra", { "plain.t.test/x": "app", "own.t.test": "app" }),
      ingress("solver", { [`Exact plain.t.test${TOKEN}`]: "app" }),
    );
    await exclusive.answers("http://own.t.test/", "guest");
    await exclusive.answers(`http://plain.t.test${TOKEN}`, "guest");
    expect(await exclusive.warning("extra", "RouteConflict")).toBe(
      "plain.t.test is taken by the Ingress owner/plain, and hosts are not shared",
    );
    expect(await exclusive.warning("plain", "RouteConflict")).toContain("guest/extra");
  });
});

describe("with sharing allowed", () => {
  it("lets no object of a second namespace change the answer on a path that the owner names", async () => {
    const secure = ["mutual", "named", "alias", "gateway", "nginx"].map((name) => `https://${name}.t.test/`);
    const roots = HOSTS.filter((host) => !/^(plain|regex)/.test(host)).map((host) => `http://${host}/`);
    const paths = ["plain.t.test/api", "plain.t.test/api/", "plain.t.test/page", "regex.t.test/api/v1"];
    const addresses = [...secure, ...roots, ...paths.map((path) => `http://${path}`), "http://open.t.test/"];
    await expectNoChange(shared, [...HOSTS, "open.t.test"], addresses);
  });

  it("serves a guest's path under the owner's host keys, and tells both", async () => {
    const keys = { "auth-tls-verify-client": "off", "app-root": "/x" };
    await visit(shared, ingress("lax", { "mutual.t.test/x": "app" }, { keys, tls: "tls" }));
    for (const path of ["/", "/x"]) await shared.answers(`https://mutual.t.test${path}`, 496);
    const answer = await shared.answers("https://mutual.t.test/x", "guest", { clientCertificate: client });
    expect(answer.certificate?.subject.CN).toBe("owner");

    await shared.program.waitForOutput(
      "auth-tls-verify-client is ignored: mutual.t.test belongs to the Ingress",
    );
    await shared.program.waitForOutput("guest/lax sets auth-tls-verify-client for mutual.t.test");
    expect(await shared.warning("lax", "HostShared")).toContain("owner/mutual");
    expect(await shared.warning("mutual", "HostShared")).toContain("guest/lax");
  });

  it("gives a guest the paths below the owner's, and never the owner's own", async () => {
    await visit(
      shared,
      ingress("thief", { "bare.t.test": "app" }, { keys: { "http-header-match-regex": "host: .*" } }),
      ingress("below", { "plain.t.test/api/v2": "app", "plain.t.test": "app", "alias.t.test/x": "app" }),
      ingress("digits", { "ImplementationSpecific named.t.test/n/[0-9]+": "app" }, { keys: REGEX }),
    );
    await shared.answers("https://bare.t.test/any", "owner");
    await shared.answers("http://plain.t.test/api/v1", "owner");
    for (const path of ["plain.t.test/api/v2", "plain.t.test/", "alias.t.test/x"])
      await shared.answers(`http://${path}`, "guest");
    await shared.answers("https://named.t.test/n/1", "guest");
    expect(await shared.warning("thief", "RouteConflict")).toBe(
      "the path / of bare.t.test is taken by the Ingress owner/bare",
    );
    expect(await shared.warning("bare", "RouteConflict")).toContain("guest/thief");
  });

  it("closes a guest's paths if it asks for client certificates that the host does not", async () => {
    const keys = { "auth-tls-secret": "ca" };
    await visit(shared, ingress("strict", { "named.t.test/x": "app" }, { keys, tls: "tls" }));
    await shared.answers("https://named.t.test/x", 503);
    await shared.answers("https://named.t.test/", "owner");
  });

  it("serves a guest's certificate where the owner names none", async () => {
    await visit(shared, ingress("lender", { "bare.t.test/x": "app" }, { tls: "tls" }));
    const { certificate } = await shared.answers("https://bare.t.test/", "owner");
    expect(certificate?.subject.CN).toBe("guest");
  });

  it("closes a Gateway's hosts to namespaces that its listener does not allow, but for ACME solvers", async () => {
    const closed = ["gateway.t.test", "routed.t.test", "a.gw.test", "a.b.gw.test"];
    const rules = (hosts: string[], path: string) =>
      Object.fromEntries(hosts.map((host) => [host + path, "app"]));
    await visit(
      shared,
      ingress("taker", rules([...closed, "open.t.test", "free.t.test"], "/x")),
      ingress("solver", rules(closed, TOKEN)),
    );
    for (const host of closed) {
      await shared.answers(`http://${host}/x`, "owner");
      await shared.answers(`http://${host}${TOKEN}`, "guest");
    }
    for (const host of ["open.t.test", "free.t.test"]) await shared.answers(`http://${host}/x`, "guest");
    expect(await shared.warning("taker", "RouteConflict")).toContain("does not admit this namespace");
  });

  it("lets no client of a guest's CA fall through to the owner's wildcard", async () => {
    const keys = { "auth-tls-secret": "ca" };
    const guarded = ingress("guarded", { "*.wild.test": "app" }, { tls: "tls", keys });
    shared.folder.write("more.yaml", within("owner", guarded));
    await shared.answers("https://a.wild.test/", 496);

    const rules = { [`Exact a.wild.test${TOKEN}`]: "app" };
    const options = { tls: "tls", namespace: "guest" };
    await visit(shared, nginxIngress("under", rules, { "auth-tls-secret": "guest/ca" }, options));
    const clientCertificate = await makeCertificate({ subject: "/CN=stranger", issuer: guestCa });
    const { status, certificate } = await shared.get("https://a.wild.test/", { clientCertificate });
    expect([status, certificate?.subject.CN]).toEqual([404, "guest"]);
    await shared.answers("https://b.wild.test/", "owner", { clientCertificate: client });
  });

  it("keeps the certificate and the connections of a host that a wider listener serves", async () => {
    const hostnames = ["wide.t.test"];
    const web = route("HTTPRoute", "wide", { parentRefs: [{ name: "wide" }], hostnames, rules: [to("app")] });
    const wide = gateway([https(undefined, [{ name: "tls" }])], {}, "wide");
    shared.folder.write("more.yaml", within("owner", wide, web));
    const address = "https://wide.t.test/";
    await visit(shared);
    await shared.answers(address, "owner");

    for (const rival of [
      ingress("pass", { "*.t.test": "app" }, { keys: { "ssl-passthrough": "true" } }),
      ingress("cert", { "*.t.test/x": "app" }, { tls: "tls" }),
      gateway([https("wide.t.test", [{ name: "tls" }])]),
    ]) {
      await visit(shared, rival);
      expect(await outcomeOf(shared, address)).toBe(`${address}: 200,owner,,owner`);
    }
  });

  it("gives no host to an older ACME solver, and hands a host on when its owner goes", async () => {
    const solver = ingress("solver", { [`late.t.test${TOKEN}`]: "app" });
    const first = ingress("first", { "moved.t.test": "app" });
    shared.folder.write("more.yaml", within("owner", solver, first));
    const keys = { "app-root": "/guest" };
    await visit(shared, ingress("late", { "late.t.test": "app", "moved.t.test": "app" }, { keys }));
    await shared.answers("http://late.t.test/", 302);
    await shared.answers("http://moved.t.test/", "owner");

    shared.folder.write("more.yaml", within("owner", solver));
    await shared.answers("http://moved.t.test/", 302);
  });
});

it("makes a route a guest on the hosts of the Ingresses in its Gateway's namespace", async () => {
  const open = gateway([http({ allowedRoutes: { namespaces: { from: "All" } } })], {}, "open");
  const rules = ["/api", "/x"].map((path) => to("app", { ...prefix(path), method: "GET" }));
  const parentRefs = [{ name: "open", namespace: "owner" }];
  const taker = route("HTTPRoute", "taker", { parentRefs, hostnames: ["plain.t.test", "own.t.test"], rules });
  for (const proxy of [shared, exclusive]) {
    proxy.folder.write("more.yaml", within("owner", open));
    await visit(proxy, taker);
    await proxy.answers("http://own.t.test/api", "guest");
    expect((await proxy.get("http://plain.t.test/api")).from).toBe("owner");
    await proxy.answers("http://plain.t.test/x", proxy === shared ? "guest" : 404);
  }
});

it("warns of ingress-nginx's annotations, but not on an ACME solver", async () => {
  const made = [
    ingress("a-solver", { [`n.t.test${TOKEN}`]: "app" }),
    ingress("moved", { "n.t.test": "app" }),
  ];
  for (const { metadata } of made)
    metadata.annotations["nginx.ingress.kubernetes.io/whitelist-source-range"] = "10.0.0.0/8";
  await visit(shared, ...made);
  expect(await shared.warning("moved", "UnsupportedKey")).toMatch(/guard nothing.*whitelist-source-range/);
  expect(shared.program.logs().filter(({ object }) => object === "guest/a-solver")).toEqual([]);
});
