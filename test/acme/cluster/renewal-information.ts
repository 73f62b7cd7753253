import { expect, it } from "vitest";
import { problem } from "../../harness/acme-proxy.js";
import { describeCertificate, eventually } from "../../harness/index.js";
import { startPebble } from "../../harness/pebble.js";
import { certificate } from "../setting.js";
import { newTenant, type World } from "../tenant.js";

/** RFC 9773 §4.1, from what openssl prints. */
async function identifierOf(chain: string): Promise<string> {
  const keyId = await describeCertificate(chain, "-ext", "authorityKeyIdentifier");
  const serial = (await describeCertificate(chain, "-serial")).trim().replace("serial=", "");
  const parts = [
    keyId.split("\n")[1].replace(/[\s:]/g, ""),
    /^[89A-F]/.test(serial) ? `00${serial}` : serial,
  ];
  return parts.map((hex) => Buffer.from(hex, "hex").toString("base64url")).join(".");
}

export function renewalTests(world: World): void {
  it("plans the renewal inside the window that the CA suggests", async () => {
    const tenant = await newTenant(world);
    await tenant.apply(tenant.issuer(), certificate("web", [tenant.domain]));

    await eventually(async () => {
      const { renewalTime, acme } = (await tenant.get("certificates", "web")).status;
      const { start, end } = acme.ari.suggestedWindow;
      expect([end, renewalTime, start].sort()).toEqual([start, renewalTime, end]);
      expect(acme.ari.explanationURL).toBe("https://ca.example.test/why");
      expect((Date.parse(acme.ari.nextCheck) - Date.parse(acme.ari.lastChecked)) / 3_600_000).toBeCloseTo(6);
    });
  });

  it("renews once when the CA moves its window into the past, and names the certificate it replaces", async () => {
    // A certificate is kept for a tenth of its life at least. Unasked, this one is renewed later than the test waits.
    const config = { certificateValidityPeriod: 150 };
    const pebble = await startPebble({ nameserver: world.bind.nameserver, config });
    const tenant = await newTenant({ ...world, pebble });
    tenant.proxy.renewalRetryAfter = 1;
    await tenant.apply(tenant.issuer(), certificate("web", [tenant.domain]));
    const windowIsAhead = () =>
      eventually(async () => {
        const { ari } = (await tenant.get("certificates", "web")).status.acme;
        expect(Date.parse(ari.suggestedWindow.start)).toBeGreaterThan(Date.now());
      });
    const first = await identifierOf(await tenant.issued("web"));
    await windowIsAhead();

    const hoursAgo = (hours: number) => new Date(Date.now() - hours * 3_600_000);
    tenant.proxy.windows.set(first, { start: hoursAgo(2), end: hoursAgo(1) });
    await tenant.issued("web", 2);
    await windowIsAhead();
    expect(tenant.proxy.orders().map(({ replaces }) => replaces)).toEqual([undefined, first]);
  });

  it("shows a failure of renewal information, and orders without `replaces` if the CA objects to it", async () => {
    const tenant = await newTenant(world);
    tenant.proxy.intercept = ({ path, payload }, forward) => {
      if (path.startsWith("/renewal-info")) return problem(500, "serverInternal", "no advice today");
      return payload?.replaces ? problem(409, "alreadyReplaced", "already replaced") : forward();
    };
    await tenant.apply(tenant.issuer(), certificate("web", [tenant.domain]));
    await eventually(async () => {
      expect((await tenant.get("certificates", "web")).status.acme.ari.lastError).toContain(
        "no advice today",
      );
    });

    await tenant.apply(certificate("web", [tenant.domain, `www.${tenant.domain}`]));
    await tenant.issued("web", 2);
    expect(tenant.proxy.requests.filter(({ status }) => status === 409)).toHaveLength(1);
  });
}
