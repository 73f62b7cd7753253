import { expect, it } from "vitest";
import { problem } from "../../harness/acme-proxy.js";
import { describeCertificate, eventually } from "../../harness/index.js";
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
  it("renews once when the CA moves its window into the past, and names the certificate it replaces", async () => {
    const tenant = await newTenant(world);
    tenant.proxy.renewalRetryAfter = 1;
    await tenant.apply(tenant.issuer(), certificate("web", [tenant.domain]));
    const first = await identifierOf(await tenant.issued("web"));

    const renewsInsideWindow = () =>
      eventually(async () => {
        const { renewalTime, acme } = (await tenant.get("certificates", "web")).status;
        const { start, end } = acme.ari.suggestedWindow;
        expect([end, renewalTime, start].sort()).toEqual([start, renewalTime, end]);
        expect(Date.parse(start)).toBeGreaterThan(Date.now());
        expect(acme.ari.explanationURL).toBe("https://ca.example.test/why");
      });
    await renewsInsideWindow();

    tenant.proxy.windows.set(first, {
      start: new Date(Date.now() - 7_200_000),
      end: new Date(Date.now() - 3_600_000),
    });
    await tenant.issued("web", 2);
    await renewsInsideWindow();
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
