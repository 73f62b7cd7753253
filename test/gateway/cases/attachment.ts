import { expect, it } from "vitest";
import { endpointSlice, service } from "../../harness/haproxy.js";
import { backend, exact, gateway, grant, http, nearMisses, route, to } from "../objects.js";
import { ACCEPTED, newTenant, PROGRAMMED, type Tenant, world } from "../world.js";

const NOT_ALLOWED = { Accepted: "False NotAllowedByListeners", ResolvedRefs: "True ResolvedRefs" };

const visit = (guest: Tenant, host: Tenant, sectionName: string) =>
  route("HTTPRoute", sectionName, {
    parentRefs: [{ name: "edge", namespace: host.namespace, sectionName }],
    rules: [to("two", exact(`/${guest.namespace}`))],
  });

export function attachmentCases() {
  it("serves a route of the Gateway's own namespace, and reports on both", async () => {
    const tenant = await newTenant();
    await tenant.serve(to("one"));
    const [entry] = await tenant.shows("HTTPRoute", "web", ACCEPTED);
    expect(entry?.parentRef).toEqual({ group: "gateway.networking.k8s.io", kind: "Gateway", name: "edge" });
    expect((await world.proxy.get(`http://${tenant.host}/`)).from).toBe("one");
    const listener = {
      ...PROGRAMMED,
      Conflicted: "False NoConflicts",
      routes: 1,
      kinds: ["HTTPRoute", "GRPCRoute"],
    };
    const { addresses } = await tenant.gatewayShows({ ...PROGRAMMED, http: listener });
    expect(addresses).toEqual([{ type: "IPAddress", value: world.address }]);

    await tenant.serve(to("two"));
    await tenant.shows("HTTPRoute", "web", ACCEPTED);
    await tenant.answers("/", "two");
    await tenant.delete("HTTPRoute", "web");
    await tenant.gatewayShows({ http: { routes: 0 } });
    await tenant.answers("/", 404);
  });

  it("takes routes from the namespaces that allowedRoutes names, as their labels change", async () => {
    const [owner, guest] = await Promise.all([newTenant(), newTenant()]);
    const from = {
      same: undefined,
      all: { from: "All" },
      chosen: { from: "Selector", selector: { matchLabels: { team: "a" } } },
    };
    const listeners = Object.entries(from).map(([name, namespaces]) =>
      http({ name, hostname: `${name}.${owner.host}`, allowedRoutes: { namespaces } }),
    );
    await owner.apply(gateway(listeners));
    await guest.apply(Object.keys(from).map((name) => visit(guest, owner, name)));
    await guest.shows("HTTPRoute", "same", NOT_ALLOWED);
    await guest.shows("HTTPRoute", "chosen", NOT_ALLOWED);
    await owner.gatewayShows({ same: { routes: 0 }, all: { routes: 1 }, chosen: { routes: 0 } });
    await world.proxy.answers(`http://all.${owner.host}/${guest.namespace}`, "two");
    await world.proxy.answers(`http://same.${owner.host}/${guest.namespace}`, 404);

    await world.cluster.apply({
      apiVersion: "v1",
      kind: "Namespace",
      metadata: { name: guest.namespace, labels: { team: "a" } },
    });
    await world.proxy.answers(`http://chosen.${owner.host}/${guest.namespace}`, "two");
    await owner.gatewayShows({ chosen: { routes: 1 } });
  });

  it("refuses a parent whose section, port or kinds do not fit", async () => {
    const tenant = await newTenant();
    const parents = {
      section: { sectionName: "other" },
      port: { port: 81 },
      kind: { sectionName: "http", port: 80 },
    };
    await tenant.apply(
      gateway([http({ allowedRoutes: { kinds: [{ kind: "GRPCRoute" }] } })]),
      Object.entries(parents).map(([name, ref]) =>
        route("HTTPRoute", name, {
          parentRefs: [{ name: "edge", ...ref }],
          hostnames: [tenant.host],
          rules: [to("one")],
        }),
      ),
    );
    await tenant.shows("HTTPRoute", "section", { Accepted: "False NoMatchingParent" });
    await tenant.shows("HTTPRoute", "port", { Accepted: "False NoMatchingParent" });
    await tenant.shows("HTTPRoute", "kind", NOT_ALLOWED);
    await tenant.gatewayShows({ http: { routes: 0, kinds: ["GRPCRoute"] } });
    await tenant.answers("/", 404);
  });

  it.each([
    ["does not exist", backend("missing"), "BackendNotFound"],
    ["lacks the port", backend("one", { port: 81 }), "BackendNotFound"],
    ["is of an unknown kind", backend("one", { group: "example.test", kind: "Bucket" }), "InvalidKind"],
    [
      "is in another namespace",
      backend("kubernetes", { namespace: "default", port: 443 }),
      "RefNotPermitted",
    ],
  ])("answers 500 for a backend that %s, and serves the route's other rules", async (_, ref, reason) => {
    const tenant = await newTenant();
    await tenant.serve({ backendRefs: [ref] }, to("one", exact("/good")));
    await tenant.shows("HTTPRoute", "web", { ...ACCEPTED, ResolvedRefs: `False ${reason}` });
    await tenant.answers("/good", "one");
    await tenant.answers("/", 500);
  });

  it("answers 500 for a rule with no backends, and 503 for a Service with no endpoints", async () => {
    const tenant = await newTenant();
    await tenant.apply(service("empty", []));
    await tenant.serve({ matches: [exact("/none")] }, to("empty"));
    await tenant.shows("HTTPRoute", "web", ACCEPTED);
    await tenant.answers("/none", 500);
    await tenant.answers("/", 503);
  });

  it("reaches a Service with a cluster IP by its slices, as it does a headless one", async () => {
    const tenant = await newTenant();
    const spec = { ports: [{ name: "http", port: 80, targetPort: "web" }] };
    await tenant.apply({ ...service("usual", [])[0], spec }, endpointSlice("usual", world.echoes.three));
    await tenant.serve(to("usual"));
    await tenant.answers("/", "three");
  });

  it("reports a backend that its Service's keys close", async () => {
    const tenant = await newTenant();
    const keys = { "secure-backends": "true", "secure-verify-ca-secret": "missing" };
    await tenant.apply(service("closed", world.echoes.one, keys));
    await tenant.serve(to("closed"));
    await tenant.shows("HTTPRoute", "web", { ...ACCEPTED, ResolvedRefs: "False BackendRefused" });
    await tenant.answers("/", 503);
  });

  it("reaches another namespace's Service only while a ReferenceGrant fits", async () => {
    const [tenant, other] = await Promise.all([newTenant(), newTenant()]);
    const refused = { ...ACCEPTED, ResolvedRefs: "False RefNotPermitted" };
    await other.apply(nearMisses("HTTPRoute", tenant.namespace, "Service"));
    await tenant.serve({ backendRefs: [backend("two", { namespace: other.namespace })] });
    await tenant.shows("HTTPRoute", "web", refused);

    await other.apply(grant(["HTTPRoute", tenant.namespace], "Service", "two"));
    await tenant.shows("HTTPRoute", "web", ACCEPTED);
    await tenant.answers("/", "two");
    await other.delete("ReferenceGrant", "grant");
    await tenant.shows("HTTPRoute", "web", refused);
    await tenant.answers("/", 500);
  });

  it("keeps another controller's entries in a route's status, and takes back only its own", async () => {
    const tenant = await newTenant();
    const parentRefs = [{ name: "theirs" }, { name: "edge" }];
    await tenant.apply(
      gateway([http()], { gatewayClassName: "other" }, "theirs"),
      gateway([http()]),
      route("HTTPRoute", "web", { parentRefs, hostnames: [tenant.host], rules: [to("one")] }),
    );
    await tenant.shows("HTTPRoute", "web", ACCEPTED);

    const theirs = {
      parentRef: { group: "gateway.networking.k8s.io", kind: "Gateway", name: "theirs" },
      controllerName: "example.test/other",
      conditions: [
        {
          type: "Accepted",
          status: "True",
          reason: "Accepted",
          message: "",
          lastTransitionTime: "2020-01-01T00:00:00Z",
        },
      ],
    };
    const path = `${await tenant.pathOf("HTTPRoute", "web")}/status`;
    await world.cluster.send(
      "PATCH",
      path,
      { status: { parents: [theirs] } },
      "application/merge-patch+json",
    );
    expect((await tenant.shows("HTTPRoute", "web", ACCEPTED))[0]).toEqual(theirs);

    await tenant.delete("Gateway", "edge");
    expect(await tenant.shows("HTTPRoute", "web")).toEqual([theirs]);
    expect((await tenant.read("Gateway", "theirs")).status?.listeners).toBeUndefined();
    await tenant.answers("/", 404);
  });
}
