import { X509Certificate } from "node:crypto";
import { beforeAll, expect, it } from "vitest";
import { ConfigMap, Lease, Secret, secretText } from "../../src/api/kubernetes/core.js";
import { ingress, ServedCluster, service, startEcho, tlsSecret } from "../harness/haproxy.js";
import { type Cluster, eventually, freeAddress, makeCertificate, startCluster } from "../harness/index.js";
import type { Pebble } from "../harness/pebble.js";
import { startSetting } from "./setting.js";

const signed = { "cert-signer": "acme" };
const flags = [
  "--acme-server",
  "--acme-track-tls-annotation",
  "--acme-fail-initial-duration=1s",
  "--acme-fail-max-duration=1s",
  "--acme-check-period=2s",
  "--acme-secret-key-name=account",
  "--acme-token-configmap-name=default/tokens",
  "--acme-election-id=shared",
  // The default, in place of the harness's.
  "--election-id=class-%s.haproxy-ingress.github.io",
];

let cluster: Cluster;
let pebble: Pebble;
let keys: Record<string, string>;
let leader: ServedCluster;
/** The replica that Pebble's requests reach. */
let standby: ServedCluster;

const find = (name: string) => cluster.store.get(Secret, { namespace: "default", name });
const leafOf = async (name: string) => new X509Certificate(secretText(await find(name), "tls.crt") ?? "");

beforeAll(async () => {
  cluster = await startCluster({ crds: false });
  [leader, standby] = [new ServedCluster(cluster), new ServedCluster(cluster)];
  ({ pebble } = await startSetting(
    { "example.test": "* A 127.0.0.1" },
    { config: { httpPort: standby.httpPort }, env: { PEBBLE_ALTERNATE_ROOTS: "1" } },
  ));
  keys = {
    "acme-endpoint": pebble.server,
    "acme-emails": "a@example.test, b@example.test",
    "acme-terms-agreed": "true",
  };

  const classOf = { apiVersion: "networking.k8s.io/v1", kind: "IngressClass", metadata: { name: "haproxy" } };
  await cluster.apply({ ...classOf, spec: { controller: "haproxy-ingress.github.io/controller" } });
  await cluster.apply(service("web", await startEcho("web", freeAddress())));
  for (const replica of [leader, standby]) {
    await replica.configure(keys);
    await replica.start(flags, { env: { NODE_EXTRA_CA_CERTS: pebble.tls.certFile } });
    await eventually(async () =>
      Boolean(await cluster.store.get(Lease, { namespace: "default", name: "shared-haproxy" })),
    );
  }
});

it("gets a certificate, with no CRDs, while the CA reaches only the replica that does not lead", async () => {
  await cluster.apply(ingress("shop", { "shop.example.test/": "web" }, { keys: signed, tls: "shop" }));
  await standby.answers("https://shop.example.test/", "web", { ca: await pebble.root() });

  expect(pebble.orderCount()).toBe(1);
  expect((await find("shop"))?.type).toBe("kubernetes.io/tls");
  expect(secretText(await find("account"), "tls.key")).toContain("RSA PRIVATE KEY");
  expect(
    (await cluster.store.get(ConfigMap, { namespace: "default", name: "tokens" }))?.data,
  ).toBeUndefined();
});

it("orders again for a new host, by the preferred chain", async () => {
  const alternate = await pebble.root(1);
  const chain = { "acme-preferred-chain": new X509Certificate(alternate).subject.replace("CN=", "") };
  const routes = { "shop.example.test/": "web", "www.example.test/": "web" };
  await cluster.apply(ingress("shop", routes, { keys: { ...signed, ...chain }, tls: "shop" }));
  await standby.answers("https://www.example.test/", "web", { ca: alternate });
  expect(pebble.orderCount()).toBe(2);
});

it("renews what expires within acme-expiring, for tls-acme too, and leaves what does not", async () => {
  for (const [name, days] of [
    ["fresh", 60],
    ["old", 10],
  ] as const) {
    const host = `${name}.example.test`;
    await cluster.apply(
      tlsSecret(name, await makeCertificate({ subject: "/CN=by hand", altNames: [`DNS:${host}`], days })),
    );
    const object = ingress(name, { [`${host}/`]: "web" }, { tls: name });
    object.metadata.annotations = { ...object.metadata.annotations, "kubernetes.io/tls-acme": "true" };
    await cluster.apply(object);
  }
  await eventually(async () => expect((await leafOf("old")).issuer).toContain("Pebble"));
  expect((await leafOf("fresh")).issuer).toBe("CN=by hand");
  expect(pebble.orderCount()).toBe(3);
});

