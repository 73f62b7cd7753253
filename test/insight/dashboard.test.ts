import { get } from "node:http";
import { beforeAll, describe, expect, it } from "vitest";
import { Certificate } from "../../src/api/cert-manager/certificate.js";
import { Issuer } from "../../src/api/cert-manager/issuer.js";
import { startChromium } from "../harness/chromium.js";
import { certloom, eventually, makeCA, makeFolder } from "../harness/index.js";
import { caIssuer, leaf, staged } from "../rotation/objects.js";
import { secret } from "../trust/objects.js";
import { crowdedFolder, openPage, startDashboard } from "./dashboard.js";
import { certificate, issuer, servedBy } from "./objects.js";

const MARKUP = "<img src=x onerror=alert(1)>";

let browser;
let folder;
let local;
let url;

const open = (address, options?) => openPage(browser, address, options);

beforeAll(async () => {
  folder = makeFolder({
    "site.yaml": [
      issuer("ca", { selfSigned: {} }),
      certificate("long", { duration: "2160h" }),
      certificate("short", { duration: "24h", commonName: MARKUP }),
      certificate("typo", { issuerRef: { name: "ac" } }),
    ],
  });
  [browser, local] = await Promise.all([startChromium(), folder.start()]);
  ({ url } = await startDashboard(folder));
});

