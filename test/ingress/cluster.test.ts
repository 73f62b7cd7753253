import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { beforeAll, describe, expect, it } from "vitest";
import {
  type Address,
  endpointSlice,
  ingress,
  ServedCluster,
  serveCluster,
  service,
  startEcho,
  tlsSecret,
} from "../harness/haproxy.js";
import {
  type Cluster,
  certloom,
  eventually,
  freeAddress,
  freePort,
  listen,
  makeCertificate,
  startCertloom,
  startCluster,
  startFaultProxy,
  startProcess,
  tempFile,
} from "../harness/index.js";

let cluster: Cluster;
let app: Address;

/** A namespace with an Ingress for app.test, and the flag that watches it alone. */
async function tenant() {
  const namespace = await cluster.namespace();
  await cluster.apply([service("app", app), ingress("app", { "app.test": "app" })], namespace);
  const path = `/apis/networking.k8s.io/v1/namespaces/${namespace}/ingresses/app`;
  const showsAddresses = (expected: object[] | undefined) =>
    eventually(async () =>
      expect((await cluster.send("GET", path)).status.loadBalancer.ingress).toEqual(expected),
    );
  return { namespace, watch: `--watch-namespace=${namespace}`, showsAddresses };
}

async function applyWithStatus(manifest, status: object, namespace?: string) {
  await cluster.apply(manifest, namespace);
  await cluster.send(
    "PATCH",
    `${await cluster.pathOf(manifest, namespace)}/status`,
    { status },
    "application/merge-patch+json",
  );
}

beforeAll(async () => {
  cluster = await startCluster({ crds: false });
  app = await startEcho("app", freeAddress());
});

describe("the status of an Ingress", () => {
  it("is written by the leader while every replica serves, and follows the next leader", async () => {
    const { watch, showsAddresses } = await tenant();
    const shared = [watch, "--election-id=shared-%s", "--update-status-on-shutdown=false"];
    const first = await serveCluster(cluster, { flags: [...shared, "--publish-address=192.0.2.1,lb.test"] });
    await showsAddresses([{ ip: "192.0.2.1" }, { hostname: "lb.test" }]);
    const second = await serveCluster(cluster, { flags: [...shared, "--publish-address=192.0.2.2"] });
    await second.program.waitForOutput("standing by");

    for (const replica of [first, second]) expect((await replica.get("http://app.test/")).from).toBe("app");
    await showsAddresses([{ ip: "192.0.2.1" }, { hostname: "lb.test" }]);
    expect(await cluster.kubectl(["get", "leases", "-o", "name"])).toContain("shared-haproxy");

    await first.program.stop();
    await showsAddresses([{ ip: "192.0.2.2" }]);
    await second.program.stop();
    await showsAddresses([{ ip: "192.0.2.2" }]);
  });

  it("follows --publish-service, and is emptied when the last replica stops", async () => {
    const { watch, showsAddresses } = await tenant();
    const balancer = {
      apiVersion: "v1",
      kind: "Service",
      metadata: { name: "balancer" },
      spec: { type: "LoadBalancer", ports: [{ port: 80 }] },
    };
    const proxy = await serveCluster(cluster, { flags: [watch, "--publish-service=default/balancer"] });
    await applyWithStatus(balancer, { loadBalancer: { ingress: [{ hostname: "cloud.test" }] } });
    await showsAddresses([{ hostname: "cloud.test" }]);
    await proxy.program.stop();
    await showsAddresses(undefined);
  });

  it.each([
    [[], "198.51.100.1"],
    [["--report-node-internal-ip-address", "--disable-pod-list"], "10.0.0.1"],
  ])("otherwise has the address of the replicas' node: with %j, %s", async (flags, ip) => {
    const { namespace, watch, showsAddresses } = await tenant();
    const addresses = [
      { type: "InternalIP", address: "10.0.0.1" },
      { type: "ExternalIP", address: "198.51.100.1" },
    ];
    await applyWithStatus({ apiVersion: "v1", kind: "Node", metadata: { name: "node" } }, { addresses });
    const spec = { nodeName: "node", containers: [{ name: "c", image: "c" }] };
    await applyWithStatus(
      { apiVersion: "v1", kind: "Pod", metadata: { name: "self", labels: { app: "proxy" } }, spec },
      { phase: "Running" },
      namespace,
    );

    const proxy = await serveCluster(cluster, {
      flags: [watch, ...flags],
      env: { POD_NAME: "self", POD_NAMESPACE: namespace },
    });
    await showsAddresses([{ ip }]);
    await proxy.program.stop();
  });
});

it("serves only --watch-namespace, records Events, and keeps serving while the API server is away", async () => {
  const { namespace, watch, showsAddresses } = await tenant();
  await cluster.apply([service("app", app), ingress("outside", { "outside.test": "app" })]);
  await cluster.apply([ingress("secure", { "secure.test": "app" }, { tls: "missing" })], namespace);
  await cluster.apply(tlsSecret("fallback", await makeCertificate({ subject: "/CN=fallback" })));
  const faults = await startFaultProxy(cluster);
  // A ConfigMap that cannot be read at first must not count as missing, or the proxy would take port 80.
  faults.inject(({ method, path }) => method === "GET" && path.includes("/configmaps/"), { status: 403 }, 2);
  const flags = [
    watch,
    "--update-status=false",
    "--publish-address=192.0.2.1",
    "--default-ssl-certificate=default/fallback",
  ];
  const proxy = await serveCluster(cluster, { flags, kubeconfig: faults.kubeconfig });

  expect((await proxy.get("http://outside.test/")).status).toBe(404);
  await eventually(async () =>
    expect(await cluster.kubectl(["get", "events", "-n", namespace])).toMatch(
      /Warning +BadCertificate +ingress\/secure/,
    ),
  );

  faults.down = true;
  faults.cut();
  await cluster.apply(ingress("meanwhile", { "meanwhile.test": "app" }), namespace);
  const worker = await proxy.worker();
  process.kill(worker, "SIGKILL");
  await eventually(async () => (await proxy.worker()) !== worker);
  expect((await proxy.answers("https://secure.test/", "app")).certificate?.subject.CN).toBe("fallback");

  faults.heal();
  await proxy.answers("http://meanwhile.test/", "app");
  await showsAddresses(undefined);
  await proxy.program.stop();
});

