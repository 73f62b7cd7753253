import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import { base64, Secret } from "../../src/api/kubernetes/core.js";
import { openKubernetesStore } from "../../src/store/kubernetes/kubernetes-store.js";
import { HOUR, MINUTE, systemClock } from "../../src/time/clock.js";
import {
  listen,
  makeCA,
  makeCertificate,
  onCleanup,
  startCluster,
  startFaultProxy,
  tempDir,
  tempFile,
} from "../harness/index.js";

let cluster;
beforeAll(async () => {
  cluster = await startCluster({ crds: false });
});

async function open(options) {
  const store = await openKubernetesStore(options);
  onCleanup(() => store.close());
  return store;
}

const openWith = (parts, options = {}) => open({ kubeconfig: cluster.writeKubeconfig(parts), ...options });
const userOf = async (store) =>
  (await store.call("/apis/authentication.k8s.io/v1/selfsubjectreviews", {})).status.userInfo;
const nameOf = async (store) => (await userOf(store)).username.replace("system:serviceaccount:default:", "");
const tokenOf = (name) => cluster.serviceAccountToken("default", name);
const certificateOf = (name) => makeCertificate({ subject: `/CN=${name}`, issuer: cluster.ca });

function movableClock() {
  const clock = { ...systemClock, ahead: 0, now: () => new Date(Date.now() + clock.ahead) };
  return clock;
}

/** A credential plugin that prints what it was last told to, and notes each request. */
function execPlugin(fields = {}) {
  const folder = tempDir({ calls: "" });
  const script = 'echo "$KUBERNETES_EXEC_INFO" >> "$FOLDER/calls"; cat "$FOLDER/answer"';
  const apiVersion = "client.authentication.k8s.io/v1";
  return {
    user: {
      exec: {
        apiVersion,
        command: "sh",
        args: ["-c", script],
        env: [{ name: "FOLDER", value: folder }],
        ...fields,
      },
    },
    answer: (status) =>
      writeFileSync(join(folder, "answer"), JSON.stringify({ apiVersion, kind: "ExecCredential", status })),
    calls: () =>
      readFileSync(join(folder, "calls"), "utf8")
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line)),
  };
}

function tunnel(client, port, host) {
  const upstream = connect(port, host);
  client.on("error", () => upstream.destroy()).pipe(upstream);
  upstream.on("error", () => client.destroy()).pipe(client);
}

describe.concurrent("logging in", () => {
  it("works by token, and tells the context's namespace, server and CA", async () => {
    const store = await openWith({ namespace: "shop" });
    expect(await nameOf(store)).toBe("admin");
    expect(store).toMatchObject({
      defaultNamespace: "shop",
      server: cluster.server,
      certificateAuthority: cluster.ca.cert,
    });
  });

  it("works by a client certificate in the kubeconfig", async () => {
    const { cert, key } = await certificateOf("inline");
    const user = { "client-certificate-data": base64(cert), "client-key-data": base64(key) };
    expect(await nameOf(await openWith({ user }))).toBe("inline");
  });

  it("follows a client certificate in files as it is replaced", async () => {
    const [first, second] = await Promise.all([certificateOf("first"), certificateOf("second")]);
    const clock = movableClock();
    const store = await openWith(
      { user: { "client-certificate": first.certFile, "client-key": first.keyFile } },
      { clock },
    );
    expect(await nameOf(store)).toBe("first");

    writeFileSync(first.certFile, second.cert);
    writeFileSync(first.keyFile, second.key);
    clock.ahead = MINUTE;
    expect(await nameOf(store)).toBe("second");
  });

  it("follows a Pod's token as it rotates, and at once if the old one is refused", async () => {
    const serviceAccountFolder = tempDir({ token: "revoked", namespace: "shop", "ca.crt": cluster.ca.cert });
    const env = { KUBERNETES_SERVICE_HOST: "127.0.0.1", KUBERNETES_SERVICE_PORT: String(cluster.port) };
    const clock = movableClock();
    const store = await open({ serviceAccountFolder, env, clock });
    await expect(userOf(store)).rejects.toMatchObject({ reason: "Forbidden" });

    writeFileSync(join(serviceAccountFolder, "token"), await tokenOf("pod-a"));
    expect(await nameOf(store)).toBe("pod-a");
    writeFileSync(join(serviceAccountFolder, "token"), await tokenOf("pod-b"));
    clock.ahead = MINUTE;
    expect(await nameOf(store)).toBe("pod-b");
    expect(store.defaultNamespace).toBe("shop");
  });

  it("runs an exec plugin once until its token expires", async () => {
    const plugin = execPlugin({ provideClusterInfo: true });
    const clock = movableClock();
    const store = await openWith(plugin, { clock });
    plugin.answer({ token: await tokenOf("exec-a"), expirationTimestamp: new Date(Date.now() + HOUR) });
    expect(await Promise.all([nameOf(store), nameOf(store)])).toEqual(["exec-a", "exec-a"]);

    plugin.answer({ token: await tokenOf("exec-b") });
    clock.ahead = 30 * MINUTE;
    expect(await nameOf(store)).toBe("exec-a");
    clock.ahead = HOUR;
    expect(await nameOf(store)).toBe("exec-b");
    expect(plugin.calls()).toHaveLength(2);
    expect(plugin.calls()[0].spec).toMatchObject({ interactive: false, cluster: { server: cluster.server } });
  });

  it("runs an exec plugin again after a 401, and takes a client certificate from it", async () => {
    const plugin = execPlugin();
    const store = await openWith(plugin);
    plugin.answer({ token: "revoked" });
    await expect(userOf(store)).rejects.toThrow("Unauthorized");

    const { cert, key } = await certificateOf("from-plugin");
    plugin.answer({ clientCertificateData: cert, clientKeyData: key });
    expect(await nameOf(store)).toBe("from-plugin");
  });

  it.each([
    [
      { command: "no-such-plugin", installHint: "Get it from the shop." },
      /could not be run.*Get it from the shop/,
    ],
    [{ args: ["-c", "exit 3"] }, "ended with status 3"],
    [{ args: ["-c", "echo private"] }, /did not print an ExecCredential (?!.*private)/],
    [{ interactiveMode: "Always" }, "needs a terminal"],
  ])("says why an exec plugin gave nothing (%#)", async (fields, message) => {
    await expect(userOf(await openWith(execPlugin(fields)))).rejects.toThrow(message);
  });

  it("works by the ID token of an oidc auth-provider", async () => {
    const user = { "auth-provider": { name: "oidc", config: { "id-token": await tokenOf("oidc") } } };
    expect(await nameOf(await openWith({ user }))).toBe("oidc");
  });

  it("sends a user name and password, under the server's path", async () => {
    const proxy = await startFaultProxy(cluster);
    const user = { username: "me", password: "pw" };
    proxy.inject(() => true, { status: 200, body: "{}" });
    await (await openWith({ user, cluster: { server: `${proxy.server}/clusters/a/` } })).call("/apis/x", {});
    expect(proxy.requests).toMatchObject([
      { path: "/clusters/a/apis/x", headers: { authorization: `Basic ${base64("me:pw")}` } },
    ]);
  });

  it("impersonates, and then has only that user's rights", async () => {
    const extra = { "a.test/reason": ["one", "two"] };
    const user = {
      token: cluster.token,
      as: "guest",
      "as-uid": "7",
      "as-groups": ["a", "b"],
      "as-user-extra": extra,
    };
    const store = await openWith({ user });

    expect(await userOf(store)).toEqual({
      username: "guest",
      uid: "7",
      groups: ["a", "b", "system:authenticated"],
      extra,
    });
    await expect(store.list(Secret)).rejects.toMatchObject({ reason: "Forbidden" });
  });
});