describe("the status page", () => {
  it("shows problems first and then by expiry, follows changes, and loads nothing from elsewhere", async () => {
    const { page, names, requests, errors } = await open(url);
    await eventually(async () => expect(await names()).toEqual(["typo", "short", "long"]));
    const widths = await page
      .locator(".row .valid")
      .evaluateAll((bars) => bars.map((bar) => bar.offsetWidth));
    expect(widths[0]).toBeGreaterThan(0);
    expect(widths[1]).toBeGreaterThan(widths[0]);
    expect(await page.getByRole("option", { name: /short/ }).textContent()).toContain(MARKUP);

    folder.write("more.yaml", certificate("middle", { duration: "240h" }));
    await eventually(async () => expect(await names()).toEqual(["typo", "short", "middle", "long"]));
    folder.remove("more.yaml");
    await eventually(async () => expect(await names()).toEqual(["typo", "short", "long"]));

    expect(requests.filter((request) => !request.startsWith(url))).toEqual([]);
    expect(errors).toEqual([]);
    await page.close();
  });

  it("searches and opens a chain by keyboard alone, in light and dark", async () => {
    const { page, names, errors } = await open(url, { colorScheme: "dark" });
    await page.keyboard.press("/");
    await page.keyboard.type("TYPO.test");
    expect(await names()).toEqual(["typo"]);

    await page.keyboard.press("ArrowDown");
    await page.keyboard.press("Enter");
    await page.getByText("First broken link: Issuer default/ac").waitFor();
    expect(await page.locator("#chain").textContent()).toContain('Did you mean "ca"?');
    await page.keyboard.press("Escape");
    expect(await page.locator("#chain").isVisible()).toBe(false);

    const red = () =>
      page.evaluate("Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])");
    expect(await red()).toBeLessThan(50);
    await page.emulateMedia({ colorScheme: "light" });
    expect(await red()).toBeGreaterThan(200);
    expect(errors).toEqual([]);
    await page.close();
  });

  it("says that it is out of date for as long as the store does not answer", async () => {
    const { page, names } = await open(url);
    local.signal("SIGSTOP");
    try {
      await page.getByText("Out of date").waitFor();
      expect(await page.getByRole("alert").textContent()).toContain("no answer within 5s");
      expect(await names()).toContain("long");
    } finally {
      local.signal("SIGCONT");
    }
    await page.getByText("Live").waitFor();
    expect(await page.getByRole("alert").count()).toBe(0);
    await page.close();
  });

  it("follows a real rotation, and the change of a CA that was not staged", async () => {
    const [first, second] = await Promise.all([makeCA(), makeCA()]);
    const pair = ({ cert, key }) => secret("default", "root", { "tls.crt": cert, "tls.key": key });
    const issuers = (soak) => [
      caIssuer("Issuer", "careful", "root", staged(soak)),
      caIssuer("Issuer", "plain", "root"),
    ];
    const leaves = [leaf("web", { name: "careful" }), leaf("api", { name: "plain" })];
    const site = makeFolder({ "ca.yaml": pair(first), "issuers.yaml": issuers("1h"), "leaves.yaml": leaves });
    await site.start();
    await eventually(() => ["web", "api"].every((name) => site.secret(name)["tls.crt"] !== undefined));
    const { page, errors } = await open((await startDashboard(site)).url);
    const band = page.locator("#rotations");
    const explain = async (name) => JSON.parse((await site.command("explain", name, "-o", "json")).stdout);

    site.write("ca.yaml", pair(second));
    await band.getByText("soaking until").waitFor();
    await page.getByRole("option", { name: /api.*Signed by a former CA/ }).waitFor();
    const [web, api] = await Promise.all([explain("web"), explain("api")]);
    expect(web.healthy).toBe(true);
    expect(web.chains[0].children[0].children).toMatchObject([{ kind: "Rotation", name: "Trust" }]);
    expect(api.fault.next).toContain("certloom renew -n default api");

    // The blocked rotation comes first in the tree, but is not why this Certificate fails.
    site.write("issuers.yaml", issuers("2d"));
    site.write("more.yaml", leaf("served", { name: "careful" }, {}, servedBy("nobody:443")));
    await band.getByText("Blocked").waitFor();
    await page.getByRole("option", { name: /served.*Misconfigured/ }).waitFor();
    const [blocked, served] = await Promise.all([explain("web"), explain("served")]);
    expect(blocked.fault).toMatchObject({ kind: "Rotation", cause: expect.stringContaining("write 48h") });
    expect(served.fault.kind).toBe("Annotation");

    site.write("issuers.yaml", issuers("0s"));
    await band.waitFor({ state: "hidden" });
    expect(site.secret("web")["ca.crt"]).toBe(second.cert);
    expect(errors).toEqual([]);
    await page.close();
  });

  it("refuses a foreign Host, a write, and an address that is not loopback", async () => {
    const statusFor = (host) =>
      new Promise((resolve) =>
        get(`${url}chain/default/long`, { headers: { host } }, (answer) =>
          resolve(answer.resume().statusCode),
        ),
      );
    expect(await statusFor("localhost:1234")).toBe(200);
    for (const host of ["other.test", "localhost.other.test", "127.0.0.1.other.test:80"])
      expect(await statusFor(host)).toBe(403);
    expect((await fetch(url, { method: "POST" })).status).toBe(405);
    expect(await certloom(["dashboard", "--state", folder.state, "--listen", "0.0.0.0:0"])).toMatchObject({
      status: 2,
    });
  });

  it("draws only what is in view of 10,000 certificates, shows a rotation, and tells when it is cut off", async () => {
    const { store, ...large } = await crowdedFolder(10_000);
    const report = (kind, name, condition) =>
      store.patch(
        kind,
        { namespace: "default", name },
        { status: { conditions: [condition] } },
        { subresource: "status" },
      );

    const dashboard = await startDashboard(large);
    const { page, names } = await open(dashboard.url);
    await page.getByText("10,000 of 10,000 certificates").waitFor();
    await page.getByRole("listbox").press("End");
    expect((await names()).at(-1)).toBe("site-9999");
    expect((await names()).length).toBeLessThan(40);

    await report(Certificate, "site-7777", { type: "Ready", status: "False", reason: "IssuerNotReady" });
    await report(Issuer, "ca", {
      type: "Rotating",
      status: "True",
      reason: "Trust",
      message: "3 of 5 have the new root",
    });
    await page.getByText("3 of 5 have the new root").waitFor();
    await page.getByRole("searchbox").fill("site-777");
    expect((await names()).slice(0, 2)).toEqual(["site-7777", "site-7770"]);

    await dashboard.program.stop();
    await page.getByText("Disconnected").waitFor();
  });
});
