import { beforeAll, describe, expect, it } from "vitest";
import { problem } from "../harness/acme-proxy.js";
import { gatewayCrds } from "../harness/gateway-crds.js";
import { eventually, freeAddress, freePort, run, startCluster, startOperator } from "../harness/index.js";
import { startRouter } from "./router.js";
import { certificate, startSetting } from "./setting.js";
import { gate, newTenant, type World } from "./tenant.js";

describe("ACME across restarts", () => {
  let world: World;

  beforeAll(async () => {
    const web = freeAddress();
    const [cluster, setting] = await Promise.all([
      startCluster(),
      startSetting({ "example.test": "", "web.test": `* A ${web}` }),
    ]);
    world = { ...setting, cluster, web };
    await cluster.apply(gatewayCrds());
    await startRouter(cluster, web);
  });

  it("resumes after a crash at any step with no second order, and a later restart does nothing", async () => {
    const steps = ["/order-plz", "/authZ", "/chalZ", "/my-order", "/finalize-order", "/certZ"];
    const crash = gate();
    const reached = new Set<string>();
    const tenants = await Promise.all(
      steps.map(async (step) => {
        const tenant = await newTenant(world);
        tenant.proxy.intercept = async ({ path }, forward) => {
          const answer = await forward();
          if (!path.startsWith(step) || answer.status >= 300) return answer;
          reached.add(step);
          await crash.opened;
          return answer;
        };
        await tenant.apply(tenant.issuer(), certificate("web", [tenant.domain]));
        return tenant;
      }),
    );
    const limited = await newTenant(world);
    limited.proxy.intercept = ({ path }, forward) =>
      path === "/order-plz"
        ? problem(429, "rateLimited", "no more today", { "retry-after": "86400" })
        : forward();
    await limited.apply(limited.issuer(), certificate("web", [limited.domain]));

    const first = await startOperator(world.cluster, world.flags);
    await limited.shows("certificates", "web", "no more today");
    await eventually(() => reached.size === steps.length);
    await first.kill();
    crash.open();

    const second = await startOperator(world.cluster, world.flags);
    for (const tenant of tenants) {
      await tenant.issued("web");
      await tenant.hasNo("challenges");
      await eventually(async () => "acme" in (await tenant.get("certificates", "web")).status);
      expect(tenant.proxy.orders()).toHaveLength(1);
      expect(await world.bind.txt(`_acme-challenge.${tenant.domain}`)).toEqual([]);
    }
    expect(limited.proxy.requests.filter(({ path }) => path === "/order-plz")).toHaveLength(1);
    await second.stop();

    const calls = () => tenants.flatMap(({ proxy }) => proxy.requests).length;
    const callsBefore = calls();
    const writes = await world.cluster.writesDuring(async () => {
      const third = await startOperator(world.cluster, world.flags);
      await eventually(async () =>
        /controller="acme-renewal-information"} ([6-9]|\d\d)/.test(await third.metrics()),
      );
      await third.stop();
    });
    expect(writes).toEqual({});
    expect(calls()).toBe(callsBefore);
  });

  it("answers tokens on every replica, and a new leader points the route at itself", async () => {
    const tenant = await newTenant(world);
    const addresses = [freeAddress(), freeAddress()];
    const port = freePort();
    const start = (address: string) =>
      startOperator(
        world.cluster,
        [...world.flags, `--acme-http01-listen=${address}:${port}`, "--acme-http01-exact-path=false"],
        {
          leaderElect: true,
        },
      );
    const host = `${tenant.namespace}.web.test`;
    const leader = await start(addresses[0]);
    await tenant.apply(
      tenant.issuer({ solvers: [{ http01: { ingress: { ingressClassName: "not-yet" } } }] }),
      certificate("web", [host]),
    );
    const [{ spec }] = await tenant.presented();
    const standby = await start(addresses[1]);

    for (const address of addresses) {
      const url = `http://${address}:${port}/.well-known/acme-challenge/${spec.token}`;
      await eventually(async () =>
        expect(await run("curl", ["-sf", "-H", `Host: ${host}`, url])).toBe(spec.key),
      );
    }

    await leader.stop();
    const [{ metadata, spec: route }] = await tenant.list("ingresses");
    expect(route.rules[0].http.paths).toMatchObject([{ pathType: "ImplementationSpecific" }]);
    const change = { spec: { ingressClassName: "other" } };
    await world.cluster.send(
      "PATCH",
      tenant.path("ingresses", metadata.name),
      change,
      "application/merge-patch+json",
    );
    await tenant.issued("web");
    expect(tenant.proxy.orders()).toHaveLength(1);
    await standby.stop();
  });

  it("takes over an order that cert-manager has begun", async () => {
    const tenant = await newTenant(world);
    const validation = gate();
    tenant.proxy.intercept = async ({ path }, forward) => {
      if (path.startsWith("/chalZ")) await validation.opened;
      return forward();
    };
    const before = await startOperator(world.cluster, world.flags);
    await tenant.apply(tenant.issuer(), certificate("web", [tenant.domain]));
    const [challenge] = await tenant.presented();
    await before.kill();
    validation.open();

    // cert-manager names its Orders and Challenges otherwise; only the owner references tie them together.
    const send = world.cluster.send.bind(world.cluster);
    const merge = "application/merge-patch+json";
    const rename = async (
      plural: string,
      object: typeof challenge,
      name: string,
      ownerReferences: unknown,
    ) => {
      const { annotations, finalizers } = object.metadata;
      await send(
        "PATCH",
        tenant.path(plural, object.metadata.name),
        { metadata: { finalizers: null } },
        merge,
      );
      await tenant.delete(plural, object.metadata.name);
      await send("POST", tenant.path(plural), {
        ...object,
        metadata: { name, annotations, finalizers, ownerReferences },
      });
      return send("PATCH", `${tenant.path(plural, name)}/status`, { status: object.status }, merge);
    };
    const [order] = await tenant.list("orders");
    const { metadata } = await rename("orders", order, "web-1-2472951025", order.metadata.ownerReferences);
    const owner = { ...challenge.metadata.ownerReferences[0], name: metadata.name, uid: metadata.uid };
    await rename("challenges", challenge, "web-1-2472951025-1138281986", [owner]);

    const after = await startOperator(world.cluster, world.flags);
    await tenant.issued("web");
    await tenant.hasNo("challenges");
    expect(await tenant.list("orders")).toHaveLength(1);
    expect(tenant.proxy.orders()).toHaveLength(1);
    expect(await world.bind.txt(`_acme-challenge.${tenant.domain}`)).toEqual([]);
    await after.stop();
  });
});
