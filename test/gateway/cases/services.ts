import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import { beforeAll, expect, it } from "vitest";
import { issuer, startSetting } from "../../acme/setting.js";
import { ingress, ServedCluster } from "../../harness/haproxy.js";
import {
  certloom,
  eventually,
  freeAddress,
  freePort,
  listen,
  type Manifest,
  startOperator,
} from "../../harness/index.js";
import { CONTROLLER, gateway, gatewayClass, http, https, listenerSet, route, to } from "../objects.js";
import { newTenant, PROGRAMMED, type Tenant, world } from "../world.js";

/** Below the ports that tests are given. */
const RANGE = "12000-12099";
const FLAGS = [
  "--gateway-services",
  "--gateway-port-range",
  RANGE,
  "--controller-class",
  "own",
  "--ingress-class",
  "own",
];
const OPTIONS = { env: { POD_NAME: "proxy-a", POD_NAMESPACE: "default" } };

let proxy: ServedCluster;
let tenant: Tenant;
let podAddress: string;

const ownGateway = (name: string, listeners: Manifest[], spec: Manifest = {}) =>
  gateway(listeners, { gatewayClassName: "own", ...spec }, name);
const routeOn = (name: string, service: string) =>
  route("HTTPRoute", name, { parentRefs: [{ name }], rules: [to(service)] });
const start = () => proxy.start([...FLAGS, "--publish-address", world.address], OPTIONS);

async function addPod(name: string, podIP: string, ready = "True"): Promise<void> {
  const metadata = { name, labels: { app: "proxy" } };
  const pod = {
    apiVersion: "v1",
    kind: "Pod",
    metadata,
    spec: { containers: [{ name: "a", image: "none" }] },
  };
  await world.cluster.apply(pod);
  await patchStatus(await world.cluster.pathOf(pod), {
    podIP,
    conditions: [{ type: "Ready", status: ready }],
  });
}

async function patchStatus(path: string, status: Manifest): Promise<void> {
  await world.cluster.send("PUT", `${path}/status`, { ...(await world.cluster.send("GET", path)), status });
}

async function servicesOf(name: string): Promise<Manifest[]> {
  const query = `labelSelector=gateway.networking.k8s.io/gateway-name=${name}`;
  return (await world.cluster.send("GET", `/api/v1/namespaces/${tenant.namespace}/services?${query}`)).items;
}

const serviceOf = (name: string): Promise<Manifest> =>
  eventually(async () => (await servicesOf(name))[0] ?? false);

async function sliceOf(name: string): Promise<Manifest> {
  const { metadata } = await serviceOf(name);
  const path = `/apis/discovery.k8s.io/v1/namespaces/${tenant.namespace}/endpointslices/${metadata.name}`;
  return eventually(() => world.cluster.send("GET", path));
}

async function giveAddress(name: string, ip: string): Promise<void> {
  const path = `/api/v1/namespaces/${tenant.namespace}/services/${(await serviceOf(name)).metadata.name}`;
  await patchStatus(path, { loadBalancer: { ingress: [{ ip }] } });
}

/** The proxy's port to which a load balancer would send a Gateway's. */
function targetOf(name: string, port: number): Promise<number> {
  return eventually(async () => {
    const { spec } = await serviceOf(name);
    const portName = spec.ports.find((each: Manifest) => each.port === port).name;
    return (await sliceOf(name)).ports.find((each: Manifest) => each.name === portName).port;
  });
}

