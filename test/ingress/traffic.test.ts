import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { beforeAll, expect, it } from "vitest";
import { gateway, gatewayClass, http, route, to } from "../gateway/objects.js";
import { type Address, ingress, type ServedFolder, serveFolder, service } from "../harness/haproxy.js";
import { CHART, eventually, freePort, listen, type Manifest, tryRun } from "../harness/index.js";
import { startPrometheus } from "../harness/prometheus.js";

const JSON_LOG = {
  "syslog-endpoint": "stdout",
  "syslog-format": "raw",
  "http-log-format": "json",
  "tcp-service-log-format": "json",
};
const tcpPort = freePort();
let proxy: ServedFolder;
let app: Address;

/** The value of the one series of a metric that has all these labels. */
async function metric(name: string, ...labels: string[]): Promise<number | undefined> {
  const lines = (await proxy.program.metrics())
    .split("\n")
    .filter(
      (line) => line.startsWith(`certloom_proxy_${name}{`) && labels.every((one) => line.includes(one)),
    );
  expect(lines.length).toBeLessThan(2);
  return lines[0] ? Number(lines[0].split(" ").at(-1)) : undefined;
}
const answered = (name: string, code = "2xx") =>
  metric("requests_total", `route="${name}"`, `code="${code}"`);

const logLine = (part: string) =>
  proxy.program.until(() => proxy.program.stdout.split("\n").find((line) => line.includes(part)) ?? false);
const logged = async (part: string): Promise<Manifest> => JSON.parse(await logLine(part));

/** Writes an Ingress with a Service of its own, and waits for it without a request that would be counted. */
async function add(name: string): Promise<void> {
  proxy.folder.write("added.yaml", [
    service(`${name}-svc`, app),
    ingress(name, { [`${name}.test`]: `${name}-svc` }),
  ]);
  await eventually(async () => expect(await metric("healthy_endpoints", `route="${name}"`)).toBe(1));
}

beforeAll(async () => {
  const server = createServer(async ({ url }, response) => {
    if (url === "/slow") await setTimeout(100);
    response.writeHead(url === "/broken" ? 500 : 200).end("x".repeat(5000));
  });
  app = { host: "127.0.0.1", port: await listen(server) };
  const apart = { keys: { "separate-backend": "true" } };
  proxy = await serveFolder(
    {
      "all.yaml": [
        ["shop", "slow", "common", "routed", "raw"].map((name) => service(name, app)),
        service("empty", []),
        ingress("front", { "shop.test": "shop" }),
        ingress("slow", { "slow.test": "slow" }),
        ingress("empty", { "empty.test": "empty" }),
        ingress("closed", { "closed.test": "shop" }, { keys: { "auth-secret": "lost" } }),
        ingress("moved", { "moved.test": "empty" }, { keys: { "redirect-to": "https://a.test/" } }),
        ingress("raw", { "": "raw" }, { keys: { "tcp-service-port": String(tcpPort) } }),
        ["one", "two"].map((name) => ingress(name, { [`${name}.test`]: "common" })),
        ingress("apart", { "apart.test": "common" }, apart),
        [
          gatewayClass(),
          gateway([http()]),
          route("HTTPRoute", "web", { hostnames: ["web.test"], rules: [to("routed")] }),
        ],
      ],
    },
    { keys: JSON_LOG },
  );
  await eventually(async () => expect(await metric("healthy_endpoints", 'route="web"')).toBe(1));
});

it("counts requests, bytes and time under the names of the Ingress or route and its Service", async () => {
  for (const path of ["/", "/", "/broken"]) await proxy.get(`http://shop.test${path}`);
  await proxy.get("http://slow.test/slow", { method: "POST", body: "y".repeat(3000) });
  await proxy.get("http://web.test/");
  await text(connect(tcpPort, "127.0.0.1").end("GET / HTTP/1.0\r\n\r\n"));

  const front = 'namespace="default",kind="Ingress",route="front",service="shop"';
  await eventually(async () => expect(await metric("connections_total", 'route="raw"')).toBe(1));
  expect(await metric("requests_total", front, "2xx")).toBe(2);
  expect(await metric("requests_total", front, "5xx")).toBe(1);
  expect(await metric("requests_total", 'kind="HTTPRoute",route="web",service="routed"', "2xx")).toBe(1);
  expect(await metric("sent_bytes_total", front)).toBeGreaterThan(15_000);
  expect(await metric("received_bytes_total", 'route="slow"')).toBeGreaterThan(3000);
  expect(await metric("latency_seconds", 'route="slow"', 'stage="response"')).toBeGreaterThan(0.09);
});

