import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname } from "node:path";
import { describe, expect, it } from "vitest";
import {
  ingress,
  type ServedFolder,
  secret,
  serveFolder,
  service,
  startEcho,
  tlsSecret,
} from "../harness/haproxy.js";
import { certloom, eventually, listen, makeCA, makeCertificate, tempFile } from "../harness/index.js";

const app = async () => service("app", await startEcho("app"));
const inNamespace = (namespace: string, object) => ({
  ...object,
  metadata: { ...object.metadata, namespace },
});

/** An Ingress for NAME.test that names its class in these ways. */
function classed(name: string, annotation?: string, ingressClassName?: string) {
  const { spec, ...rest } = ingress(name, { [`${name}.test`]: "app" });
  const annotations = annotation ? { "kubernetes.io/ingress.class": annotation } : {};
  return { ...rest, metadata: { name, annotations }, spec: { ...spec, ingressClassName } };
}

function ingressClass(name: string, suffix: string, annotations = {}) {
  const spec = { controller: `haproxy-ingress.github.io/controller${suffix}` };
  return { apiVersion: "networking.k8s.io/v1", kind: "IngressClass", metadata: { name, annotations }, spec };
}

async function timesOfLog(proxy: ServedFolder, pattern: RegExp, count: number) {
  const lines = () => proxy.program.logs().filter(({ msg }) => pattern.test(String(msg)));
  await eventually(() => lines().length >= count);
  return lines().map(({ time }) => Date.parse(String(time)));
}

describe("the class flags", () => {
  const ingresses = [
    classed("annotated", "haproxy"),
    classed("custom", "custom"),
    classed("named", undefined, "main"),
    classed("staged", undefined, "staging"),
    classed("torn", "nginx", "main"),
    classed("bare"),
  ];
  const classes = [
    ingressClass("main", ""),
    ingressClass("staging", "/staging", { "ingressclass.kubernetes.io/is-default-class": "true" }),
  ];

  it.each([
    ["--watch-ingress-without-class=false", "annotated named"],
    ["--watch-ingress-without-class --ingress-class-precedence", "annotated named torn bare"],
    [
      "--watch-ingress-without-class=false --ingress-class=custom --controller-class=staging",
      "custom staged bare",
    ],
    ["--watch-ingress-without-class=false --disable-ingress-class-api", "annotated"],
    [
      "--full-controller-name=haproxy-ingress.github.io/controller/staging --ingress-class=custom --ip-mode=auto --connection-timeout=1m",
      "custom staged bare",
    ],
    ["--watch-ingress=false", ""],
  ])("%s serve %s", async (flags, expected) => {
    const proxy = await serveFolder(
      { "all.yaml": [await app(), classes, ingresses] },
      { flags: flags.split(" ") },
    );
    const served = [];
    for (const { metadata } of ingresses) {
      if ((await proxy.get(`http://${metadata.name}.test/`)).from) served.push(metadata.name);
    }
    expect(served.join(" ")).toBe(expected);
    await proxy.program.stop();
  });
});

describe("the flags of what objects may ask for", () => {
  async function serveWith(flags: string[]) {
    const ca = await makeCA();
    const [{ port }, client, misnamed] = await Promise.all([
      startEcho("app"),
      makeCertificate({ issuer: ca }),
      makeCertificate({ subject: "/CN=elsewhere.test" }),
    ]);
    const prefixed = ingress("prefixed", { "prefixed.test": "app" }, { tls: true });
    prefixed.metadata.annotations["example.test/ssl-redirect"] = "false";
    const spec = { type: "ExternalName", externalName: "127.0.0.1", ports: [{ port: 80, targetPort: port }] };
    const subsets = [
      { addresses: [{ ip: "127.0.0.10" }, { ip: "127.0.0.9" }], ports: [{ name: "http", port }] },
    ];
    const objects = [
      service("app", { host: "127.0.0.1", port }),
      {
        apiVersion: "v1",
        kind: "Endpoints",
        metadata: { name: "app" },
        subsets: [{ addresses: [{ ip: "127.0.0.1" }], ports: [{ name: "http", port }] }],
      },
      service("old", []),
      { apiVersion: "v1", kind: "Endpoints", metadata: { name: "old" }, subsets },
      { apiVersion: "v1", kind: "Service", metadata: { name: "external" }, spec },
      ingress("plain", { "external.test": "external", "old.test": "old" }),
      prefixed,
      inNamespace("other", secret("ca", { "ca.crt": ca.cert })),
      ingress("crossing", { "crossing.test": "app" }, { tls: true, keys: { "auth-tls-secret": "other/ca" } }),
      tlsSecret("misnamed", misnamed),
      ingress("misnamed", { "misnamed.test": "app" }, { tls: "misnamed" }),
      ingress(
        "snippet",
        { "snippet.test": "app" },
        { keys: { "config-backend": "http-request return status 418" } },
      ),
    ];
    const proxy = await serveFolder({ "all.yaml": objects }, { flags });
    const statusOf = async (address: string) =>
      (await proxy.get(address, { clientCertificate: client })).status;
    const seen = {
      external: await statusOf("http://external.test/"),
      prefixed: await statusOf("http://prefixed.test/"),
      crossing: await statusOf("https://crossing.test/"),
      snippet: await statusOf("http://snippet.test/"),
      misnamed: (await proxy.get("https://misnamed.test/")).certificate?.subject.CN,
      oldServers: (await proxy.admin("show servers state"))
        .match(/ 127\.0\.0\.(9|10) /g)
        ?.join("")
        .trim(),
    };
    await proxy.program.stop();
    return seen;
  }

  it("are strict by default", async () => {
    expect(await serveWith([])).toEqual({
      external: 200,
      prefixed: 302,
      crossing: 503,
      snippet: 503,
      misnamed: "ingress.local",
      oldServers: undefined,
    });
  });

  it("each change their own matter", async () => {
    const fallback = await makeCertificate();
    const flags = [
      "--disable-external-name",
      "--annotations-prefix=example.test,haproxy-ingress.github.io",
      "--allow-cross-namespace",
      "--disable-config-keywords=",
      "--verify-hostname=false",
      "--enable-endpointslices-api=false",
      "--sort-endpoints-by=ip",
      `--default-ssl-certificate=file://${tempFile(fallback.cert + fallback.key)}`,
    ];
    expect(await serveWith(flags)).toEqual({
      external: 503,
      prefixed: 200,
      crossing: 200,
      snippet: 418,
      misnamed: "elsewhere.test",
      oldServers: "127.0.0.9  127.0.0.10",
    });
  });
});

