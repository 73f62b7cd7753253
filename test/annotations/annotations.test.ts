import { beforeAll, describe, expect, it } from "vitest";
import { Certificate } from "../../src/api/cert-manager/certificate.js";
import { CertificateRequest } from "../../src/api/cert-manager/certificate-request.js";
import { isTrue } from "../../src/api/condition.js";
import { Event, Secret } from "../../src/api/kubernetes/core.js";
import { gatewayCrds } from "../harness/gateway-crds.js";
import {
  type Certloom,
  type Cluster,
  describeCertificate,
  eventually,
  makeFolder,
  startCluster,
  startOperator,
} from "../harness/index.js";

const selfSigned = {
  apiVersion: "cert-manager.io/v1",
  kind: "ClusterIssuer",
  metadata: { name: "own" },
  spec: { selfSigned: {} },
};
const quickKey = { "cert-manager.io/private-key-algorithm": "ECDSA" };
const asking = { "cert-manager.io/cluster-issuer": "own", ...quickKey };
const flags = [
  "--default-issuer-name=own",
  "--default-issuer-kind=ClusterIssuer",
  "--extra-certificate-annotations=example.test/team",
];

function ingress(name: string, annotations: object, secrets: Record<string, string[]>) {
  const tls = Object.entries(secrets).map(([secretName, hosts]) => ({ secretName, hosts }));
  const spec = { tls, rules: [{ host: "a.test" }] };
  return { apiVersion: "networking.k8s.io/v1", kind: "Ingress", metadata: { name, annotations }, spec };
}

function listener(name: string) {
  return {
    name,
    port: 443,
    protocol: "HTTPS",
    hostname: `${name}.test`,
    tls: { certificateRefs: [{ name }] },
  };
}

