import { beforeAll, describe, expect, it } from "vitest";
import { SecretSync } from "../../src/api/certloom/secret-sync.js";
import { ConfigMap, Secret } from "../../src/api/kubernetes/core.js";
import { ReferenceGrant } from "../../src/api/kubernetes/reference-grant.js";
import { Ingress, ingressSecrets, runSecretSync } from "../../src/secret-sync/index.js";
import { gatewayCrds } from "../harness/gateway-crds.js";
import { eventually, startCluster, startOperator } from "../harness/index.js";
import { configMap, secret } from "../trust/objects.js";

let cluster;
let operator;

beforeAll(async () => {
  cluster = await startCluster();
  await cluster.apply(gatewayCrds());
  operator = await startOperator(cluster);
});

const sync = (name, spec) => ({
  apiVersion: "certloom.dev/v1alpha1",
  kind: "SecretSync",
  metadata: { name },
  spec,
});
const ingress = (namespace, name, ingressClassName, ...secrets) => ({
  apiVersion: "networking.k8s.io/v1",
  kind: "Ingress",
  metadata: { namespace, name },
  spec: { ingressClassName, rules: [{ host: "a.test" }], tls: secrets.map((secretName) => ({ secretName })) },
});
const namespaces = (...names) => Promise.all(names.map((name) => cluster.namespace(name)));

/** Waits until a namespace has exactly these Secrets, each given by its entry `a`. */
const has = (namespace, expected) =>
  eventually(async () => {
    const secrets = await cluster.store.list(Secret, { namespace });
    expect(Object.fromEntries(secrets.map(({ metadata, data }) => [metadata.name, atob(data.a)]))).toEqual(
      expected,
    );
  });
const reports = (name, reason, status = {}) =>
  eventually(async () =>
    expect((await cluster.store.get(SecretSync, { name })).status).toMatchObject({
      conditions: [{ reason }],
      ...status,
    }),
  );