/** With `--gateway-services`, under the chart's roles. These follow one another. */
export function serviceCases() {
  beforeAll(async () => {
    podAddress = freeAddress();
    await addPod("proxy-a", podAddress);
    await world.cluster.apply(gatewayClass("own", { controllerName: `${CONTROLLER}/own` }));
    proxy = new ServedCluster(world.cluster);
    await proxy.configure({});
    [tenant] = await Promise.all([newTenant(), start()]);
  });

  it("keeps two Gateways with the same listeners apart, each behind its own Service", async () => {
    const infrastructure = { labels: { tier: "inner" }, annotations: { "lb.test/internal": "true" } };
    const listeners = (name: string) => [http(), https(undefined, [{ name }])];
    await tenant.apply(
      await Promise.all(["inner", "outer"].map((name) => tenant.certificate(name))),
      ownGateway("inner", listeners("inner"), { infrastructure, addresses: [{ value: "198.51.100.7" }] }),
      ownGateway("outer", listeners("outer")),
      routeOn("inner", "one"),
      routeOn("outer", "two"),
    );
    for (const [name, from] of Object.entries({ inner: "one", outer: "two" })) {
      await proxy.answers("http://any.test/", from, { port: await targetOf(name, 80) });
      const { certificate } = await proxy.answers("https://any.test/", from, {
        port: await targetOf(name, 443),
      });
      expect(certificate?.subject.CN).toBe(name);
    }
    expect((await proxy.get("http://any.test/")).status).toBe(404);

    const service = await serviceOf("inner");
    expect(service).toMatchObject({
      metadata: { ...infrastructure, ownerReferences: [{ kind: "Gateway", name: "inner" }] },
      spec: { type: "LoadBalancer", loadBalancerIP: "198.51.100.7" },
    });
    await tenant.gatewayShows({ Programmed: "False AddressNotAssigned" }, "outer");
    await tenant.gatewayShows({ Programmed: "False AddressNotUsable" }, "inner");
    await giveAddress("inner", "198.51.100.7");
    const { addresses } = await tenant.gatewayShows(PROGRAMMED, "inner");
    expect(addresses).toEqual([{ type: "IPAddress", value: "198.51.100.7" }]);

    await tenant.apply(ownGateway("inner", listeners("inner")));
    await eventually(async () =>
      expect((await serviceOf("inner")).metadata.labels).not.toHaveProperty("tier"),
    );
  });

  it("leads a Service to every replica, as ready as its Pod is", async () => {
    const second = freeAddress();
    for (const ready of ["False", "True"]) {
      await addPod("proxy-b", second, ready);
      await eventually(async () =>
        expect((await sliceOf("outer")).endpoints).toMatchObject([
          { addresses: [podAddress], conditions: { ready: true } },
          { addresses: [second], conditions: { ready: ready === "True" } },
        ]),
      );
    }
  });

  it("drops no request while Gateways come, and closes an unknown name on a passthrough port", async () => {
    const port = await targetOf("outer", 80);
    const answers = new Set<unknown>();
    let isDone = false;
    const asking = (async () => {
      while (!isDone)
        answers.add(await proxy.get("http://any.test/", { port }).then(({ from }) => from, String));
    })();

    const passthrough = {
      name: "tls",
      port: 443,
      protocol: "TLS",
      hostname: tenant.host,
      tls: { mode: "Passthrough" },
    };
    await tenant.apply(
      ownGateway("late", [passthrough], { allowedListeners: { namespaces: { from: "Same" } } }),
      listenerSet("more", [http({ port: 8080 })], undefined, "late"),
    );
    await proxy.answers("http://any.test/", 404, { port: await targetOf("late", 8080) });
    await tenant.gatewayShows({ tls: PROGRAMMED }, "late");
    isDone = true;
    await asking;
    expect(answers).toEqual(new Set(["two"]));
    await expect(proxy.get("https://other.test/", { port: await targetOf("late", 443) })).rejects.toThrow(
      /before secure TLS connection|ECONNRESET/,
    );
  });

  it("lets neither an edited Service nor an Ingress reach another Gateway's port", async () => {
    const [inner, outer] = await Promise.all([targetOf("inner", 80), targetOf("outer", 80)]);
    const service = await serviceOf("outer");
    service.spec.ports[0].targetPort = inner;
    await world.cluster.send(
      "PUT",
      `/api/v1/namespaces/${tenant.namespace}/services/${service.metadata.name}`,
      service,
    );
    await eventually(async () => (await serviceOf("outer")).spec.ports[0].targetPort === outer);

    const taker = ingress("taker", { "/": "three" }, { keys: { "tcp-service-port": String(inner) } });
    taker.metadata.annotations["kubernetes.io/ingress.class"] = "own";
    await tenant.apply(taker);
    expect(await proxy.warning("taker", "PortConflict")).toContain("is kept for Gateways");
    await proxy.answers("http://any.test/", "one", { port: inner });
  });

  it("has a standby replica serve each Gateway on the port that the leader chose", async () => {
    // Both HAProxies listen on the same ports of this machine, so only the second is asked once the first has ended.
    const standby = new ServedCluster(world.cluster);
    await standby.configure({});
    await standby.start(
      [...FLAGS, "--publish-address", world.address, "--election-id", proxy.configMapName],
      {
        env: { ...OPTIONS.env, POD_NAME: "proxy-b" },
      },
    );
    await tenant.apply(ownGateway("shared", [http()]), routeOn("shared", "three"));
    const services = { inner: "one", outer: "two", shared: "three" };
    const ports = () => Promise.all(Object.keys(services).map((name) => targetOf(name, 80)));
    const chosen = await ports();

    await proxy.program.stop();
    for (const [index, from] of Object.values(services).entries())
      await standby.answers("http://any.test/", from, { port: chosen[index] });
    await standby.program.waitForOutput('"leading"');
    expect(await ports()).toEqual(chosen);

    await standby.program.stop();
    await start();
  });

  it("keeps the ports through a restart, and writes no Service again", async () => {
    const port = await targetOf("outer", 80);
    const versions = async () =>
      Promise.all(
        [serviceOf("outer"), sliceOf("outer")].map(async (each) => (await each).metadata.resourceVersion),
      );
    const before = await versions();
    await proxy.program.stop();
    await tenant.delete("Gateway", "inner");
    await tenant.apply(ownGateway("newest", [http()]));
    await start();

    expect(await targetOf("newest", 80)).toBeGreaterThan(await targetOf("late", 8080));
    await proxy.answers("http://any.test/", "two", { port });
    await eventually(async () => (await servicesOf("inner")).length === 0);
    expect(await versions()).toEqual(before);
  });

  it("gets a ListenerSet its certificate by HTTP-01 at the Gateway's address, where Served finds it", async () => {
    const { cluster } = world;
    const [address, host] = [freeAddress(), "team.own.test"];
    const { pebble, flags } = await startSetting({ "own.test": `team A ${address}` });
    const solver = [`--acme-http01-address=${address}`, `--acme-http01-listen=${address}:${freePort()}`];
    const annotations = {
      "cert-manager.io/issuer": "acme",
      "cert-manager.io/private-key-algorithm": "ECDSA",
    };
    const set = listenerSet(
      "team",
      [http({ hostname: host }), https(host, [{ name: "team" }])],
      undefined,
      "teams",
    );
    await tenant.apply(
      issuer(pebble, { solvers: [{ http01: { gatewayHTTPRoute: {} } }] }),
      ownGateway("teams", [http()], { allowedListeners: { namespaces: { from: "Same" } } }),
      { ...set, metadata: { name: "team", annotations } },
    );
    // These stand for the load balancer.
    for (const port of [80, 443]) {
      const target = await targetOf("teams", port);
      const forward = createServer((client) =>
        pipeline(client, connect(target, "127.0.0.1"), client, () => undefined),
      );
      await listen(forward, address, port);
    }
    await giveAddress("teams", address);

    const operator = await startOperator(cluster, [...flags, ...solver]);
    const certificate = `/apis/cert-manager.io/v1/namespaces/${tenant.namespace}/certificates/team`;
    await operator.until(async () =>
      expect((await cluster.send("GET", certificate)).status.conditions).toContainEqual(
        expect.objectContaining({ type: "Served", status: "True" }),
      ),
    );
    const { stdout } = await certloom([
      "explain",
      "gateway/teams",
      "-n",
      tenant.namespace,
      "--kubeconfig",
      cluster.kubeconfig,
    ]);
    expect(stdout).toContain(`the current certificate is served by ${host} at ${address}`);
    await operator.stop();
  });

  it("leaves a Gateway that asks for the published address on the shared ports", async () => {
    await tenant.apply(ownGateway("outer", [http()], { addresses: [{ value: world.address }] }));
    await proxy.answers("http://any.test/", "two");
    await eventually(async () => (await servicesOf("outer")).length === 0);
    expect((await tenant.gatewayShows(PROGRAMMED, "outer")).addresses).toMatchObject([
      { value: world.address },
    ]);
    await proxy.program.stop();
  });
}
