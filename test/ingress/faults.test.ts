import { once } from "node:events";
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { createServer } from "node:http";
import { beforeAll, describe, expect, it } from "vitest";
import { topics } from "../../src/ingress/keys/topics.js";
import { CERTLOOM } from "../harness/certloom.js";
import {
  endpointSlice,
  ingress,
  type ServedFolder,
  serveFolder,
  service,
  startEcho,
} from "../harness/haproxy.js";
import {
  certloom,
  eventually,
  freePort,
  isListening,
  listen,
  makeFolder,
  run,
  startProcess,
} from "../harness/index.js";

const FLAGS = ["--disable-config-keywords", "server,lua-load"];
const INJECTED = "1s\n  http-request return status 418";

let proxy: ServedFolder;
let busyPort: number;

/** Each bad Ingress: its keys, the reason of its Event, and how its host then answers. */
const cases = [
  ["bad-value", { "timeout-server": "soon" }, "InvalidKey", 200],
  [
    "unlimited",
    { "proxy-body-size": "unlimited", "auth-headers-succeed": "", unheard: "of" },
    "UnsupportedKey",
    200,
  ],
  ["newline", { "timeout-server": INJECTED, "balance-algorithm": `first${INJECTED}` }, "InvalidKey", 200],
  ["unknown-guard", { "auth-magic": "on" }, "RouteClosed", 503],
  [
    "disabled",
    { "config-backend": "http-request return status 418\n\t server x 127.0.0.1:1" },
    "RouteClosed",
    503,
  ],
  [
    "disguised",
    { "config-backend": 'http-request return status 418\n"server" x 127.0.0.1:1' },
    "RouteClosed",
    503,
  ],
  ["bad-snippet", { "config-backend": "no-such-keyword" }, "RefusedByProxy", 503],
  ["own-section", { "config-backend": "backend mine" }, "RefusedByProxy", 503],
  ["bad-algorithm", { "balance-algorithm": "fairest" }, "RefusedByProxy", 503],
] as const;

function badIngresses() {
  return [
    cases.map(([name, keys]) =>
      ingress(name, { [`${name}.test`]: "app", [`good.test/${name}`]: "app" }, { keys }),
    ),
    ingress("no-service", { "no-service.test": "missing" }),
    ingress("bad-regex", { "ImplementationSpecific good.test/(": "app" }, { keys: { "path-type": "regex" } }),
    ingress("odd-path", { "good.test/a;disable frontend x\n\nshow info <<": "app" }),
    ingress("long-path", { [`long.test/${"a".repeat(20_000)}`]: "app" }),
    ingress("twins", { "twins.test": "twins" }, { keys: { "backend-server-naming": "pod" } }),
    service("twins", []),
    ["a", "a_127.0.0.1_3", "a", ""].map((name, index) =>
      endpointSlice("twins", { host: "127.0.0.1", port: index + 1 }, index, { targetRef: { name } }),
    ),
    ingress("busy", { "/": "app" }, { keys: { "tcp-service-port": String(busyPort) } }),
  ];
}

async function expectEachFaultContained() {
  for (const [name, , reason, status] of cases) {
    await proxy.warning(name, reason);
    await proxy.answers(`http://${name}.test/`, status);
    await proxy.answers(`http://good.test/${name}`, status);
  }
  expect(await proxy.warning("no-service", "BackendNotFound")).toContain("default/missing");
  expect(await proxy.warning("bad-regex", "RefusedByProxy")).toContain("regex");
  expect(await proxy.warning("long-path", "InvalidPath")).toContain("4096 bytes");
  expect((await proxy.admin("show servers state")).match(/ default_twins_/g)).toHaveLength(4);
  expect(await proxy.warning("busy", "RefusedByProxy")).toContain("another program listens");
  expect((await proxy.get("http://good.test/")).from).toBe("app");
  expect(readFileSync(proxy.configFile, "utf8")).not.toContain("status 418");
}

