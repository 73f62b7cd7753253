import { rmSync } from "node:fs";
import { createServer, request } from "node:http";
import { afterEach, beforeAll, describe, expect, it } from "vitest";
import { startChromium } from "../harness/chromium.js";
import { eventually, freePort, listen, makeCA, makeFolder } from "../harness/index.js";
import { bundle, TRUST } from "../trust/objects.js";
import { openPage, startDashboard, startPage } from "./dashboard.js";
import { certificate, issuer, secret, tlsSecret } from "./objects.js";

let context;
let folder;
let local;
let url;

const open = (query = "") => openPage(context, url + query);

beforeAll(async () => {
  const [browser, bought] = await Promise.all([
    startChromium(),
    makeCA({ subject: "/CN=Bought", key: "weak" }),
  ]);
  const under = (name) => ({ issuerRef: { name, kind: "ClusterIssuer" } });
  const ca = (name, above) => [
    certificate(name, { isCA: true, commonName: name, ...under(above) }, { namespace: TRUST }),
    issuer(name, { ca: { secretName: name } }, "ClusterIssuer"),
  ];
  folder = makeFolder({
    "site.yaml": [
      issuer("self", { selfSigned: {} }, "ClusterIssuer"),
      ...ca("root", "self"),
      ...ca("team", "root"),
      certificate("web", under("team")),
      certificate("api", under("team")),
      tlsSecret("bought", bought),
      bundle("roots", [{ secret: { name: "root", key: "ca.crt" } }], { configMap: { key: "ca.pem" } }),
      bundle("broken", [{ configMap: { name: "lost", key: "ca.pem" } }], { configMap: { key: "ca.pem" } }),
    ],
  });
  local = await folder.start();
  await eventually(() => ["web", "api"].every((name) => folder.secret(name)["tls.crt"] !== undefined));
  context = await browser.newContext();
  ({ url } = await startDashboard(folder));
});

afterEach(() => Promise.all(context.pages().map((page) => page.close())));

describe("the other views of the status page", () => {
  it("show each issuer below the one that signed its CA, and lead to its Certificates", async () => {
    const { page, names, errors } = await open();
    await page.getByRole("link", { name: "Issuers" }).click();
    const team = page.locator("#view li li li");
    await team.getByText("CN=team in Secret cert-manager/team expires in 89 days").waitFor();
    expect(await page.locator("#view .link b").allTextContents()).toHaveLength(3);

    await team.getByRole("link", { name: "2 Certificates" }).click();
    await eventually(async () => expect((await names()).sort()).toEqual(["api", "web"]));
    expect(errors).toEqual([]);
  });

  it("show Bundles with their roots, and why one is not synced", async () => {
    const { page } = await open("?view=bundles");
    const shown = (name) => page.locator("#view > ul > li", { hasText: `Bundle ${name}` });
    await shown("roots").getByText("follows Certificate cert-manager/root").waitFor();
    await shown("broken")
      .getByText(/not synced: .*lost/)
      .waitFor();
  });

  it("show the inventory, with what is weak first", async () => {
    const { page } = await open("?view=inventory");
    await page.getByText("WeakKey: It has a key that is too small").waitFor();
    expect(await page.locator("#view .link b").first().textContent()).toBe("Secret default/bought");
    await page.getByRole("searchbox").fill("https://api.test/");
    expect(await page.locator("#view .link b").allTextContents()).toEqual(["Secret default/api"]);
  });

  it("show a certificate's history, and follow a renewal", async () => {
    const { page } = await open("?chain=default/web");
    const entries = page.locator("#history li");
    await entries.getByText("ClusterIssuer team").waitFor();
    await folder.command("renew", "web");
    await entries.nth(1).waitFor();
    const [{ serial }] = JSON.parse(
      (await folder.command("inventory", "-o", "json")).stdout,
    ).certificates.filter(({ name }) => name === "web");
    expect(await entries.first().textContent()).toContain(serial);
  });
});