describe.concurrent("a SecretSync", () => {
  it("gathers under names that never collide, and passes over other classes and its own namespace", async () => {
    const long = "n".repeat(253);
    await namespaces("a", "a-b", "edge");
    await cluster.apply([
      secret("a", "b-c", { a: "1" }),
      secret("a-b", "c", { a: "2" }),
      secret("a", long, { a: "3" }),
      secret("a", "fallback", { a: "4" }),
      secret("a", "unused", { a: "5" }),
      secret("edge", "local", { a: "6" }),
      ingress("a", "one", "edge", "b-c", long, "later"),
      ingress("a-b", "two", "edge", "c"),
      ingress("a", "three", "other", "unused"),
      ingress("edge", "four", "edge", "local"),
      sync("edge", {
        ingressClassNames: ["edge"],
        defaultSecret: { namespace: "a", name: "fallback" },
        targetNamespace: "edge",
      }),
    ]);
    await reports("edge", "Synced", { copies: 4, missing: ["a/later"] });
    const copies = await cluster.store.list(Secret, { namespace: "edge" });
    expect(copies.map(({ metadata }) => metadata.name)).toEqual([
      "a-b.c",
      "a.b-c",
      "a.fallback",
      expect.stringMatching(/^a\.nnn/),
      "local",
    ]);
    expect(copies[0].metadata.annotations).toEqual({ "certloom.dev/copy-of": "a-b/c" });
  });

  it("keeps a copy like its source until the last reference or the source goes", async () => {
    await namespaces("shop", "follow");
    const source = { namespace: "shop", name: "tls" };
    const copy = { namespace: "follow", name: "shop.tls" };
    await cluster.apply([
      secret("shop", "tls", { a: "1" }),
      ingress("shop", "one", "follow", "tls"),
      ingress("shop", "two", "follow-too", "tls"),
      sync("follow", { ingressClassNames: ["follow"], targetNamespace: "follow" }),
      sync("follow-too", { ingressClassNames: ["follow-too"], targetNamespace: "follow" }),
    ]);
    await has("follow", { "shop.tls": "1" });
    await cluster.apply(secret("shop", "tls", { a: "2" }));
    await has("follow", { "shop.tls": "2" });

    await cluster.store.patch(Secret, copy, {
      metadata: { labels: null, annotations: null },
      data: { a: btoa("x"), b: btoa("y") },
    });
    await has("follow", { "shop.tls": "2" });
    expect((await cluster.store.get(Secret, copy)).data).toEqual({ a: btoa("2") });
    await cluster.store.delete(Secret, copy);
    await has("follow", { "shop.tls": "2" });

    await cluster.store.delete(Secret, source);
    await has("follow", {});
    await cluster.apply(secret("shop", "tls", { a: "3" }));
    await cluster.store.delete(SecretSync, { name: "follow-too" });
    await has("follow", { "shop.tls": "3" });
    await cluster.store.delete(Ingress, { namespace: "shop", name: "one" });
    await has("follow", {});
  });

  it("takes a Gateway's Secret from another namespace only while a ReferenceGrant allows it", async () => {
    await namespaces("gate", "vault", "gate-copies");
    const apiVersion = "gateway.networking.k8s.io/v1";
    const certificateRefs = [{ name: "own" }, { namespace: "vault", name: "theirs" }];
    await cluster.apply([
      secret("gate", "own", { a: "1" }),
      secret("vault", "theirs", { a: "2" }),
      {
        apiVersion,
        kind: "Gateway",
        metadata: { namespace: "gate", name: "a" },
        spec: {
          gatewayClassName: "gate",
          listeners: [{ name: "a", port: 443, protocol: "HTTPS", tls: { certificateRefs } }],
        },
      },
      sync("gate", { gatewayClassNames: ["gate"], targetNamespace: "gate-copies" }),
    ]);
    await reports("gate", "Synced", { copies: 1 });

    const metadata = { namespace: "vault", name: "a" };
    const from = [{ group: "gateway.networking.k8s.io", kind: "Gateway", namespace: "gate" }];
    await cluster.apply({
      apiVersion,
      kind: "ReferenceGrant",
      metadata,
      spec: { from, to: [{ group: "", kind: "Secret" }] },
    });
    await has("gate-copies", { "gate.own": "1", "vault.theirs": "2" });
    await cluster.store.delete(ReferenceGrant, metadata);
    await has("gate-copies", { "gate.own": "1" });
  });

  it("takes the Secret of a ListenerSet only while its Gateway allows it", async () => {
    await namespaces("door", "team", "door-copies");
    const apiVersion = "gateway.networking.k8s.io/v1";
    const allowing = (from) => ({
      ...{ apiVersion, kind: "Gateway", metadata: { namespace: "door", name: "a" } },
      spec: { gatewayClassName: "door", listeners: [], allowedListeners: { namespaces: { from } } },
    });
    const tls = { certificateRefs: [{ group: "core", name: "own" }] };
    await cluster.apply([
      secret("team", "own", { a: "1" }),
      allowing("All"),
      {
        ...{ apiVersion, kind: "ListenerSet", metadata: { namespace: "team", name: "a" } },
        spec: {
          parentRef: { namespace: "door", name: "a" },
          listeners: [{ name: "a", port: 443, protocol: "HTTPS", tls }],
        },
      },
      sync("door", { gatewayClassNames: ["door"], targetNamespace: "door-copies" }),
    ]);
    await has("door-copies", { "team.own": "1" });
    await cluster.apply(allowing("Same"));
    await has("door-copies", {});
  });

  it("spreads a Secret to the selected namespaces, and never overwrites one that is not its copy", async () => {
    const labels = { tls: "wildcard" };
    for (const name of ["infra", "team-a", "team-b"]) await cluster.namespace(name, labels);
    await cluster.apply([
      secret("team-b", "wildcard", { a: "theirs" }),
      sync("wildcard", {
        secret: { namespace: "infra", name: "wildcard" },
        namespaceSelector: { matchLabels: labels },
      }),
    ]);
    await reports("wildcard", "SourceNotFound");
    await cluster.apply(secret("infra", "wildcard", { a: "1" }));
    await reports("wildcard", "Conflict", {
      copies: 1,
      conflicts: [{ source: "infra/wildcard", copy: "team-b/wildcard" }],
    });
    await has("team-a", { wildcard: "1" });
    await has("team-b", { wildcard: "theirs" });

    await cluster.store.delete(Secret, { namespace: "team-b", name: "wildcard" });
    await reports("wildcard", "Synced", { copies: 2 });
    await cluster.namespace("team-a");
    await has("team-a", {});
    await has("infra", { wildcard: "1" });
  });

  it("in Cilium's form, keeps the first of two copies that want one name", async () => {
    const long = "n".repeat(70);
    await namespaces("x", "x-y", "cilium");
    await cluster.apply([
      secret("x", "y-z", { a: "1" }),
      secret("x", long, { a: "2" }),
      ingress("x", "one", "cilium", "y-z", long),
      sync("cilium", { ingressClassNames: ["cilium"], targetNamespace: "cilium", naming: "Cilium" }),
    ]);
    await reports("cilium", "Synced", { copies: 2 });
    await cluster.apply([secret("x-y", "z", { a: "3" }), ingress("x-y", "two", "cilium", "z")]);
    await reports("cilium", "Conflict", { conflicts: [{ source: "x-y/z", copy: "cilium/x-y-z" }] });
    await has("cilium", { "x-y-z": "1", [`x-${long}`]: "2" });
    expect(
      (await cluster.store.get(Secret, { namespace: "cilium", name: "x-y-z" })).metadata.labels,
    ).toMatchObject({
      "secretsync.cilium.io/owning-secret-namespace": "x",
      "secretsync.cilium.io/owning-secret-name": "y-z",
    });
  });

  it("copies only the chosen keys, and takes back those that it copied before", async () => {
    await namespaces("pki", "clients");
    const tls = {
      ...secret("pki", "ca", { "tls.crt": "c", "tls.key": "k", "ca.crt": "r" }),
      type: "kubernetes.io/tls",
    };
    const namespaceSelector = { matchLabels: { "kubernetes.io/metadata.name": "clients" } };
    const spread = (keys?) =>
      sync("chosen", { secret: { namespace: "pki", name: "ca" }, namespaceSelector, keys });
    const holds = (type, keys) =>
      eventually(async () => {
        const copy = await cluster.store.get(Secret, { namespace: "clients", name: "ca" });
        expect([copy.type, Object.keys(copy.data)]).toEqual([type, keys]);
        return copy;
      });

    await cluster.apply([tls, spread()]);
    await holds("kubernetes.io/tls", ["ca.crt", "tls.crt", "tls.key"]);
    await cluster.apply(spread(["tls.crt", "tls.key"]));
    await holds("kubernetes.io/tls", ["tls.crt", "tls.key"]);
    await cluster.apply(spread(["ca.crt", "ca.pem"]));
    await holds("Opaque", ["ca.crt"]);
    await reports("chosen", "CopyFailed", {
      failures: [{ message: expect.stringContaining("has no ca.pem") }],
    });

    await cluster.store.patch(Secret, tls.metadata, {
      data: { "ca.crt": btoa("new"), "ca.pem": btoa("new") },
    });
    expect((await holds("Opaque", ["ca.crt", "ca.pem"])).data["ca.crt"]).toBe(btoa("new"));
    await reports("chosen", "Synced");
  });

  it("is refused if it both gathers and spreads", async () => {
    const spec = { targetNamespace: "a", secret: { namespace: "a", name: "b" }, namespaceSelector: {} };
    await expect(cluster.apply(sync("both", spec))).rejects.toThrow("exactly one of");
  });

  it("leaves alone the copies of a program that uses the library, with registrations of its own", async () => {
    await namespaces("app", "own-a", "own-b");
    await cluster.apply([
      ...["one", "two", "three"].map((name) => secret("app", name, { a: name })),
      ingress("app", "one", "own", "one"),
      ingress("app", "bad", "own", "three"),
    ]);
    const references = (object, watched) => {
      if (object.metadata.name === "bad") throw new Error("one object that the function cannot read");
      return watched.get(ConfigMap, { namespace: object.metadata.namespace, name: "switch" })
        ? ingressSecrets(object)
        : [];
    };
    const registrations = [
      {
        kind: Ingress,
        references,
        watches: [ConfigMap],
        targetNamespace: "own-a",
        defaultSecret: { namespace: "app", name: "three" },
      },
      {
        kind: ConfigMap,
        references: ({ data }) => (data?.secret ? [{ name: data.secret }] : []),
        targetNamespace: "own-b",
      },
    ];
    const stop = new AbortController();
    const running = runSecretSync({
      name: "proxy",
      registrations,
      kubeconfig: cluster.kubeconfig,
      logLevel: "silent",
      signal: stop.signal,
    });
    await has("own-a", { "app.three": "three" });
    await cluster.apply(configMap("app", "switch", { secret: "two" }));
    await has("own-a", { "app.one": "one", "app.three": "three" });
    await has("own-b", { "app.two": "two" });
    stop.abort();
    await running;
  });
});

