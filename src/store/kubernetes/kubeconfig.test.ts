import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, expect, it } from "vitest";
import { findAccess } from "./kubeconfig.js";

const folder = mkdtempSync(join(tmpdir(), "kubeconfig-"));
afterAll(() => rmSync(folder, { recursive: true }));

function file(name, text) {
  const path = join(folder, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  return path;
}

const config = (name) => `
current-context: ${name}
clusters:
  - name: ${name}
    cluster: {server: "https://${name}.test", certificate-authority: ca.crt}
users:
  - name: me
    user: {token: token-of-${name}}
contexts:
  - name: ${name}
    context: {cluster: ${name}, user: me, namespace: in-${name}}
`;

it("looks at the flag, then KUBECONFIG, then the Pod, then the home folder", () => {
  file("home/.kube/config", config("home"));
  file("pod/namespace", "in-pod\n");
  const serviceAccountFolder = dirname(file("pod/token", "t"));
  const home = { HOME: join(folder, "home") };
  const pod = { ...home, KUBERNETES_SERVICE_HOST: "2001:db8::1", KUBERNETES_SERVICE_PORT: "6443" };
  const variable = { ...pod, KUBECONFIG: file("variable", config("variable")) };
  const serverOf = (options) => findAccess({ serviceAccountFolder, ...options }).server.host;

  expect(serverOf({ env: variable, kubeconfig: file("flag", config("flag")) })).toBe("flag.test");
  expect(serverOf({ env: variable })).toBe("variable.test");
  expect(serverOf({ env: pod })).toBe("[2001:db8::1]:6443");
  expect(serverOf({ env: home })).toBe("home.test");
  expect(() => serverOf({ env: { HOME: folder } })).toThrow("give --kubeconfig");
});

it("merges the files of KUBECONFIG, the first winning, with paths relative to each", () => {
  const files = [file("a/config", config("a")), join(folder, "missing"), file("b/config", config("b"))];
  const env = { KUBECONFIG: files.join(":") };

  expect(findAccess({ env }).namespace).toBe("in-a");
  expect(findAccess({ env, context: "b" })).toMatchObject({
    cluster: { "certificate-authority": join(folder, "b/ca.crt") },
    user: { token: "token-of-a" },
    namespace: "in-b",
  });
});

it("takes another server with the same login, but sends no login over plain HTTP", () => {
  const kubeconfig = file("moved", config("a"));
  const accessTo = (url) => findAccess({ kubeconfig, env: {}, server: new URL(url) });
  expect(accessTo("https://b.test")).toMatchObject({
    server: { host: "b.test" },
    user: { token: "token-of-a" },
  });
  expect(accessTo("http://b.test").user).toEqual({});
});

it("reads a file with a byte order mark and CRLF", () => {
  const kubeconfig = file("windows", `\uFEFF${config("a").trim().replaceAll("\n", "\r\n")}`);
  expect(findAccess({ kubeconfig, env: {} })).toMatchObject({
    namespace: "in-a",
    user: { token: "token-of-a" },
  });
});

it.each([
  ["", "has no current-context"],
  [config("a").replace("current-context: a", "current-context: b"), 'has no context "b"; it has: a'],
  [config("a").replace("cluster: a,", "cluster: b,"), 'gives no server for cluster "b"'],
  [config("a").replace("user: me,", "user: you,"), 'has no user "you"'],
  [config("a").replace("https://a.test", "https://a b"), "is not a URL"],
  ["users: {a: b}", "users must be a list"],
  ["users:\n  - token: private: x", /is not valid YAML at line 2 \(block as implicit key\)$/],
])("names what is wrong with a kubeconfig (%#)", (text, message) => {
  expect(() => findAccess({ kubeconfig: file("wrong", text), env: {} })).toThrow(message);
});
