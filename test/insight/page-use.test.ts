import { afterEach, beforeAll, describe, expect, it } from "vitest";
import { DAY, MINUTE, timestamp } from "../../src/time/clock.js";
import { startChromium } from "../harness/chromium.js";
import { eventually, makeCertificate } from "../harness/index.js";
import { condition, issued, READY } from "./causes.js";
import { heldFolder, openPage, startDashboard } from "./dashboard.js";
import { certificate, issuer, tlsSecret } from "./objects.js";

const LONG_NAME = "payments-gateway-internal-production-europe-west";
const LONG_CAUSE =
  "Vault at https://vault.platform.example.test:8200 refused to sign with pki_internal/sign/payments-production, " +
  "since the role does not allow the name payments.example.test; add it to allowed_domains";

let context;
let held;
let url;

const open = (query = "") => openPage(context, url + query);

beforeAll(async () => {
  const pair = await makeCertificate();
  const site = (name, spec = {}, status = {}) => [
    { ...certificate(name, spec), status: { ...issued(), ...status } },
    tlsSecret(name, pair),
  ];
  const failed = { ...condition("Issuing", "False", "Failed"), message: LONG_CAUSE };
  held = await heldFolder([
    { ...issuer("ca", { selfSigned: {} }), status: { conditions: [READY] } },
    ...site(LONG_NAME, {}, { conditions: [READY, failed] }),
    ...site("similar", { dnsNames: ["web1.kafka.test"] }, issued(40 * DAY)),
    ...site("wildcard", { dnsNames: ["*.kafka.test"] }, issued(50 * DAY)),
    ...site("exact", { dnsNames: ["b1.kafka.test"] }),
    ...site("brief"),
    ...site("manual", { renewal: { policy: "Disabled" } }, { ...issued(9 * MINUTE), renewalTime: undefined }),
    ...site("misnamed", {}, { conditions: [READY, condition("Served", "Unknown", "Misconfigured")] }),
  ]);
  const [browser, dashboard] = await Promise.all([startChromium(), startDashboard(held)]);
  context = await browser.newContext();
  url = dashboard.url;
});

afterEach(() => Promise.all(context.pages().map((page) => page.close())));

/** Runs in the page: the texts that are cut off by their own box or by the window, and the headings that overlap. */
const FLAWS = `(() => {
  const boxesOf = (node) => {
    const range = document.createRange();
    range.selectNodeContents(node);
    return [...range.getClientRects()];
  };
  const cut = [...document.querySelectorAll(".row > span:not(.track)")].filter((cell) => {
    const { right, bottom } = cell.getBoundingClientRect();
    const limit = Math.min(right, innerWidth);
    const end = Math.min(bottom, cell.parentElement.getBoundingClientRect().bottom);
    return boxesOf(cell).some((box) => box.right > limit + 1 || box.bottom > end + 1);
  });
  const headings = [...document.querySelectorAll("h1, #scope, #views a, #connection, #heading > span:not(.track), .tick")];
  const meet = (a, b) => a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 1 && b.top < a.bottom - 1;
  const overlapping = headings.filter((one) =>
    headings.some((other) => other !== one && boxesOf(one).some((a) => boxesOf(other).some((b) => meet(a, b)))),
  );
  const isTooWide = document.documentElement.scrollWidth > innerWidth;
  return [...cut, ...overlapping].map((each) => each.textContent).concat(isTooWide ? ["the page is too wide"] : []);
})()`;

describe("the status page", () => {
  it("keeps the search and the chain over a reload and in a shared address, and closes the chain on Back", async () => {
    const { page, row } = await open();
    await page.getByRole("searchbox").fill("exact");
    await row(/exact/).click();
    const shared = await openPage(context, page.url());
    await page.reload();

    for (const each of [page, shared.page]) {
      await each.locator("#chain").getByText("Secret default/exact").waitFor();
      expect(await each.getByRole("searchbox").inputValue()).toBe("exact");
      await each.goBack();
      await each.locator("#chain").waitFor({ state: "hidden" });
      expect(each.url()).toBe(`${url}?q=exact`);
      await eventually(async () => (await each.getByRole("option").count()) === 1);
    }
  });

  it("shows whole names and causes, with room for the list, in a window of any size", async () => {
    const { page, row } = await open();
    for (const [width, height] of [
      [1280, 720],
      [390, 844],
      [320, 568],
      [667, 320],
    ]) {
      await page.setViewportSize({ width, height });
      const line = row(LONG_NAME);
      await line.scrollIntoViewIfNeeded();
      expect(await line.innerText()).toContain(LONG_CAUSE);
      expect(await page.evaluate(FLAWS), `${width} px`).toEqual([]);
      expect((await page.getByRole("listbox").boundingBox()).height).toBeGreaterThan(200);
    }
  });

  it("finds a host under a wildcard, in a URL and with a port, exact matches first", async () => {
    const { page, names } = await open();
    const found = async (words) => {
      await page.getByRole("searchbox").fill(words);
      return names();
    };
    for (const words of ["b1.kafka.test", "https://b1.kafka.test/topics?a=b", "B1.kafka.test:443"])
      expect(await found(words)).toEqual(["exact", "wildcard", "similar"]);
    expect(await found("b2.kafka.test")).toEqual(["wildcard"]);
    expect(await found("a.b2.kafka.test")).toEqual([]);
  });

  it("counts a disabled renewal near the end, and a misconfigured served-by, as problems", async () => {
    const { page, names } = await open();
    await page.locator("#filters").getByText("Problems").click();
    expect(await names()).toEqual(["manual", "misnamed", LONG_NAME]);
  });

  it("closes the chain on Esc in the search box, and keeps the search", async () => {
    const { page } = await open("?q=kafka&chain=default/exact");
    await page.locator("#chain").waitFor();
    await page.getByRole("searchbox").press("Escape");
    expect(await page.locator("#chain").isVisible()).toBe(false);
    expect(await page.getByRole("searchbox").inputValue()).toBe("kafka");
  });

  it("opens a chain in the seventh tab", async () => {
    for (let tab = 0; tab < 6; tab++) await open();
    const { page, row } = await open();
    await row(/exact/).click();
    await page.locator("#chain").getByText("No link is broken").waitFor();
  });

  it("shows an expiry when it happens, though no object changes", async () => {
    const { row } = await open("?q=brief");
    const notAfter = timestamp(new Date(Date.now() + 3000));
    await held.setStatus({ ...certificate("brief"), status: { notAfter } });
    await row(`It expired at ${notAfter}`).waitFor();
  });
});