describe("the flags for waits and periods", () => {
  const host = (name: string, keys = {}) => ingress(name, { [`${name}.test`]: "app" }, { keys });

  it("--reload-interval holds back reloads but no other change or restart, and --max-old-config-files keeps the last files", async () => {
    const proxy = await serveFolder(
      { "app.yaml": await app() },
      { flags: ["--reload-interval=1h", "--max-old-config-files=2"] },
    );
    const worker = await proxy.worker();
    proxy.folder.write("slow.yaml", host("slow", { "timeout-server": "9s" }));

    for (const name of ["one", "two", "three"]) {
      proxy.folder.write(`${name}.yaml`, [
        service(name, await startEcho(name)),
        ingress(name, { [`${name}.test`]: name }),
      ]);
      await proxy.answers(`http://${name}.test/`, name);
      await eventually(() => readFileSync(proxy.configFile, "utf8").includes(`default_${name}_`));
    }
    expect((await proxy.get("http://slow.test/")).status).toBe(404);
    expect(await proxy.worker()).toBe(worker);
    expect(readdirSync(dirname(proxy.configFile)).filter((name) => /\.\d+$/.test(name))).toHaveLength(2);

    process.kill(worker, "SIGKILL");
    await proxy.answers("http://slow.test/", "app");
  });

  it("--wait-before-update delays a change, and --rate-limit-update the next", async () => {
    const proxy = await serveFolder(
      { "app.yaml": await app() },
      { flags: ["--wait-before-update=1s", "--rate-limit-update=0.4"] },
    );
    const start = Date.now();
    proxy.folder.write("one.yaml", host("one", { first: "unknown" }));
    const [first] = await timesOfLog(proxy, /^first is not a key/, 1);
    proxy.folder.write("two.yaml", host("two", { second: "unknown" }));
    const [second] = await timesOfLog(proxy, /^second is not a key/, 1);

    expect(first - start).toBeGreaterThanOrEqual(990);
    expect(second - start).toBeGreaterThanOrEqual(3400);
  });

  it("--reload-retry has a busy port tried again, and --haproxy-grace-period ends a request that a stop waits for", async () => {
    const occupant = createServer();
    const silent = createServer();
    const port = await listen(occupant);
    const objects = [
      await app(),
      ingress("busy", { "/": "app" }, { keys: { "tcp-service-port": String(port) } }),
      service("silent", { host: "127.0.0.1", port: await listen(silent) }),
      ingress("silent", { "silent.test": "silent" }),
    ];
    const proxy = await serveFolder(
      { "all.yaml": objects },
      { flags: ["--reload-retry=200ms", "--haproxy-grace-period=200ms"] },
    );
    const beforeTheDefault = { timeout: 19_000 };
    await proxy.warning("busy", "RefusedByProxy");
    occupant.close();
    await eventually(
      async () => (await proxy.get("http://any.test/", { port })).from === "app",
      beforeTheDefault,
    );

    const ended = proxy.get("http://silent.test/").catch(() => "cut");
    await once(silent, "request");
    const stopped = proxy.program.stop();
    await eventually(() => !proxy.program.running, beforeTheDefault);
    expect([await ended, (await stopped).status]).toEqual(["cut", 0]);
  });

  it("--sync-period repeats what is still wrong, and --validate-config reports files that HAProxy would refuse", async () => {
    const flags = ["--sync-period=300ms", "--validate-config", "--default-backend-service=default/missing"];
    const proxy = await serveFolder({ "app.yaml": await app() }, { flags });
    expect((await timesOfLog(proxy, /default\/missing does not exist/, 3)).length).toBeGreaterThanOrEqual(3);

    const certificate = `${proxy.prefix}/var/lib/haproxy/certloom/default-${proxy.httpsPort}.pem`;
    expect(existsSync(certificate)).toBe(true);
    writeFileSync(certificate, "damaged");
    proxy.folder.write("one.yaml", host("one"));
    await eventually(async () =>
      expect(await proxy.program.metrics()).toContain("haproxyingress_update_success 0"),
    );
  });
});

it.each([
  ["--configmap=nameless", "NAMESPACE/NAME"],
  ["--publish-address=a.test --publish-service=a/b", "cannot be used with"],
  ["--force-namespace-isolation --allow-cross-namespace", "exclude each other"],
  ["--force-namespace-isolation --watch-namespace=a --configmap=b/c", "outside a"],
  ["--reload-strategy=gentle", "reusesocket"],
])("refuses %s", async (flags, message) => {
  const { status, stderr } = await certloom(["ingress", ...flags.split(" ")]);
  expect(stderr).toContain(message);
  expect(status).toBe(2);
});