it("drives a HAProxy in a sidecar, also after that has restarted, and leaves it running", async () => {
  const { namespace, watch } = await tenant();
  const proxy = new ServedCluster(cluster);
  const socket = `${proxy.prefix}/var/run/haproxy/sidecar.sock`;
  const startSidecar = () =>
    startProcess("haproxy", ["-W", "-S", socket, "-f", `${proxy.prefix}/etc/haproxy`]);
  expect((await certloom(["ingress", "--init", "--local-filesystem-prefix", proxy.prefix])).status).toBe(0);

  const sidecar = startSidecar();
  await proxy.configure({});
  await proxy.start([watch, `--master-socket=${socket}`]);
  expect((await proxy.get("http://app.test/")).from).toBe("app");

  await sidecar.stop();
  await cluster.apply(ingress("next", { "next.test": "app" }), namespace);
  startSidecar();
  await proxy.answers("http://next.test/", "app");
  await proxy.program.stop();
  expect((await proxy.get("http://next.test/")).from).toBe("app");
});

it("reports its health and HAProxy's, takes the flags that it has no need of, and waits before it stops", async () => {
  const { watch } = await tenant();
  const flags = [
    ...[
      watch,
      "--health-check-path=/alive",
      "--ready-check-path=/ready",
      "--stop-handler",
      "--wait-before-shutdown=2",
    ],
    ...["--buckets-response-time=0.25,7", "--stats-collect-processing-period=50ms"],
    ...["--master-worker=false", "--reload-strategy=native", "--backend-shards=8", "--profiling"],
    ...["--disable-api-warnings", "--ignore-ingress-without-class", "--log-zap", "--log-dev", "--log-caller"],
    ...["--log-enable-stacktrace", "--log-encoder=json", "--log-encode-time=iso8601", "--v=3"],
  ];
  const proxy = await serveCluster(cluster, { flags });
  const statusOf = async (path: string, method = "GET") => (await fetch(proxy.url + path, { method })).status;
  await eventually(async () => (await statusOf("/ready")) === 200);
  expect([await statusOf("/alive"), await statusOf("/healthz")]).toEqual([200, 404]);

  await eventually(async () => {
    const metrics = await (await fetch(`${proxy.url}/metrics`)).text();
    const [, readings] =
      /response_time_seconds_bucket\{le="7",command="show_info"\} (\d+)/.exec(metrics) ?? [];
    expect(Number(readings)).toBeGreaterThan(10);
    expect(metrics).toContain("haproxyingress_haproxy_processing_seconds_total");
  });

  expect(proxy.program.logs().map(({ level }) => level)).toContain("debug");

  const asked = Date.now();
  expect(await statusOf("/stop", "POST")).toBe(200);
  expect((await proxy.program.ended).status).toBe(0);
  expect(Date.now() - asked).toBeGreaterThanOrEqual(2000);
});

it("heeds --context, --healthz-port, --log-level, --sort-backends and --shutdown-timeout", async () => {
  const { namespace, watch } = await tenant();
  const silent = createServer();
  const host = freeAddress();
  const pods = ["b", "c", "a"].map((name, index) =>
    endpointSlice("sorted", { host, port: index + 1 }, index, { targetRef: { name } }),
  );
  const routes = { "silent.test": "silent", "sorted.test": "sorted" };
  const services = [service("sorted", []), service("silent", { host, port: await listen(silent, host) })];
  const keys = { "backend-server-naming": "pod", "timeout-server": "1h" };
  await cluster.apply([pods, services, ingress("more", routes, { keys })], namespace);

  const proxy = new ServedCluster(cluster);
  await proxy.configure({});
  const pod = await proxy.identity();
  const kubeconfig = readFileSync(pod.kubeconfig, "utf8").replace(/current-context"?: "?/, "$&no-");
  const health = freePort();
  proxy.program = startCertloom([
    ...["ingress", ...pod.args, watch, `--configmap=default/${proxy.configMapName}`, "--update-status=false"],
    ...[
      `--local-filesystem-prefix=${proxy.prefix}`,
      `--kubeconfig=${tempFile(kubeconfig)}`,
      "--context=test",
    ],
    ...[`--healthz-port=${health}`, "--log-level=warn", "--sort-backends"],
    ...["--haproxy-grace-period=1h", "--shutdown-timeout=200ms"],
    ...["--ip-mode=v4v6", "--connection-timeout=10s", "--disable-node-list", "--logtostderr=true"],
    `--apiserver-host=${/https:[^"\s]+/.exec(kubeconfig)}`,
  ]);
  await proxy.program.until(async () => (await fetch(`http://127.0.0.1:${health}/readyz`)).ok);
  expect((await proxy.admin("show servers state")).match(/(?<=_sorted_80 \d+ )\w/g)).toEqual(["a", "b", "c"]);

  expect((await fetch(`http://[::1]:${proxy.httpPort}/`)).status).toBe(404);

  const ended = proxy.get("http://silent.test/").catch(() => "cut");
  await once(silent, "request");
  expect((await proxy.program.stop()).status).toBe(0);
  expect(await ended).toBe("cut");
  expect(proxy.program.logs().map(({ level }) => level)).not.toContain("info");
});
