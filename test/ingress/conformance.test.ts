/**
 * The 30 scenarios of kubernetes-sigs/ingress-controller-conformance, with no key and no annotation.
 * That suite needs Pods, so its inputs and expectations are repeated here.
 */
import { createServer } from "node:http";
import { beforeAll, describe, expect, it } from "vitest";
import {
  echo,
  ingress,
  type ServedCluster,
  serveCluster,
  service,
  startEcho,
  tlsSecret,
} from "../harness/haproxy.js";
import {
  type Cluster,
  eventually,
  freeAddress,
  type KeyPair,
  listen,
  type Manifest,
  makeCertificate,
  startCluster,
} from "../harness/index.js";

let cluster: Cluster;
let proxy: ServedCluster;
let pair: KeyPair;

const unclassed = (name: string, spec: Manifest): Manifest => ({
  ...ingress(name, {}),
  metadata: { name },
  spec,
});
const rulesOf = (routes: Record<string, string>) => ingress("", routes).spec.rules;
const addressesOf = async (manifest: Manifest) =>
  (await cluster.send("GET", await cluster.pathOf(manifest))).status.loadBalancer.ingress;

async function publish(manifest: Manifest): Promise<void> {
  await cluster.apply(manifest);
  await eventually(async () => expect(await addressesOf(manifest)).toEqual([{ ip: "192.0.2.1" }]));
}

beforeAll(async () => {
  [cluster, pair] = await Promise.all([
    startCluster({ crds: false }),
    makeCertificate({ altNames: ["DNS:foo.bar.com"] }),
  ]);
  const names = ["exact", "foo", "aaa", "bbb", "wildcard", "named"];
  await cluster.apply([
    {
      apiVersion: "networking.k8s.io/v1",
      kind: "IngressClass",
      metadata: { name: "haproxy", annotations: { "ingressclass.kubernetes.io/is-default-class": "true" } },
      spec: { controller: "haproxy-ingress.github.io/controller" },
    },
    await Promise.all(names.map(async (name) => service(name, await startEcho(name, freeAddress())))),
    tlsSecret("foo", pair),
  ]);
  proxy = await serveCluster(cluster, { flags: ["--publish-address=192.0.2.1"] });
});

describe("rules", () => {
  const foreign = unclassed("foreign", { ingressClassName: "other", rules: rulesOf({ foreign: "foo" }) });

  beforeAll(async () => {
    const rules = rulesOf({
      "Exact exact/foo": "exact",
      "prefix/foo": "foo",
      "prefix/aaa/bbb": "bbb",
      "prefix/aaa": "aaa",
      "mixed/foo": "foo",
      "Exact mixed/foo": "exact",
      "slash/aaa/bbb/": "bbb",
      "Exact slash/foo/": "exact",
      "*.foo.com": "wildcard",
      "foo.bar.com": "named",
    });
    rules.at(-1).http.paths[0].backend.service.port = { name: "http" };
    await cluster.apply(foreign);
    await publish(unclassed("rules", { rules, tls: [{ hosts: ["foo.bar.com"], secretName: "foo" }] }));
    await proxy.answers("https://foo.bar.com/", "named", { ca: pair.cert });
    await proxy.answers("http://bar.foo.com/", "wildcard");
    await proxy.answers("http://slash/foo/", "exact");
  });

  it.each([
    ["exact/foo", "exact"],
    ["exact/foo/", 404],
    ["exact/FOO", 404],
    ["exact/bar", 404],
    ["prefix/foo", "foo"],
    ["prefix/foo/", "foo"],
    ["prefix/FOO", 404],
    ["prefix/aaa/bbb", "bbb"],
    ["prefix/aaa/bbb/ccc", "bbb"],
    ["prefix/aaa/ccc", "aaa"],
    ["prefix/aaaccc", 404],
    ["mixed/foo", "exact"],
    ["slash/aaa/bbb", "bbb"],
    ["slash/aaa/bbb/", "bbb"],
    ["slash/foo", 404],
    ["subdomain.bar.com/", 404],
    ["bar.foo.com/", "wildcard"],
    ["baz.bar.foo.com/", 404],
    ["foo.com/", 404],
  ])("give %s to %s", async (address, expected) => {
    const { from, status, seen } = await proxy.get(`http://${address}`);
    expect(from ?? status).toBe(expected);
    if (from) expect(seen?.headers.host).toBe(address.split("/")[0]);
  });

  it("serve a host with its certificate, and lead plain HTTP there", async () => {
    const { headers } = await proxy.get("http://foo.bar.com/");
    const { from, seen } = await proxy.get(String(headers.location), { ca: pair.cert });
    expect([headers.location, from, seen?.headers.host]).toEqual([
      "https://foo.bar.com/",
      "named",
      "foo.bar.com",
    ]);
  });

  it("of another class get no address", async () => {
    expect(await addressesOf(foreign)).toBeUndefined();
  });
});

describe("a default backend", () => {
  const alone = unclassed("alone", { defaultBackend: { service: { name: "pods", port: { number: 80 } } } });

  beforeAll(async () => {
    const pods = Array.from({ length: 10 }, async (_, index) => {
      const host = freeAddress();
      const server = createServer((request, response) => {
        response.setHeader("content-type", "application/json").setHeader("x-version", request.httpVersion);
        echo(`pod-${index}`)(request, response);
      });
      return { host, port: await listen(server, host) };
    });
    await cluster.apply(service("pods", await Promise.all(pods)));
    await publish(alone);
    await proxy.answers("http://my-host/", 200);
  });

  it.each([
    ["GET", "my-host", "/"],
    ["GET", "my-host", "/sub-path"],
    ["POST", "some-host", "/"],
    ["PUT", "192.0.2.1", "/resource"],
    ["DELETE", "some-host", "/resource"],
    ["PATCH", "my-host", "/resource"],
  ])("takes %s %s%s", async (method, host, url) => {
    const sent = { "user-agent": "Go-http-client/1.1" };
    const { headers, seen } = await proxy.get(`http://${host}${url}`, { method, headers: sent });
    expect(seen).toMatchObject({ method, url, headers: sent });
    expect(Object.keys(headers)).toEqual(
      expect.arrayContaining(["content-length", "content-type", "date", "server"]),
    );
    expect(headers["x-version"]).toBe("1.1");
  });

  // The default algorithm draws at random, so about one series in 250 misses a Pod.
  it("spreads 100 requests over all of ten Pods", { retry: 2 }, async () => {
    const pods = new Set<string | undefined>();
    for (let count = 0; count < 100; count++) pods.add((await proxy.get("http://load-balancing/")).from);
    expect([...pods].sort()).toEqual(Array.from({ length: 10 }, (_, index) => `pod-${index}`));
  });
});
