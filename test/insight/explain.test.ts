import { X509Certificate } from "node:crypto";
import { createServer } from "node:http";
import { beforeAll, describe, expect, it } from "vitest";
import { CertificateRequest } from "../../src/api/cert-manager/certificate-request.js";
import { decisionOn, decisionPatch } from "../../src/api/policy/approval.js";
import { explainedKinds } from "../../src/insight/explain/kinds.js";
import { createLog } from "../../src/runtime/log.js";
import { visitState } from "../../src/store/folder/visit-state.js";
import { startSetting } from "../acme/setting.js";
import { problem, startAcmeProxy } from "../harness/acme-proxy.js";
import { ingress } from "../harness/haproxy.js";
import {
  eventually,
  freeAddress,
  freePort,
  listen,
  makeCA,
  makeCertificate,
  makeFolder,
  onCleanup,
} from "../harness/index.js";
import { startDashboard } from "./dashboard.js";
import { faults } from "./faults.js";
import { caIssuer, certificate, startTlsServer } from "./objects.js";
import { agreedVerdicts, explainIn } from "./views.js";

let folder;
let store;
let local;

/** An approver with a policy of its own. */
function approveAllBut(namespaces) {
  const stop = new AbortController();
  onCleanup(() => stop.abort());
  const approve = ({ type, object }) => {
    if (!object || type === "deleted" || decisionOn(object) || namespaces.includes(object.metadata.namespace))
      return;
    // After a conflict, the change that caused it is reported too.
    const patch = decisionPatch(object, { type: "Approved", reason: "Policy", message: "" }, new Date());
    store.patch(CertificateRequest, object.metadata, patch, { subresource: "status" }).catch(() => {});
  };
  void store.watch(CertificateRequest, {}, approve, stop.signal);
}

beforeAll(async () => {
  const [lost, closed] = [freeAddress(), freeAddress()];
  await listen(
    createServer((_, response) => response.writeHead(404).end()),
    lost,
    80,
  );
  const [setting, ca, constrainedCa, endingCa, other] = await Promise.all([
    startSetting(
      { "example.test": `lost A ${lost}\nclosed A ${closed}` },
      { config: { domainBlocklist: ["banned.example.test"] } },
    ),
    makeCA(),
    makeCA({ extensions: ["nameConstraints=critical,permitted;DNS:corp.test"] }),
    makeCA({ days: 2 }),
    makeCertificate({ subject: "/CN=other" }),
  ]);
  const proxy = await startAcmeProxy(setting.pebble);
  proxy.intercept = ({ path }, forward) =>
    path === "/order-plz"
      ? problem(429, "rateLimited", "too many certificates", { "retry-after": "3600" })
      : forward();

  const fixtures = {
    setting,
    ca,
    constrainedCa,
    endingCa,
    other,
    proxy,
    staleServer: await startTlsServer(other),
  };
  const objectsOf = (stage) =>
    faults.flatMap(({ namespace, [stage]: make }) =>
      (make?.(fixtures) ?? []).map((object) => ({ ...object, metadata: { namespace, ...object.metadata } })),
    );
  folder = makeFolder({
    "faults.yaml": objectsOf("earlier"),
    "well.yaml": [...caIssuer(ca), certificate("well")],
  });
  await folder.once();
  folder.write("faults.yaml", objectsOf("objects"));
  local = await folder.start(
    ...setting.flags,
    "--controllers=*,-certificaterequests-approver",
    `--acme-http01-listen=127.0.0.1:${freePort()}`,
  );
  store = await visitState({ state: folder.state, kinds: explainedKinds, log: createLog("error") });
  onCleanup(() => store.close());
  approveAllBut(["denied", "unapproved"]);

  const request = await eventually(
    async () => (await store.list(CertificateRequest, { namespace: "denied" }))[0] ?? false,
  );
  const denial = await folder.command(
    "deny",
    "-n",
    "denied",
    request.metadata.name,
    "--message",
    "not this team's name",
  );
  expect(denial).toMatchObject({ status: 0 });
});

describe("the first broken link", () => {
  // In this process, since starting the program for each look would take most of the time.
  it.each(faults)("is found for $fault", async ({ namespace, subject, expected: [kind, cause, next] }) => {
    await eventually(
      async () => {
        const explanation = await explainIn(store, { name: "web", namespace, ...subject });
        expect(explanation.fault).toMatchObject({
          kind,
          cause: expect.stringMatching(cause),
          next: expect.stringMatching(next),
        });
        expect(JSON.stringify(explanation)).not.toMatch(/PRIVATE KEY|[A-Za-z0-9+]{60}/);
      },
      { interval: 500 },
    );
  });
});

describe("status, explain, the page and the metrics", () => {
  it("give one verdict on each of these faults, and count a CA's end as its leaves'", async () => {
    const { url: pageUrl } = await startDashboard(folder);
    const expected = faults.flatMap(({ namespace, reason }) => (reason ? [[namespace, { reason }]] : []));
    const caEnd = Date.parse(new X509Certificate(folder.secret("web", "ending")["ca.crt"]).validTo);

    await eventually(
      async () =>
        expect(
          await agreedVerdicts({
            command: folder.command.bind(folder),
            store,
            pageUrl,
            metrics: () => local.metrics(),
          }),
        ).toMatchObject({
          ...Object.fromEntries(expected),
          ending: { health: "problem", reason: "CAExpiring", expires: caEnd },
        }),
      { interval: 2000 },
    );
  });
});

describe.concurrent("certloom explain", () => {
  it("prints a sound chain as a tree and exits with 0, with no operator running", async () => {
    const stopped = makeFolder({ "well.yaml": [...caIssuer(await makeCA()), certificate("well")] });
    await stopped.once();
    const { stdout, status } = await stopped.command("explain", "secret", "well");
    expect(stdout.replace(/-[a-z0-9-]+(?=: issued)|, (renews|serial).*/g, "")).toBe(
      [
        "✓ Certificate default/well: Ready",
        "├─ ✓ Issuer default/ca: CA, Ready",
        "├─ ✓ CertificateRequest default/well: issued",
        '└─ ✓ Secret default/well: "DNS:well.test"',
        "",
        "No link is broken.\n",
      ].join("\n"),
    );
    expect(status).toBe(0);
  });

  it("finds no fault in an Ingress that passes TLS through, and so has no Secret", async () => {
    const sealed = ingress("db", { "db.test": "db" }, { keys: { "ssl-passthrough": "true" } });
    const stopped = makeFolder({ "db.yaml": [sealed] });
    await stopped.once();
    expect(await stopped.command("explain", "db.test")).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("? Ingress default/db: passes TLS through to a backend"),
    });
  });

  it("follows a copy back to its source", async () => {
    const { stdout } = await folder.command("explain", "secret/web", "-n", "platform");
    expect(stdout).toContain("Certificate copied/web");
    expect(stdout).toContain("✓ Copy platform/web: up to date");
  });

  it("suggests what was meant, and refuses a kind that it does not know", async () => {
    expect(await folder.command("explain", "wel")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('did you mean "well"?'),
    });
    expect(await folder.command("explain", "pod/web")).toMatchObject({ status: 2 });
  });
});