it("shows the server's problem on the Ingress, and tries again within --acme-fail-max-duration", async () => {
  await cluster.apply(ingress("lost", { "lost.broken.test/": "web" }, { keys: signed, tls: "lost" }));
  expect(await leader.warning("lost", "SigningFailed")).toMatch(
    /lost\.broken\.test: .*urn:ietf:params:acme:error/,
  );
  const third = await eventually(async () => {
    const failures = leader.program.logs().filter(({ reason }) => reason === "SigningFailed");
    expect(failures.length).toBeGreaterThanOrEqual(3);
    return failures[2];
  });
  const [, againAt] = /tried again at (\S+Z)/.exec(String(third.msg)) ?? [];
  expect(Date.parse(againAt) - new Date(third.time as string).getTime()).toBeLessThanOrEqual(1000);
  await cluster.apply(ingress("lost", { "lost.broken.test/": "web" }, { tls: "lost" }));
});

it("goes on with the same account when the leader stops", async () => {
  const account = await find("account");
  await leader.program.stop();
  await cluster.apply(ingress("late", { "late.example.test/": "web" }, { keys: signed, tls: "late" }));
  await standby.answers("https://late.example.test/", "web", { ca: await pebble.root() });
  expect(await find("account")).toEqual(account);
});

it("takes every challenge, unless acme-shared lets an Ingress have it", async () => {
  await cluster.apply(
    ingress("other", {
      "other.example.test/.well-known/acme-challenge/token": "web",
      "other.example.test/up": "web",
    }),
  );
  await standby.answers("http://other.example.test/up", "web");
  const token = "/.well-known/acme-challenge/token";
  expect(await standby.get(`http://other.example.test${token}`)).toMatchObject({
    status: 404,
    body: "not found\n",
  });

  await standby.configure({ ...keys, "acme-shared": "true" });
  await standby.answers(`http://other.example.test${token}`, "web");
  await cluster.apply(ingress("api", { "api.example.test/api": "web" }, { keys: signed, tls: "api" }));
  await standby.answers("https://api.example.test/api", "web", { ca: await pebble.root() });
});

it("renews once in each --acme-check-period what acme-expiring always finds expiring", async () => {
  await standby.configure({ ...keys, "acme-expiring": "36500" });
  const issuedAt = new Map<string, number>();
  await eventually(async () => {
    const { serialNumber, validFrom } = await leafOf("late");
    return issuedAt.set(serialNumber, Date.parse(validFrom)).size >= 4;
  });

  // A slow machine can only lengthen the gaps. The last test of this file catches a loop there too.
  const times = [...issuedAt.values()];
  expect(Math.min(...times.slice(1).map((time, index) => time - times[index]))).toBeGreaterThanOrEqual(2000);
});

it("orders nothing until the terms are agreed", async () => {
  await standby.configure({ ...keys, "acme-terms-agreed": "false" });
  expect(await standby.warning("api", "AcmeNotConfigured")).toContain("acme-terms-agreed");
});

it("keeps to the wait after a failure through a restart", async () => {
  const restart = async () => {
    await standby.program.stop();
    const patient = flags.map((flag) => flag.replace(/(--acme-fail-.*)=1s/, "$1=1h"));
    await standby.start(patient, { env: { NODE_EXTRA_CA_CERTS: pebble.tls.certFile } });
  };
  const failures = () =>
    standby.program
      .logs()
      .filter(({ object, reason }) => object === "default/waits" && reason === "SigningFailed");
  await standby.configure(keys);
  await restart();
  await cluster.apply(ingress("waits", { "waits.broken.test/": "web" }, { keys: signed, tls: "waits" }));
  await eventually(() => expect(failures()).toHaveLength(1));

  const orders = pebble.orderCount();
  await restart();
  await cluster.apply(ingress("next", { "next.example.test/": "web" }, { keys: signed, tls: "next" }));
  await standby.answers("https://next.example.test/", "web", { ca: await pebble.root() });
  expect(failures()).toEqual([]);
  expect(pebble.orderCount()).toBe(orders + 1);
});

// On a busy machine an order outlasts a short period, so only a long period can show that the signer waits.
it("does not renew again within --acme-check-period, though the new certificate counts as expiring", async () => {
  await standby.program.stop();
  await standby.configure({ ...keys, "acme-expiring": "36500" });
  const hourly = flags.map((flag) => flag.replace("--acme-check-period=2s", "--acme-check-period=1h"));
  await standby.start(hourly, { env: { NODE_EXTRA_CA_CERTS: pebble.tls.certFile } });
  const firstSerialOf = async (name: string) => {
    await cluster.apply(ingress(name, { [`${name}.example.test/`]: "web" }, { keys: signed, tls: name }));
    return (await eventually(() => leafOf(name))).serialNumber;
  };

  const first = await firstSerialOf("once");
  // A loop would have renewed it in the time that two more orders take.
  await firstSerialOf("second");
  await firstSerialOf("third");
  expect((await leafOf("once")).serialNumber).toBe(first);
});
