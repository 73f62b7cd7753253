import { once } from "node:events";
import { connect, type SecureVersion, type TLSSocket } from "node:tls";
import { beforeAll, expect, it } from "vitest";
import { visit } from "../folder/stores.js";
import { ingress, type ServedFolder, serveFolder, service, startEcho } from "../harness/haproxy.js";
import { eventually } from "../harness/index.js";
import { caIssuer, leaf, root } from "../rotation/objects.js";
import { bundle } from "../trust/objects.js";
import { first, manyRevocations, revoke, SIGNS_CRLS, storeRevocations } from "./objects.js";

const CLIENTS = ["good", "TLSv1.2", "TLSv1.3", "of-stolen", "one-of-many"];
let proxy: ServedFolder;
let store;
const pem = (name: string) => proxy.folder.secret(name)["tls.crt"];

function open(name: string, host: string, more: { session?: Buffer; maxVersion?: SecureVersion } = {}) {
  const { "tls.crt": cert, "tls.key": key } = proxy.folder.secret(name.toLowerCase());
  const server = { host: "127.0.0.1", port: proxy.httpsPort, servername: host, rejectUnauthorized: false };
  return connect({ ...server, cert, key, ...more }).on("error", () => {});
}

/** Sends a request, and leaves the connection open. Gives the status, or `closed`. */
function ask(socket: TLSSocket, host: string): Promise<string> {
  return new Promise((resolve) => {
    if (socket.destroyed) resolve("closed");
    socket.once("data", (head) => resolve(String(head).split(" ")[1])).once("close", () => resolve("closed"));
    socket.write(`HEAD / HTTP/1.1\r\nHost: ${host}\r\n\r\n`);
  });
}

/** A client that has a connection open, and a session to resume. */
async function settle(name: string, host: string, maxVersion?: SecureVersion) {
  const kept = open(name, host, { maxVersion });
  const [[session], status] = await Promise.all([once(kept, "session"), ask(kept, host)]);
  expect(status).toBe("200");
  async function attempt(more: object) {
    const socket = open(name, host, { maxVersion, ...more });
    let isResumed = false;
    socket.once("secureConnect", () => (isResumed = socket.isSessionReused()));
    const answer = await ask(socket, host);
    socket.destroy();
    return isResumed ? `resumed ${answer}` : answer;
  }
  return { anew: () => attempt({}), resumed: () => attempt({ session }), kept: () => ask(kept, host) };
}

beforeAll(async () => {
  const roots = bundle("clients", [{ secret: { name: "root", key: "tls.crt" } }], {
    secret: { key: "ca.crt" },
  });
  const guarded = (name: string, host: string, secretName: string) =>
    ingress(name, { [host]: "app" }, { tls: true, keys: { "auth-tls-secret": secretName } });
  const manifests = [
    ...root("default", SIGNS_CRLS),
    ...["middle", "stolen"].map((name) => leaf(name, { name: "root" }, SIGNS_CRLS)),
    ...["root", "middle", "stolen"].map((name) => caIssuer("Issuer", name, name)),
    ...CLIENTS.map((name) =>
      leaf(
        name.toLowerCase(),
        { name: name === "of-stolen" ? "stolen" : "middle" },
        { usages: ["digital signature", "client auth"] },
      ),
    ),
    { ...roots, metadata: { name: "clients", annotations: { "certloom.dev/crl-key": "ca.crl" } } },
    ...service("app", await startEcho("app")),
    guarded("exact", "exact.test", "clients"),
    guarded("wildcard", "*.wild.test", "clients"),
    guarded("no-crl", "no-crl.wild.test", "root"),
  ];
  proxy = await serveFolder(
    { "all.yaml": manifests },
    { flags: ["--trust-namespace", "default"], keys: { "timeout-keep-alive": "10m" } },
  );
  store = await visit(proxy.folder);
  await eventually(() => CLIENTS.every((name) => pem(name.toLowerCase())));
  for (const host of ["exact.test", "a.wild.test", "no-crl.wild.test"]) {
    for (const name of ["good", "of-stolen"])
      await eventually(async () => (await ask(open(name, host), host)) === "200");
  }
});

it.each([
  ["TLSv1.2", "exact.test"],
  ["TLSv1.3", "a.wild.test"],
] as const)(
  "refuses a revoked %s client at %s with no reload: anew, resumed and on an open connection",
  async (version, host) => {
    const [revoked, good] = [await settle(version, host, version), await settle("good", host, version)];
    const elsewhere = await settle(version, "no-crl.wild.test", version);
    expect(await revoked.resumed()).toBe("resumed 200");
    const worker = await proxy.worker();

    await revoke(store, pem("middle"), pem(version.toLowerCase()));
    await eventually(async () => expect(await revoked.anew()).toBe("495"));
    expect([await revoked.resumed(), await revoked.kept()]).toEqual([
      expect.stringMatching(/closed$/),
      "closed",
    ]);
    for (const client of [good, elsewhere]) {
      expect([await client.anew(), await client.resumed(), await client.kept()]).toEqual([
        "200",
        "resumed 200",
        "200",
      ]);
    }
    expect(await proxy.worker()).toBe(worker);
    await eventually(async () =>
      expect((await proxy.admin("show ssl crl-file")).match(/crl-file-/g)).toHaveLength(1),
    );
  },
);

it("ends the sessions of all clients of a CA that was revoked as compromised", async () => {
  const client = await settle("of-stolen", "exact.test");
  const { serialNumber: serial } = first(pem("stolen"));
  await storeRevocations(store, pem("root"), [{ serial, revokedAt: new Date(), reason: "cACompromise" }]);
  await eventually(async () => expect([await client.anew(), await client.resumed()]).toEqual(["495", "495"]));
});

it("drops a client's open connection also when the CRL is too large for a command", async () => {
  const [revoked, worker] = [await settle("one-of-many", "exact.test"), await proxy.worker()];
  const { serialNumber: serial } = first(pem("one-of-many"));
  await storeRevocations(store, pem("middle"), [
    ...manyRevocations(1500),
    { serial, revokedAt: new Date(), reason: "superseded" },
  ]);

  await eventually(async () => expect(await revoked.anew()).toBe("495"));
  await eventually(async () => (await proxy.worker()) !== worker);
  expect(await revoked.kept()).toBe("closed");
  expect(await ask(open("good", "exact.test"), "exact.test")).toBe("200");
});