describe("on a cluster", () => {
  let cluster: Cluster;
  let operator: Certloom;

  beforeAll(async () => {
    cluster = await startCluster();
    await cluster.apply(gatewayCrds());
    await cluster.apply(selfSigned);
    operator = await startOperator(cluster, flags);
  });

  const find = (namespace: string, name: string) => cluster.store.get(Certificate, { namespace, name });

  async function ready(namespace: string, name: string): Promise<Certificate> {
    await eventually(async () => isTrue((await find(namespace, name)) as Certificate, "Ready"));
    return (await find(namespace, name)) as Certificate;
  }

  const warned = (namespace: string, text: string) =>
    eventually(async () => {
      const events = await cluster.store.list(Event, { namespace });
      expect(
        events.filter(({ reason }) => reason === "BadConfig").map(({ message }) => message),
      ).toContainEqual(expect.stringContaining(text));
    });

  it.concurrent("keeps a Certificate in step with its Ingress, and removes it with its TLS entry", async () => {
    const namespace = await cluster.namespace();
    const annotations = { ...asking, "cert-manager.io/duration": "48h", "example.test/team": "web" };
    await cluster.apply(ingress("web", annotations, { a: ["a.test"], b: ["b.test"] }), namespace);
    const first = await ready(namespace, "a");
    expect(first.spec.duration).toBe("48h");
    expect(first.metadata.annotations?.["example.test/team"]).toBe("web");
    await ready(namespace, "b");

    await cluster.apply(ingress("web", asking, { a: ["a.test", "www.a.test"] }), namespace);
    await eventually(async () => (await find(namespace, "a"))?.status?.revision === 2);
    const { spec, metadata } = await ready(namespace, "a");
    expect([spec.dnsNames, spec.duration]).toEqual([["a.test", "www.a.test"], undefined]);
    expect(metadata.annotations).not.toHaveProperty(["example.test/team"]);
    await eventually(async () => !(await find(namespace, "b")));
    expect(await cluster.store.get(Secret, { namespace, name: "b" })).toBeDefined();
  });

  it.concurrent("gives the default issuer to an Ingress with tls-acme, and keeps its Certificate through a bad annotation", async () => {
    const namespace = await cluster.namespace();
    const annotations = { "kubernetes.io/tls-acme": "true", ...quickKey };
    await cluster.apply(ingress("web", annotations, { a: ["a.test"] }), namespace);
    const { spec } = await ready(namespace, "a");

    await cluster.apply(
      ingress("web", { ...annotations, "cert-manager.io/duration": "90d" }, { a: ["b.test"] }),
      namespace,
    );
    await warned(namespace, "The annotation cert-manager.io/duration is wrong");
    expect((await find(namespace, "a"))?.spec).toEqual(spec);
  });

  it.concurrent("leaves another's Certificate alone, and takes the name once it is free", async () => {
    const namespace = await cluster.namespace();
    await cluster.apply(ingress("first", asking, { shared: ["a.test"] }), namespace);
    await ready(namespace, "shared");
    await cluster.apply(ingress("second", asking, { shared: ["b.test"] }), namespace);
    await warned(namespace, "belongs to Ingress first and is left alone");
    expect((await find(namespace, "shared"))?.spec.dnsNames).toEqual(["a.test"]);

    await cluster.apply(ingress("first", asking, {}), namespace);
    await eventually(async () =>
      expect((await find(namespace, "shared"))?.spec.dnsNames).toEqual(["b.test"]),
    );
    await ready(namespace, "shared");
  });

  it.concurrent("takes a restored Certificate back without a new request", async () => {
    const [old, restored] = [await cluster.namespace(), await cluster.namespace()];
    const web = ingress("web", asking, { a: ["a.test"] });
    await cluster.apply(web, old);
    const { metadata, spec } = await ready(old, "a");
    const secret = (await cluster.store.get(Secret, metadata)) as Secret;

    const place = { name: "a", namespace: restored };
    const { labels, annotations } = secret.metadata;
    await cluster.store.create(Secret, { ...secret, metadata: { ...place, labels, annotations } });
    await cluster.store.create(Certificate, {
      metadata: { ...place, annotations: metadata.annotations },
      spec,
    });
    const [owner] = await cluster.apply(web, restored);

    await eventually(
      async () => (await ready(restored, "a")).metadata.ownerReferences?.[0]?.uid === owner?.metadata.uid,
    );
    expect(await cluster.store.list(CertificateRequest, { namespace: restored })).toEqual([]);
    expect((await cluster.store.get(Secret, place))?.data).toEqual(secret.data);
  });

  it.concurrent("serves a Gateway, and a ListenerSet by its Gateway's issuer", async () => {
    const namespace = await cluster.namespace();
    const apiVersion = "gateway.networking.k8s.io/v1";
    const set = { parentRef: { name: "edge" }, listeners: [listener("shop")] };
    await cluster.apply(
      { apiVersion, kind: "ListenerSet", metadata: { name: "more", annotations: quickKey }, spec: set },
      namespace,
    );
    const gateway = { gatewayClassName: "any", listeners: [listener("www")] };
    await cluster.apply(
      { apiVersion, kind: "Gateway", metadata: { name: "edge", annotations: asking }, spec: gateway },
      namespace,
    );

    expect((await ready(namespace, "www")).metadata.ownerReferences).toMatchObject([{ kind: "Gateway" }]);
    expect((await ready(namespace, "shop")).metadata.ownerReferences).toMatchObject([
      { kind: "ListenerSet" },
    ]);
  });

  it("writes no Certificate when it starts again", async () => {
    await operator.stop();
    const namespace = await cluster.namespace();
    const writes = await cluster.writesDuring(async () => {
      await startOperator(cluster, [...flags, "--controllers=ingress-shim,gateway-shim,listenerset"]);
      await cluster.apply(ingress("last", { "cert-manager.io/issuer": "" }, {}), namespace);
      await warned(namespace, "cert-manager.io/issuer is empty");
    });
    expect(Object.keys(writes).filter((write) => write.includes("certificates"))).toEqual([]);
  });
});

it("issues for an Ingress in a folder, and drops the Certificate with the Ingress", async () => {
  const annotations = { ...asking, "cert-manager.io/subject-organizations": '"Example, Inc."' };
  const folder = makeFolder({
    "issuer.yaml": selfSigned,
    "web.yaml": ingress("web", annotations, { a: ["a.test"] }),
  });
  expect(await folder.once()).toMatchObject({ status: 0 });
  expect(await describeCertificate(folder.secret("a")["tls.crt"] ?? "")).toMatch(
    /Example, Inc\.[\s\S]*DNS:a\.test/,
  );

  folder.remove("web.yaml");
  expect((await folder.once()).stdout).not.toContain("Secrets are in");
});
