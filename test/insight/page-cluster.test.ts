import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeAll, describe, expect, it } from "vitest";
import { base64 } from "../../src/api/kubernetes/core.js";
import { unlessAborted } from "../../src/runtime/abort.js";
import { certificate as acmeCertificate, dnsIssuer, startSetting } from "../acme/setting.js";
import { startAcmeProxy } from "../harness/acme-proxy.js";
import { startChromium } from "../harness/chromium.js";
import {
  certloom,
  eventually,
  makeCA,
  makeCertificate,
  startCluster,
  startFaultProxy,
  startOperator,
  tempDir,
} from "../harness/index.js";
import { allowing, policy } from "../policy/objects.js";
import { openPage, startPage } from "./dashboard.js";
import { caIssuer, certificate, tenant, tlsSecret } from "./objects.js";
import { agreedVerdicts, seriesIn } from "./views.js";

const snapshots = tempDir();

let cluster;
let operator;
let setting;
let context;
let ca;
let url;

beforeAll(async () => {
  [cluster, setting, context, ca] = await Promise.all([
    startCluster(),
    startSetting({ "example.test": "" }),
    startChromium().then((browser) => browser.newContext()),
    makeCA(),
  ]);
  [operator, { url }] = await Promise.all([
    startOperator(cluster, setting.flags, { cwd: snapshots, nodeFlags: ["--heapsnapshot-signal=SIGUSR2"] }),
    startPage("--kubeconfig", cluster.kubeconfig),
  ]);
});

afterEach(() => Promise.all(context.pages().map((page) => page.close())));

async function siteWith(name) {
  const site = await tenant(cluster, [...caIssuer(ca), certificate(name)]);
  await site.ready(name);
  return site;
}

describe("the inventory of a cluster", () => {
  it("has caBundle fields, and the workloads that mount a Secret. The metrics have them, with no key kept", async () => {
    const [bought, root] = await Promise.all([
      makeCertificate({ subject: "/CN=bought" }),
      makeCA({ days: 5 }),
    ]);
    const labels = { app: "shop" };
    const pod = {
      containers: [{ name: "app", image: "app" }],
      volumes: [{ name: "tls", secret: { secretName: "bought" } }],
    };
    const clientConfig = { url: "https://hook.test/", caBundle: base64(root.cert) };
    const { namespace } = await tenant(cluster, [
      tlsSecret("bought", bought),
      {
        apiVersion: "apps/v1",
        kind: "Deployment",
        metadata: { name: "shop" },
        spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } },
      },
      {
        apiVersion: "admissionregistration.k8s.io/v1",
        kind: "ValidatingWebhookConfiguration",
        metadata: { name: "hook", annotations: { "cert-manager.io/inject-ca-from": "default/gone" } },
        webhooks: [
          { name: "a.hook.test", clientConfig, sideEffects: "None", admissionReviewVersions: ["v1"] },
        ],
      },
    ]);

    const { stdout } = await certloom(["inventory", "--kubeconfig", cluster.kubeconfig, "-o", "json"]);
    expect(JSON.parse(stdout).certificates).toMatchObject([
      {
        kind: "ValidatingWebhookConfiguration",
        name: "hook",
        field: "webhooks[a.hook.test].clientConfig.caBundle",
      },
      { kind: "Secret", namespace, name: "bought", usedBy: [`Deployment ${namespace}/shop`] },
    ]);
    await eventually(async () => {
      const series = seriesIn(await operator.metrics(), "certloom_inventory_expiration_timestamp_seconds");
      expect(series.map(({ name }) => name).sort()).toEqual(["bought", "hook"]);
    });

    operator.signal("SIGUSR2");
    const heap = await eventually(() => {
      const text = readFileSync(join(snapshots, readdirSync(snapshots)[0]), "latin1");
      return text.trimEnd().endsWith("]}") && text;
    });
    const holds = (text) => heap.includes(text);
    expect(["CN=bought", bought.key.split("\n")[2], base64(bought.key).slice(100, 200)].map(holds)).toEqual([
      true,
      false,
      false,
    ]);
  });
});