async function expectChangesToApply(name: string) {
  proxy.folder.write(
    `${name}.yaml`,
    ingress(
      name,
      { [`${name}.test`]: "app" },
      { keys: { "config-backend": `http-response set-header x-name ${name}` } },
    ),
  );
  expect((await proxy.answers(`http://${name}.test/`, "app")).headers["x-name"]).toBe(name);
}

beforeAll(async () => {
  busyPort = await listen(createServer());
  proxy = await serveFolder(
    { "good.yaml": [service("app", await startEcho("app")), ingress("good", { "good.test": "app" })] },
    { flags: FLAGS },
  );
});

describe("bad Ingresses", () => {
  it("harm only their own routes, and each gets an Event", async () => {
    proxy.folder.write("bad.yaml", badIngresses());
    await expectEachFaultContained();
    await expectChangesToApply("later");
  });

  it("do the same after a restart", async () => {
    expect((await proxy.program.stop()).status).toBe(0);
    await proxy.start(FLAGS);
    await expectEachFaultContained();
    proxy.folder.remove("bad.yaml");
    await expectChangesToApply("restarted");
  });
});

describe("text that tries to leave its value", () => {
  const ANSWER = "http-request return status 418";
  const starts = ["1", "a", "/a", "a: b", "true", "http://127.0.0.1:1/"];
  const ends = [`\n${ANSWER}`, `'\r\n${ANSWER} #`, `"\\\n${ANSWER}`, ";disable frontend _front_http_PORT"];
  /** Keys that make others take effect. */
  const enabling = {
    affinity: "cookie",
    "cors-enable": "true",
    "secure-backends": "true",
    "agent-check-port": "1",
  };

  it("adds no line and no command, through any key", async () => {
    // The keys for the other statuses are made as these two are.
    const settable = topics
      .flatMap(({ keys }) => keys)
      .filter(({ name, scope }) => scope !== "global" && !/^config-|^http-response-(?!403|496)/.test(name));
    const taken = settable.flatMap(({ name, type }) =>
      ends.flatMap((end) => {
        const values = starts.map((start) => start + end.replace("PORT", `${proxy.httpPort}`));
        const value = values.find((text) => type.parse(text.trim()) !== undefined);
        return value ? [{ [name]: value }] : [];
      }),
    );
    expect(taken.length).toBeGreaterThan(20);

    proxy.folder.write("texts.yaml", [
      taken.map((keys, index) =>
        ingress(
          `text${index}`,
          { [`text${index}.test`]: "app" },
          { tls: true, keys: { ...enabling, ...keys } },
        ),
      ),
      ingress("texts", { "texts.test": "app" }, { keys: { "timeout-server": "418s" } }),
    ]);
    await proxy.answers("http://texts.test/", "app");
    expect(readFileSync(proxy.configFile, "utf8")).not.toMatch(/^\s*http-request return status 418/m);
    expect((await proxy.get("http://good.test/")).from).toBe("app");
    proxy.folder.remove("texts.yaml");
    await proxy.answers("http://texts.test/", 404);
  });
});

describe("global settings that HAProxy refuses", () => {
  it("replace neither the running configuration nor its files, and hold up no Ingress", async () => {
    proxy.configure({ "config-global": "no-such-keyword" });
    expect(await proxy.warning("haproxy", "RefusedByProxy")).toContain("no-such-keyword");
    await expectChangesToApply("meanwhile");
    expect(await run("haproxy", ["-c", "-V", "-f", proxy.configFile])).toContain("valid");
  });

  it("are left out at a start", async () => {
    await proxy.program.stop();
    await proxy.start(FLAGS);
    expect(await proxy.warning("haproxy", "RefusedByProxy")).toContain("without some of them");
    expect((await proxy.get("http://good.test/")).from).toBe("app");
  });

  it("include a port that is busy", async () => {
    const worker = await proxy.worker();
    proxy.configure({ "http-port": String(busyPort) });
    await proxy.program.waitForOutput(`last good ones stay: cannot listen on 127.0.0.1:${busyPort}`);
    expect(await proxy.worker()).toBe(worker);
    proxy.configure({});
  });
});