describe("the status page", () => {
  it("shows a manifest that was passed over as a problem, with its file and line", async () => {
    const { row, names } = await open("?health=problem");
    const manifest = (name, line) =>
      `apiVersion: cert-manager.io/v1\nkind: Certificate\nmetadata: { name: ${name} }\nspec:\n  secretName: ${name}\n  commonName: ${name}\n  issuerRef: { name: ca }\n  ${line}\n`;
    const files = { days: "duration: 90d", typo: "dnsName: a.test", syntax: "dnsNames: a: b" };
    for (const [name, line] of Object.entries(files)) folder.write(`${name}.yaml`, manifest(name, line));

    await row(/days\.yaml:8.*spec\.duration/).waitFor();
    await row(/typo\.yaml:8.*dnsName/).waitFor();
    await row(/syntax\.yaml:8/).waitFor();
    expect(await folder.command("status", "--strict")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("days.yaml:8"),
    });

    for (const name of Object.keys(files)) folder.remove(`${name}.yaml`);
    await eventually(async () => expect(await names()).toEqual([]));
  });

  it("names a Vault that hangs, from the start", async () => {
    const port = await listen(createServer(() => {}));
    const auth = { tokenSecretRef: { name: "token", key: "token" } };
    folder.write("vault.yaml", [
      secret("token", { token: "any" }),
      issuer("vault", { vault: { server: `http://127.0.0.1:${port}`, path: "pki/sign/web", auth } }),
      certificate("held", { issuerRef: { name: "vault" } }),
    ]);
    const { page, row } = await open();
    await row(/held.*Issuer vault has not passed its check yet/).click();
    await page.getByText("Waiting for: Issuer default/vault").waitFor();
    expect(await page.locator("#chain").textContent()).not.toContain("Create that Secret");
    folder.remove("vault.yaml");
  });

  it("is disconnected while its program is suspended, or gone behind a proxy, and recovers", async () => {
    const port = freePort();
    const start = () => startPage("--state", folder.state, "--listen", `127.0.0.1:${port}`);
    const proxy = createServer(({ url: path }, response) =>
      request({ host: "127.0.0.1", port, path }, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
      )
        .on("error", () => (response.headersSent ? response.destroy() : response.writeHead(502).end()))
        .end(),
    );
    const { program } = await start();
    const { says, row } = await openPage(context, `http://127.0.0.1:${await listen(proxy)}/`);

    program.signal("SIGSTOP");
    await says("Disconnected");
    program.signal("SIGCONT");
    await says("Live");

    await program.stop();
    await says("Disconnected");
    folder.write("later.yaml", certificate("later", { issuerRef: { name: "self", kind: "ClusterIssuer" } }));
    await start();
    await says("Live");
    await row(/later/).waitFor();
  });

  it("says that the operator has stopped, and that a due certificate is a problem, as the commands do", async () => {
    const { says, row } = await open();
    await local.stop();
    await says("Operator stopped");
    await folder.command("renew", "api");

    await row(/api.*OperatorNotRunning/).waitFor();
    const json = async (...args) => JSON.parse((await folder.command(...args, "-o", "json")).stdout);
    const verdict = {
      health: "problem",
      findings: [{ reason: "OperatorNotRunning" }, { reason: "Issuing" }],
    };
    expect(await json("explain", "api")).toMatchObject(verdict);
    expect(await json("status", "api")).toMatchObject({ certificates: [verdict] });
  });

  it("shows the new state after the state folder was removed and made anew", async () => {
    const { says, names } = await open();
    await local.stop();
    rmSync(folder.state, { recursive: true });
    await says("Out of date");

    folder.remove("later.yaml");
    folder.write("site.yaml", [issuer("ca", { selfSigned: {} }), certificate("fresh")]);
    await folder.start();
    await says("Live");
    await eventually(async () => expect(await names()).toEqual(["fresh"]));
  });
});