describe("the status page of a cluster", () => {
  it("shows a user with rights to one namespace that one, and says what it leaves out", async () => {
    const [own] = await Promise.all([siteWith("mine"), siteWith("theirs")]);
    const rule = {
      apiGroups: ["cert-manager.io"],
      resources: ["certificates", "issuers"],
      verbs: ["get", "list", "watch"],
    };
    await cluster.grant(`system:serviceaccount:${own.namespace}:viewer`, [rule], own.namespace);
    const dashboard = await startPage(
      "--kubeconfig",
      await cluster.serviceAccountKubeconfig(own.namespace, "viewer"),
    );

    const { page, names, row, errors } = await openPage(context, dashboard.url);
    expect(await page.locator("#scope").textContent()).toBe(`namespace ${own.namespace}`);
    expect(await names()).toEqual(["mine"]);
    await row(/mine.*Ready/).click();
    await page
      .locator("#chain")
      .getByText(new RegExp(`Left out.*Secret ${own.namespace}/mine`))
      .waitFor();
    await page.getByText("You may not read the history.").waitFor();

    const shown = {
      Issuers: `Issuer ${own.namespace}/ca`,
      Bundles: /may not read.*bundles/,
      Inventory: /may not read.*secrets/,
    };
    for (const [name, text] of Object.entries(shown)) {
      await page.getByRole("link", { name, exact: true }).click();
      await page.locator("#view").getByText(text).waitFor();
    }
    expect(errors).toEqual([]);
    await dashboard.program.stop();
  });

  it("keeps its rows through an outage of the API server, says so, and then has what it missed", async () => {
    const [site, proxy] = await Promise.all([siteWith("before"), startFaultProxy(cluster)]);
    const dashboard = await startPage("--kubeconfig", proxy.kubeconfig, "-n", site.namespace);
    const { says, names } = await openPage(context, dashboard.url);

    proxy.down = true;
    proxy.cut();
    await says("Out of date");
    await site.apply(certificate("during"));
    expect(await names()).toEqual(["before"]);

    proxy.heal();
    await says("Live");
    expect((await names()).sort()).toEqual(["before", "during"]);
    await dashboard.program.stop();
  });

  it("shows a pending ACME Order as waiting, and follows it to the certificate", async () => {
    const proxy = await startAcmeProxy(setting.pebble);
    const release = new AbortController();
    proxy.intercept = async ({ path }, forward) => {
      if (path.startsWith("/chalZ/")) await unlessAborted(release.signal);
      return forward();
    };
    const { namespace } = await tenant(cluster, [
      ...dnsIssuer(setting, { server: proxy.server }),
      acmeCertificate("ordered", ["shop.example.test"]),
    ]);

    const { page, row } = await openPage(context, `${url}?chain=${namespace}/ordered`);
    await row(/ordered.*Issuing/).waitFor();
    await page.getByText(`Waiting for: Challenge ${namespace}/`).waitFor({ timeout: 60_000 });
    const order = page.locator("#chain .link", { hasText: /Order \S+/ });
    expect(await order.first().locator("small").textContent()).toBe("pending");

    release.abort();
    await page.getByText("No link is broken").waitFor({ timeout: 60_000 });
  });

  it("agrees with the commands and the metrics on what policies will do", async () => {
    const allowed = await siteWith("web");
    const selector = { namespace: { matchNames: [allowed.namespace] } };
    await cluster.apply(policy("others", { selector, ...allowing("*.other.test") }));
    const unselected = await tenant(cluster, [...caIssuer(ca), certificate("web")]);

    const command = (...args) => certloom([...args, "--kubeconfig", cluster.kubeconfig]);
    const views = { command, store: cluster.store, pageUrl: url, metrics: () => operator.metrics() };
    await eventually(
      async () =>
        expect(await agreedVerdicts(views)).toMatchObject({
          [allowed.namespace]: { health: "problem", reason: "RenewalDenied" },
          [unselected.namespace]: { health: "problem", reason: "AwaitingPolicy" },
        }),
      { interval: 1000 },
    );
  });

  it("says that the operator has stopped once nobody renews its Lease", async () => {
    await tenant(cluster, [certificate("orphan")]);
    const { says, row } = await openPage(context, `${url}?q=orphan`);
    const renewTime = new Date(Date.now() - 300_000).toISOString().replace("Z", "000Z");
    await cluster.apply({
      apiVersion: "coordination.k8s.io/v1",
      kind: "Lease",
      metadata: { name: "certloom", namespace: "kube-system" },
      spec: { holderIdentity: "gone", leaseDurationSeconds: 15, renewTime },
    });
    await says("Operator stopped");
    await row(/orphan.*OperatorNotRunning/).waitFor();
  });
});