it("lists the routes that share a backend, unless a key parts them", async () => {
  for (const host of ["one", "two", "apart"]) await proxy.get(`http://${host}.test/`);
  expect([await answered("one,two"), await answered("apart")]).toEqual([2, 1]);
  expect(await metric("healthy_endpoints", 'route="two"')).toBe(1);
});

it("logs JSON with the same names, whatever the client sends", async () => {
  await proxy.get('http://shop.test/"odd\\?secret', {
    headers: { "user-agent": `a "b" ${"é".repeat(3000)}` },
  });
  expect(await logged("odd")).toEqual({
    ...{ namespace: "default", kind: "Ingress", route: "front", service: "shop" },
    ...{ client: "127.0.0.1", host: "shop.test", method: "GET", path: '/"odd\\', status: 200 },
    ...{ endpoint: `127.0.0.1:${app.port}`, termination: "--" },
    ...Object.fromEntries(
      ["responseMs", "totalMs", "receivedBytes", "sentBytes"].map((name) => [name, expect.any(Number)]),
    ),
    time: expect.stringMatching(/^20\d\d-.*Z$/),
    userAgent: expect.stringMatching(/^a "b" /),
  });
  await text(connect(proxy.httpPort, "127.0.0.1").end("nonsense\r\n\r\n"));
  expect(await logged('"status":400')).toMatchObject({ route: "-" });
  expect(await logged('"route":"raw"')).toMatchObject({ service: "raw" });
});

it("names a route that came with no reload, and forgets one that has gone", async () => {
  const worker = await proxy.worker();
  await add("first");
  await proxy.get("http://first.test/first");
  expect(await answered("first")).toBe(1);
  expect(await logged("/first")).toMatchObject({ route: "first", service: "first-svc" });

  await add("second");
  await proxy.get("http://second.test/");
  expect([await answered("first"), await answered("second")]).toEqual([undefined, 1]);
  expect(await proxy.program.metrics()).not.toContain("spare");
  expect(await proxy.worker()).toBe(worker);
});

it("keeps its counts through a reload, and names a new backend in the usual log too", async () => {
  const worker = await proxy.worker();
  await proxy.get("http://second.test/");
  proxy.configure({ ...JSON_LOG, "http-log-format": "" });
  await proxy.program.waitForOutput("HAProxy reloaded");
  await eventually(async () => expect(await proxy.worker()).not.toBe(worker));
  await proxy.get("http://second.test/");
  await eventually(async () => expect(await answered("second")).toBe(3));

  await add("third");
  await proxy.get("http://third.test/third");
  await proxy.get("http://unknown.test/unknown");
  expect(await logLine("/third")).toMatch(
    / default_third-svc_80\/\S+ [\d/]+ 200 .* "GET \/third HTTP\/1.1"$/,
  );
  expect(await logLine("/unknown")).toContain(" _not_found/<NOSRV> ");
});

it("has a real Prometheus fire the alerts, and find data for each panel", async () => {
  const prometheus = await startPrometheus(proxy.url, `${CHART}/files/proxy-alerts.yaml`);
  await eventually(async () => {
    await proxy.get("http://shop.test/broken");
    expect(
      (await prometheus.firing()).map(({ labels }) => `${labels.alertname} ${labels.route}`).sort(),
    ).toEqual(["RouteHasErrors front", "RouteHasNoEndpoint closed", "RouteHasNoEndpoint empty"]);
  });

  const { panels } = JSON.parse(readFileSync(`${CHART}/files/proxy-dashboard.json`, "utf8"));
  for (const { expr } of panels.flatMap(({ targets }) => targets)) {
    const query = expr.replace(/\$namespace|\$route/g, ".*").replaceAll("$__rate_interval", "1m");
    expect(await prometheus.query(query), query).not.toEqual([]);
  }
  const { stderr } = await tryRun("promtool", ["check", "metrics"], { input: await proxy.program.metrics() });
  expect(stderr).not.toContain("certloom_proxy");
});
