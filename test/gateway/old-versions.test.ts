import { expect, it } from "vitest";
import { gatewayCrds } from "../harness/gateway-crds.js";
import { serveCluster, service, startEcho } from "../harness/haproxy.js";
import { eventually, freeAddress, type Manifest, startCluster } from "../harness/index.js";
import { backend, gateway, gatewayClass, grant, http, route } from "./objects.js";

/** What the standard channel of release 0.8 serves. It has no other kind. */
const KINDS = ["GatewayClass", "Gateway", "HTTPRoute", "ReferenceGrant"];
const VERSION = "v1beta1";

const old = (object: Manifest) => ({ ...object, apiVersion: `gateway.networking.k8s.io/${VERSION}` });

it("serves a cluster that has only some kinds of the Gateway API, at an older version", async () => {
  const cluster = await startCluster({ crds: false });
  const definitions = gatewayCrds()
    .filter(({ spec }) => KINDS.includes(spec.names.kind))
    .map(({ spec, ...rest }) => ({
      ...rest,
      spec: { ...spec, versions: [{ ...spec.versions[0], name: VERSION }] },
    }));
  await cluster.apply(definitions);

  const address = freeAddress();
  const namespace = await cluster.namespace();
  const rules = [{ backendRefs: [backend("app", { namespace })] }];
  const web = old(route("HTTPRoute", "web", { hostnames: ["old.test"], rules }));
  await cluster.apply(
    [service("app", await startEcho("app", address)), old(grant(["HTTPRoute", "default"], "Service"))],
    namespace,
  );
  await cluster.apply([old(gatewayClass()), old(gateway([http()])), web]);

  const proxy = await serveCluster(cluster, { flags: ["--publish-address", address] });
  await proxy.answers("http://old.test/", "app");
  await eventually(async () => {
    const { status } = await cluster.send("GET", await cluster.pathOf(web));
    expect(status.parents[0].conditions).toMatchObject([
      { type: "Accepted", status: "True" },
      { type: "ResolvedRefs", status: "True" },
    ]);
  });
});