describe.concurrent("reaching the server", () => {
  it("trusts only the kubeconfig's CA and server name, unless told not to check", async () => {
    const stranger = { "certificate-authority-data": base64((await makeCA()).cert) };
    const byFile = {
      "certificate-authority-data": undefined,
      "certificate-authority": tempFile(cluster.ca.cert),
    };
    const nameWith = async (fields) => nameOf(await openWith({ cluster: fields }));

    await expect(nameWith(stranger)).rejects.toThrow("unable to verify");
    await expect(nameWith({ "tls-server-name": "other.test" })).rejects.toThrow("does not match");
    expect(await nameWith({ ...byFile, "tls-server-name": "kubernetes.default.svc" })).toBe("admin");
    expect(await nameWith({ ...stranger, "insecure-skip-tls-verify": true })).toBe("admin");
  });

  it("keeps one tunnel through an HTTP proxy, with its password", async () => {
    const tunnels = [];
    const proxy = createHttpServer().on("connect", ({ url, headers }, socket) => {
      tunnels.push([url, headers["proxy-authorization"]]);
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      tunnel(socket, cluster.port, "127.0.0.1");
    });
    const store = await openWith({
      cluster: { "proxy-url": `http://me:pw@127.0.0.1:${await listen(proxy)}` },
    });

    expect([await nameOf(store), await nameOf(store)]).toEqual(["admin", "admin"]);
    expect(tunnels).toEqual([[`127.0.0.1:${cluster.port}`, `Basic ${base64("me:pw")}`]]);
  });

  it("keeps one tunnel through a SOCKS proxy, which resolves the name", async () => {
    const names = [];
    // RFC 1928: a greeting, then a request with the name's length in its fifth byte.
    const proxy = createServer(async (socket) => {
      await once(socket, "data");
      socket.write(Uint8Array.of(5, 0));
      const [request] = await once(socket, "data");
      names.push(request.toString("latin1", 5, 5 + request[4]));
      socket.write(Uint8Array.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0));
      tunnel(socket, cluster.port, "127.0.0.1");
    });
    const proxyUrl = `socks5://127.0.0.1:${await listen(proxy)}`;
    const store = await openWith({
      cluster: { server: "https://kubernetes.default.svc", "proxy-url": proxyUrl },
    });

    expect([await nameOf(store), await nameOf(store)]).toEqual(["admin", "admin"]);
    expect(names).toEqual(["kubernetes.default.svc"]);
  });
});
