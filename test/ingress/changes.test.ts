import { beforeAll, describe, expect, it, vi } from "vitest";
import {
  endpointSlice,
  ingress,
  type ServedFolder,
  serveFolder,
  service,
  startEcho,
  tlsSecret,
} from "../harness/haproxy.js";
import { eventually, freePort, type KeyPair, makeCA, makeCertificate } from "../harness/index.js";

let proxy: ServedFolder;
let ca: KeyPair;
let worker: number;

const certificateFor = (host: string, subject = "/CN=first") =>
  makeCertificate({ subject, altNames: [`DNS:${host}`], issuer: ca });

async function servesSubject(host: string, commonName: string) {
  await eventually(async () =>
    expect((await proxy.get(`https://${host}/`)).certificate?.subject.CN).toBe(commonName),
  );
}

beforeAll(async () => {
  // glibc then overwrites freed memory, so HAProxy crashes if it uses a server that we have deleted.
  vi.stubEnv("MALLOC_PERTURB_", "165");
  ca = await makeCA();
  proxy = await serveFolder(
    { "app.yaml": service("app", await startEcho("app")) },
    { flags: ["--default-ssl-certificate", "default/fallback"] },
  );
  worker = await proxy.worker();
});

describe("with no reload", () => {
  it("serves a new host with its certificate and Service, renews it, and removes it", async () => {
    const objects = [
      ingress("new", { "new.test": "new" }, { tls: "new" }),
      service("new", await startEcho("new")),
    ];
    proxy.folder.write("new.yaml", [objects, tlsSecret("new", await certificateFor("new.test"))]);
    await proxy.answers("https://new.test/", "new", { ca: ca.cert });
    await proxy.answers("http://new.test/", 302);

    proxy.folder.write("new.yaml", [
      objects,
      tlsSecret("new", await certificateFor("new.test", "/CN=renewed")),
    ]);
    await servesSubject("new.test", "renewed");

    proxy.folder.remove("new.yaml");
    await proxy.answers("https://new.test/", 404);
    await servesSubject("new.test", "ingress.local");
    await eventually(async () => expect(await proxy.admin("show ssl cert")).not.toContain("secret-"));
    expect(await proxy.worker()).toBe(worker);
  });

  it("follows Pods as they roll, and deletes the servers that have drained", async () => {
    const [old, fresh] = [await startEcho("old"), await startEcho("fresh")];
    proxy.folder.write("roll.yaml", [ingress("roll", { "roll.test": "roll" }), service("roll", [])]);
    await proxy.answers("http://roll.test/", 503);

    proxy.folder.write("pods.yaml", endpointSlice("roll", old));
    await proxy.answers("http://roll.test/", "old");
    proxy.folder.write("pods.yaml", endpointSlice("roll", fresh));
    await proxy.answers("http://roll.test/", "fresh");

    await eventually(async () => expect(await proxy.admin("show stat")).not.toContain(`_${old.port},`));
    expect(await proxy.worker()).toBe(worker);
  });

  it("removes a Pod that has died while requests still try to reach it", async () => {
    const dead = { host: "127.0.0.1", port: freePort() };
    const hasServer = async () => (await proxy.admin("show stat")).includes(`_${dead.port},`);
    proxy.folder.write("dead.yaml", [ingress("dead", { "dead.test": "dead" }), service("dead", [])]);
    await proxy.answers("http://dead.test/", 503);
    proxy.folder.write("dead-pod.yaml", endpointSlice("dead", dead));
    await eventually(hasServer);

    const answers = [];
    await eventually(async () => {
      answers.push(proxy.get("http://dead.test/").then(({ status }) => status, String));
      if (answers.length === 5) proxy.folder.remove("dead-pod.yaml");
      return !(await hasServer());
    });
    expect(new Set(await Promise.all(answers))).toEqual(new Set([503]));
    expect(await proxy.worker()).toBe(worker);
  });

  it("serves a host's Secret that appears late, and the default one until then and after it has gone", async () => {
    proxy.folder.write("late.yaml", ingress("late", { "late.test": "app" }, { tls: "late" }));
    await proxy.answers("https://late.test/", "app");
    await servesSubject("late.test", "ingress.local");

    for (const name of ["fallback", "renewed fallback"]) {
      proxy.folder.write(
        "fallback.yaml",
        tlsSecret("fallback", await certificateFor("other.test", `/CN=${name}`)),
      );
      await servesSubject("late.test", name);
      await servesSubject("unknown.test", name);
    }
    proxy.folder.write("secret.yaml", tlsSecret("late", await certificateFor("late.test")));
    await servesSubject("late.test", "first");
    proxy.folder.remove("secret.yaml");
    await servesSubject("late.test", "renewed fallback");
    expect(await proxy.worker()).toBe(worker);
  });

  it("keeps a shared certificate for the hosts that still use it", async () => {
    const shared = tlsSecret("shared", await certificateFor("*.shared.test", "/CN=shared"));
    const routes = { "a.shared.test": "app", "b.shared.test": "app", "c.shared.test": "app" };
    proxy.folder.write("shared.yaml", [shared, ingress("shared", routes, { tls: "shared" })]);
    await proxy.answers("https://b.shared.test/", "app", { ca: ca.cert });

    proxy.folder.write("shared.yaml", [
      shared,
      ingress("shared", { "b.shared.test": "app" }, { tls: "shared" }),
    ]);
    await servesSubject("a.shared.test", "renewed fallback");
    await servesSubject("c.shared.test", "renewed fallback");
    await proxy.answers("https://b.shared.test/", "app", { ca: ca.cert });
    expect(await proxy.worker()).toBe(worker);
  });
});

it("reloads once for settings that no backend has, and then not for more hosts with them", async () => {
  const keys = { "timeout-server": "7s" };
  proxy.folder.write("slow.yaml", ingress("slow", { "slow.test": "app" }, { keys }));
  await proxy.answers("http://slow.test/", "app");
  const reloaded = await eventually(async () => (await proxy.worker()) !== worker && proxy.worker());

  proxy.folder.write("slower.yaml", [
    ingress("slower", { "slower.test": "slower" }, { keys }),
    service("slower", await startEcho("slower")),
  ]);
  await proxy.answers("http://slower.test/", "slower");
  await proxy.answers("http://roll.test/", "fresh");
  expect(await proxy.worker()).toBe(reloaded);
});