describe("HAProxy", () => {
  it("is started again when it dies, with the changes that it had taken at run time", async () => {
    proxy.folder.write("recent.yaml", ingress("recent", { "recent.test": "app" }));
    await proxy.answers("http://recent.test/", "app");
    const worker = await proxy.worker();
    process.kill(worker, "SIGKILL");

    await eventually(async () => (await proxy.worker()) !== worker);
    expect((await proxy.answers("http://recent.test/", "app")).status).toBe(200);
  });

  it("goes on serving when Certloom is killed, and is taken over by the next", async () => {
    await proxy.program.kill();
    expect((await proxy.get("http://good.test/")).from).toBe("app");
    await proxy.start(FLAGS);
    await expectChangesToApply("adopted");
    await proxy.program.stop();
    await eventually(async () => !(await isListening(proxy.httpPort)));
  });

  it("finishes a request in hand before Certloom ends", async () => {
    const slow = createServer();
    proxy.folder.write("slow.yaml", [
      service("slow", { host: "127.0.0.1", port: await listen(slow) }),
      ingress("slow", { "slow.test": "slow" }),
    ]);
    await proxy.start();
    const answer = proxy.get("http://slow.test/");
    const [, response] = await once(slow, "request");

    const ended = proxy.program.stop();
    await eventually(async () => !(await isListening(proxy.httpPort)));
    expect(proxy.program.running).toBe(true);
    response.end("finished");
    expect((await answer).body).toBe("finished");
    expect((await ended).status).toBe(0);
  });
});

it("refuses snippets in annotations unless the operator allows them", async () => {
  await proxy.start();
  expect(await proxy.warning("later", "RouteClosed")).toContain("--disable-config-keywords");
  expect((await proxy.get("http://later.test/")).status).toBe(503);
});

it("says so and ends if its port is busy at the start", async () => {
  const { manifests, state } = makeFolder();
  const { status, stderr } = await certloom([
    "local",
    manifests,
    "--state",
    state,
    "--serve",
    "--http-port",
    String(busyPort),
  ]);
  expect(stderr).toContain(`cannot listen on 127.0.0.1:${busyPort}`);
  expect(status).toBe(1);
});

it("leaves out a low port that HAProxy has no right to, and serves the rest", async () => {
  const { manifests, state } = makeFolder({
    "low.yaml": ingress("low", { "/": "app" }, { keys: { "tcp-service-port": "25" } }),
  });
  const ports = ["--http-port", String(freePort()), "--https-port", String(freePort())];
  const withoutRight = ["--bounding-set=-net_bind_service", "--inh-caps=-all", process.execPath, CERTLOOM];
  const program = startProcess("setpriv", [
    ...withoutRight,
    "local",
    manifests,
    "--state",
    state,
    "--serve",
    ...ports,
  ]);
  await program.waitForOutput("HAProxy started");
  expect(program.stdout + program.stderr).toContain("127.0.0.1:25: permission denied");
  await program.stop();
});

it("takes over the HAProxy of a killed run on the same state folder, and leaves nothing behind", async () => {
  const folder = makeFolder();
  const port = freePort();
  async function start() {
    const program = await folder.start("--serve", `--http-port=${port}`, `--https-port=${freePort()}`);
    await program.waitForOutput("HAProxy started");
    return program;
  }
  await (await start()).kill();
  const files = realpathSync(`${folder.state}/haproxy`);
  expect(await isListening(port)).toBe(true);

  expect((await (await start()).stop()).status).toBe(0);
  await eventually(async () => !(await isListening(port)));
  expect(existsSync(files)).toBe(false);
});
