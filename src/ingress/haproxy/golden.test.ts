/** A change to what is rendered shows as a change to the files in `golden/`. `vitest -u` writes them anew. */
import { describe, expect, it } from "vitest";
import { type Backend, newBackend } from "../model/backend.js";
import { INNER_PORT, type Listener, newListener } from "../model/listener.js";
import type { Access, BasicAuth, ExternalAuth, Policy } from "../model/policies.js";
import { newProxySettings } from "../model/settings.js";
import { backendSection, renderBackend } from "./backend.js";
import { renderConfiguration } from "./configuration.js";
import { layoutUnder } from "./layout.js";

const layout = layoutUnder("/");
const access: Access = { type: "access", allow: { ranges: ["10.0.0.0/8"], except: ["10.0.0.1"] } };
const password: BasicAuth = { type: "basicAuth", realm: "Bob's", users: [{ name: "bob", password: "x y" }] };
const external: ExternalAuth = {
  type: "externalAuth",
  service: newBackend("shop_auth_80"),
  method: "GET",
  path: ["/check?for=", { field: "pathAndQuery", transforms: ["urlEncode"] }],
  shownHeaders: ["*"],
  extraHeaders: [["X-Original-Method", [{ field: "method" }]]],
  passedHeaders: ["X-User", { from: "X-Mail", to: "X-Email" }],
  refusalHeaders: ["*"],
  signIn: { location: ["https://login.test/"], statuses: [401] },
};

/** One policy for each phase. */
const policies: Policy[] = [
  { type: "label", name: "namespace", value: "shop" },
  { type: "compression", mediaTypes: ["text/html"] },
  { type: "snippet", place: "early", lines: ["http-request deny if { var(req.path) -m str /early }"] },
  { type: "httpsRedirect", status: 308, exceptUnder: ["/plain"] },
  { type: "redirect", status: 302, location: ["/app"], onlyPath: "/" },
  { type: "sameServerName", allowsNone: false },
  {
    type: "clientCertificate",
    ifMissing: { redirect: "/help" },
    ifInvalid: { page: { headers: [], body: "No" } },
  },
  { type: "rateLimit", atOnce: 5, perSecond: 10, perMinute: 100, exempt: ["::1"], status: 429 },
  access,
  {
    type: "cors",
    origin: { fixed: "*" },
    methods: ["GET"],
    credentials: false,
    maxAge: 60,
    answers: "preflights",
  },
  password,
  { type: "bodyLimit", bytes: 1024, counts: true },
  { type: "requestHeaders", beforeAuthentication: true, set: [["X-Before", ["100%"]]] },
  {
    type: "requestHeaders",
    onlyWithClientCertificate: true,
    set: [["X-CN", [{ field: "clientCommonName" }]]],
  },
  external,
  { type: "requestHeaders", remove: ["X-Secret"], add: [["X-After", [{ field: "cookie", name: "id" }]]] },
  { type: "snippet", place: "late", lines: ["http-request deny if { path /late }"] },
  {
    type: "rewrite",
    host: ["inner.test"],
    path: ["/v2/", { field: "pathGroup", pattern: "/api/(.*)", group: 1 }],
  },
  { type: "respond", status: 503 },
  { type: "errorService", statuses: [404, 503], service: newBackend("shop_errors_80") },
  { type: "responseHeaders", onlyOverHttps: true, set: [["Strict-Transport-Security", ["max-age=1"]]] },
  { type: "responseHeaders", set: [["X-Asked", [{ field: "header", name: "X-Question" }]]] },
];

function rendered(settings: Partial<Backend>): string {
  const { name, shape, servers } = renderBackend({ ...newBackend("shop_web_80"), ...settings }, layout);
  return [...shape.sections, backendSection(name, shape, servers)].join("\n");
}

describe("a backend", () => {
  it.each<[string, Partial<Backend>]>([
    ["policies", { policies }],
    ["any-of", { policies: [{ type: "anyOf", guards: [external, password, access] }] }],
    [
      "digest-and-rate",
      {
        policies: [
          { type: "digestAuth", realm: "100%", users: [{ name: "bob", hash: "0" }], scope: "shop/users" },
          { type: "responseRate", bytesPerSecond: 1024, freeBytes: 2048 },
        ],
      },
    ],
    [
      "tcp",
      {
        mode: "tcp",
        proxyProtocol: "v2",
        policies: [access, { type: "clientCertificate", ifMissing: "close" }],
      },
    ],
    [
      "settings",
      {
        endpoints: [
          { address: "192.0.2.1", port: 80, weight: 1, id: 7 },
          { address: "2001:db8::1", port: 80, weight: 0, name: "web-1" },
        ],
        protocol: "h2",
        tls: {
          authority: "system",
          serverName: { fixed: "web.test" },
          parameters: { minVersion: "TLSv1.3" },
        },
        balancing: { by: "hash", key: [{ field: "host" }, { field: "path" }] },
        affinity: { cookie: "route", mode: "insert", secret: "s", isPrivate: true, path: "/app", maxAge: 60 },
        timeouts: { connect: 1000, response: 2000 },
        retries: { attempts: 2, on: ["connectFailure", "timeout"], statuses: [503] },
        healthCheck: { interval: 2000, path: "/up" },
        capacity: { active: 10 },
      },
    ],
  ])("is rendered as golden/%s.cfg has it", async (name, settings) => {
    await expect(rendered(settings)).toMatchFileSnapshot(`golden/${name}.cfg`);
  });

  it("has its rules in the same order, whatever the order of its policies", () => {
    const rules = (given: Policy[]) =>
      rendered({ policies: given })
        .split("\n")
        .filter((line) => line.startsWith("  http-") && !line.includes("set-var"));
    expect(rules(policies.toReversed())).toEqual(rules(policies));
  });
});

it("renders settings and listeners as golden/frame.cfg has it", async () => {
  const forwarding = {
    forwardedFor: "replace",
    hostHeaders: "remove",
    certificateHeaderPrefix: "X-SSL-Client-",
  } as const;
  const snippets = {
    early: ["http-request deny if { src ::2 }"],
    late: ["http-request deny if { var(req.host) -m str b }"],
  };
  const listeners: Listener[] = [
    { ...newListener("http", "", 80), forwarding, httpsPort: 443, snippets, log: "usual" },
    { ...newListener("https", "", 443), forwarding, alpn: "h2,http/1.1", routesJudgeCertificates: true },
    { ...newListener("tcp", "127.0.0.1", 5432), acceptsProxyProtocol: true },
    newListener("http", "", INNER_PORT),
  ];
  const settings = newProxySettings();
  Object.assign(settings.process, { maxConnections: 100, threads: 2, pinning: "inOrder" });
  Object.assign(settings.timeouts, { client: 1000, connect: 1000, response: 1000 });
  settings.statusPages.push({ type: "healthz", address: ":10253" });

  const frame = {
    settings,
    listeners: new Map(listeners.map((one) => [one.port, one])),
    expected: [],
    challengePort: 8089,
  };
  const { files } = renderConfiguration(frame, [], layout);
  await expect(files.get(layout.configFile)).toMatchFileSnapshot("golden/frame.cfg");
});
