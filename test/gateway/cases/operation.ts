import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import { expect, it } from "vitest";
import { issuer, startSetting } from "../../acme/setting.js";
import { ingress, service } from "../../harness/haproxy.js";
import { eventually, freePort, listen, startOperator } from "../../harness/index.js";
import { backend, gateway, http, https, prefix, route, to } from "../objects.js";
import { ACCEPTED, newTenant, PROGRAMMED, world } from "../world.js";

const gatewayWrites = (writes: Record<string, number>) =>
  Object.keys(writes).filter((name) => /gateway|routes|backendtls/.test(name));

/** These have the proxy to themselves. */
export function operationCases() {
  it("takes new Gateways, routes, weights, endpoints and certificates with no reload", async () => {
    const tenant = await newTenant();
    const { proxy, ca, echoes } = world;
    const worker = await proxy.worker();
    const address = `https://${tenant.host}`;
    const web = (...rules: object[]) => route("HTTPRoute", "web", { rules });

    await tenant.apply(gateway([https(tenant.host, [{ name: "tls" }])]), web(to("late")));
    await proxy.answers(address, 500);
    await tenant.apply(await tenant.certificate("tls"), service("late", echoes.one ?? []));
    await proxy.answers(address, "one", { ca: ca.cert });
    await tenant.apply(service("late", echoes.two ?? []));
    const { certificate } = await proxy.answers(address, "two");
    await tenant.apply(await tenant.certificate("tls"));
    await eventually(
      async () => (await proxy.get(address)).certificate?.serialNumber !== certificate?.serialNumber,
    );
    await tenant.apply(
      web(to("three", prefix("/a")), { backendRefs: [backend("one"), backend("three", { weight: 3 })] }),
    );
    await proxy.answers(`${address}/a`, "three");
    await proxy.answers(address, "one");
    await tenant.delete("Gateway", "edge");
    await proxy.answers(address, 404);
    expect(await proxy.worker()).toBe(worker);
  });

  it("shares a host with an Ingress", async () => {
    const tenant = await newTenant();
    await tenant.apply(ingress("old", { [tenant.host]: "one" }));
    await tenant.serve(to("two", prefix("/new")));
    await tenant.answers("/new", "two");
    await tenant.answers("/", "one");
  });

  it("writes no status after a restart but that of a new route", async () => {
    const tenant = await newTenant();
    await tenant.serve(to("one"));
    await tenant.gatewayShows({ ...PROGRAMMED, http: { routes: 1 } });
    await world.proxy.program.stop();
    const parentRefs = [{ name: "edge", sectionName: "none" }];
    await tenant.apply(route("GRPCRoute", "zz-last", { parentRefs, rules: [to("one")] }));

    const writes = await world.cluster.writesDuring(async () => {
      await world.proxy.start(["--publish-address", world.address]);
      await tenant.shows("GRPCRoute", "zz-last", { Accepted: "False NoMatchingParent" });
      await tenant.answers("/", "one");
    });
    expect(gatewayWrites(writes).map((name) => [name, writes[name]])).toEqual([
      [expect.stringContaining("grpcroutes"), 1],
    ]);
  });

  it("gets an annotated Gateway its certificate from Pebble, and serves verified HTTPS", async () => {
    const { cluster, proxy, address } = world;
    const tenant = await newTenant();
    const host = "shop.web.test";
    // Stands for the load balancer, which takes the CA's requests on port 80.
    const balancer = createServer((client) => {
      pipeline(client, connect(proxy.httpPort, "127.0.0.1"), client, () => undefined);
    });
    await listen(balancer, address, 80);
    const { pebble, flags } = await startSetting({ "web.test": `shop A ${address}` });
    const solverFlags = [`--acme-http01-address=${address}`, `--acme-http01-listen=${address}:${freePort()}`];
    await startOperator(cluster, [...flags, ...solverFlags]);

    const on = (sectionName: string) => ({ parentRefs: [{ name: "edge", sectionName }], hostnames: [host] });
    const annotations = {
      "cert-manager.io/issuer": "acme",
      "cert-manager.io/private-key-algorithm": "ECDSA",
    };
    const toHttps = { type: "RequestRedirect", requestRedirect: { scheme: "https", statusCode: 301 } };
    await tenant.apply(
      issuer(pebble, { solvers: [{ http01: { gatewayHTTPRoute: { parentRefs: on("http").parentRefs } } }] }),
      route("HTTPRoute", "redirect", { ...on("http"), rules: [{ filters: [toHttps] }] }),
      route("HTTPRoute", "web", { ...on("https"), rules: [to("one")] }),
      { ...gateway([http(), https(host, [{ name: "shop-tls" }])]), metadata: { name: "edge", annotations } },
    );

    await proxy.answers(`https://${host}/`, "one", { ca: await pebble.root() });
    await proxy.answers(`http://${host}/`, 301);
    await tenant.shows("HTTPRoute", "web", ACCEPTED);
    await tenant.gatewayShows({ ...PROGRAMMED, https: PROGRAMMED, http: { routes: 1 } });
  });

  it("holds back Programmed while the proxy has no address", async () => {
    const tenant = await newTenant();
    await world.proxy.program.stop();
    await tenant.serve(to("one"));
    await world.proxy.start(["--publish-service", `${tenant.namespace}/balancer`]);
    await tenant.gatewayShows({ ...ACCEPTED, Programmed: "False AddressNotAssigned" });

    const spec = { type: "ExternalName", externalName: "balancer.test" };
    await tenant.apply({ apiVersion: "v1", kind: "Service", metadata: { name: "balancer" }, spec });
    const { addresses } = await tenant.gatewayShows(PROGRAMMED);
    expect(addresses).toEqual([{ type: "Hostname", value: "balancer.test" }]);
  });
}