it("after a stop, writes only what changed meanwhile, and remakes a copy whose source has a new type", async () => {
  await namespaces("late", "late-copies");
  await cluster.apply([
    ...["gone", "unused", "typed", "same"].map((name) => secret("late", name, { a: "1" })),
    ingress("late", "one", "late", "gone", "unused", "typed", "same"),
    sync("late", { ingressClassNames: ["late"], targetNamespace: "late-copies" }),
  ]);
  await reports("late", "Synced", { copies: 4 });
  await operator.stop();

  for (const name of ["gone", "typed"]) await cluster.store.delete(Secret, { namespace: "late", name });
  await cluster.apply([
    { ...secret("late", "typed", { a: "2", "tls.crt": "", "tls.key": "" }), type: "kubernetes.io/tls" },
    ingress("late", "one", "late", "gone", "typed", "same"),
  ]);
  const writes = await cluster.writesDuring(async () => {
    operator = await startOperator(cluster);
    await has("late-copies", { "late.typed": "2", "late.same": "1" });
    await reports("late", "Synced", { copies: 2 });
    await operator.stop();
  });
  expect(writes).toEqual({ secrets: 4, "secretsyncs/status": 1 });
  expect((await cluster.store.get(Secret, { namespace: "late-copies", name: "late.typed" })).type).toBe(
    "kubernetes.io/tls",
  );
});
