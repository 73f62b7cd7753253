import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import { expect, it } from "vitest";
import { Challenge } from "../../../src/api/acme/challenge.js";
import { eventually, listen, verifyChain } from "../../harness/index.js";
import { certificate, rfc2136, secret } from "../setting.js";
import { gate, newTenant, type World } from "../tenant.js";

export function dns01Tests(world: World): void {
  const follow = () => ({ solvers: [rfc2136(world.bind, { cnameStrategy: "Follow" })] });
  const never = () => ({ solvers: [{ ...rfc2136(world.bind), waitInsteadOfSelfCheck: "1h" }] });

  it("has a wildcard and its apex validated together, and leaves another cluster's value alone", async () => {
    const tenant = await newTenant(world);
    const name = `_acme-challenge.${tenant.domain}`;
    await world.bind.update(`add ${name} 60 TXT theirs`);
    let seenFirst: Promise<string[]> | undefined;
    tenant.proxy.intercept = async ({ path }, forward) => {
      if (path.startsWith("/chalZ")) seenFirst ??= world.bind.txt(name);
      await seenFirst;
      return forward();
    };
    await tenant.apply(tenant.issuer(), certificate("web", [tenant.domain, `*.${tenant.domain}`]));

    expect(await verifyChain(await tenant.issued("web"), await world.pebble.root())).toBe("OK");
    expect(await seenFirst).toHaveLength(3);
    await tenant.hasNo("challenges");
    expect(await world.bind.txt(name)).toEqual(["theirs"]);
  });

  it("follows two aliases to one name in another zone", async () => {
    const tenant = await newTenant(world);
    const names = [`a.${tenant.domain}`, `b.${tenant.domain}`];
    const target = `${tenant.namespace}.delegated.test`;
    await world.bind.update(...names.map((name) => `add _acme-challenge.${name} 1 CNAME ${target}.`));
    // BIND without recursion does not follow a CNAME into another zone, so Pebble finds nothing there.
    const validation = gate();
    tenant.proxy.intercept = async ({ path }, forward) => {
      if (path.startsWith("/chalZ")) await validation.opened;
      return forward();
    };
    await tenant.apply(tenant.issuer(follow()), certificate("web", names));

    const keys = (await tenant.presented(2)).map(({ spec }) => spec.key);
    expect(await world.bind.txt(target)).toEqual(keys.sort());
    await eventually(
      () => tenant.proxy.requests.filter(({ path }) => path.startsWith("/chalZ")).length === 2,
    );
    validation.open();
    await eventually(async () => expect(await world.bind.txt(target)).toEqual([]));
  });

  it("has two aliases of one name validated, and does not follow a wildcard's CNAME", async () => {
    const tenant = await newTenant(world);
    const { domain } = tenant;
    await world.bind.update(
      `add _acme-challenge.a.${domain} 1 CNAME proofs.${domain}.`,
      `add _acme-challenge.b.${domain} 1 CNAME proofs.${domain}.`,
      `add *.wild.${domain} 1 CNAME balancer.broken.test.`,
    );
    const names = ["a", "b", "wild", "plain"].map((label) => `${label}.${domain}`);
    await tenant.apply(tenant.issuer(follow()), certificate("web", names));
    await tenant.issued("web");
  });

  it("keeps trying, and writes no record, while the CNAME question gets SERVFAIL", async () => {
    const tenant = await newTenant(world);
    await tenant.apply(tenant.issuer(follow()), certificate("web", ["www.broken.test"]));

    await tenant.shows(
      "certificates",
      "web",
      /Issuing=True.*SERVFAIL for CNAME _acme-challenge.www.broken.test/s,
    );
    expect(await tenant.list("challenges")).toMatchObject([{ status: { state: "pending" } }]);
    await tenant.delete("certificates", "web");
    await tenant.hasNo("challenges");
  });

  it("names a wrong TSIG secret on the Certificate, and goes on once it is put right", async () => {
    const tenant = await newTenant(world);
    await tenant.apply(
      tenant.issuer()[1],
      secret("tsig", { secret: "d3Jvbmc=" }),
      certificate("web", [tenant.domain]),
    );
    await tenant.shows("certificates", "web", "NOTAUTH, BADSIG: the TSIG secret is wrong");

    await tenant.apply(tenant.issuer());
    await tenant.issued("web");
  });

  it("waits out the TTL when the CA has just seen the same name without the new value", async () => {
    const tenant = await newTenant(world);
    await tenant.apply(tenant.issuer(), certificate("apex", [tenant.domain]));
    await tenant.issued("apex");
    const validations = () => tenant.proxy.requests.filter(({ path }) => path.startsWith("/chalZ"));
    const earlier = validations();

    await tenant.apply(certificate("wildcard", [`*.${tenant.domain}`]));
    const { status } = await tenant.shows(
      "certificates",
      "wildcard",
      /Waiting until \S+, as the CA's resolver/,
    );
    const until = Date.parse(JSON.stringify(status).match(/until (\S+Z)/)?.[1] ?? "");
    expect(until - earlier[0].time).toBeGreaterThan(50_000);
    expect(validations()).toEqual(earlier);
  });

  it("replaces a pending Challenge when the issuer's solver changes", async () => {
    const tenant = await newTenant(world);
    await tenant.apply(tenant.issuer(never()), certificate("web", [tenant.domain]));
    await tenant.shows("certificates", "web", "as waitInsteadOfSelfCheck asks");

    await tenant.apply(tenant.issuer());
    await tenant.issued("web");
    expect(tenant.proxy.orders()).toHaveLength(1);
  });

  it("removes the record and the finalizer when the issuer, its Secret and the Order go first", async () => {
    const tenant = await newTenant(world);
    await tenant.apply(tenant.issuer(never()), certificate("web", [tenant.domain]));
    const [challenge] = await tenant.presented();
    expect(await world.bind.txt(`_acme-challenge.${tenant.domain}`)).toEqual([challenge.spec.key]);

    await tenant.delete("issuers", "acme");
    await tenant.delete("secrets", "tsig");
    await tenant.delete("orders", challenge.metadata.ownerReferences[0].name);
    await tenant.hasNo("challenges");
    expect(await world.bind.txt(`_acme-challenge.${tenant.domain}`)).toEqual([]);
  });

  it("holds a deleted Challenge while the nameserver is down, and then removes its record", async () => {
    const tenant = await newTenant(world);
    let down = false;
    const relay = createServer((socket) => {
      if (down) socket.destroy();
      else pipeline(socket, connect(53, world.bind.address), socket, () => {});
    });
    const [solver] = never().solvers;
    Object.assign(solver.dns01.rfc2136, { nameserver: `127.0.0.1:${await listen(relay)}`, protocol: "TCP" });
    await tenant.apply(tenant.issuer({ solvers: [solver] }), certificate("web", [tenant.domain]));
    await tenant.presented();

    down = true;
    await tenant.delete("certificates", "web");
    await eventually(async () =>
      (await tenant.list("events")).some(({ reason }) => reason === "CleanUpError"),
    );
    expect(await tenant.list("challenges")).toHaveLength(1);

    down = false;
    await tenant.hasNo("challenges");
    expect(await world.bind.txt(`_acme-challenge.${tenant.domain}`)).toEqual([]);
  });

  it("removes the record that it added, and no other, when a Challenge's spec was edited", async () => {
    const tenant = await newTenant(world);
    const other = `_acme-challenge.other.${tenant.domain}`;
    await world.bind.update(`add ${other} 60 TXT theirs`);
    await tenant.apply(tenant.issuer(never()), certificate("web", [tenant.domain]));
    const [{ metadata }] = await tenant.presented();

    const spec = { dnsName: `other.${tenant.domain}`, key: "theirs" };
    await world.cluster.store.patch(Challenge, metadata, { spec });
    await tenant.delete("certificates", "web");
    await tenant.hasNo("challenges");
    expect(await world.bind.txt(`_acme-challenge.${tenant.domain}`)).toEqual([]);
    expect(await world.bind.txt(other)).toEqual(["theirs"]);
  });

  it("does not act on a Challenge whose solver is not its issuer's", async () => {
    const tenant = await newTenant(world);
    await tenant.apply(tenant.issuer(never()), certificate("web", [tenant.domain]));
    const [{ spec }] = await tenant.presented();

    const solver = rfc2136(world.bind, { cnameStrategy: "Follow" });
    await tenant.apply({
      apiVersion: "acme.cert-manager.io/v1",
      kind: "Challenge",
      metadata: { name: "made-up" },
      spec: { ...spec, key: "made-up", solver },
    });
    await eventually(async () => {
      expect((await tenant.get("challenges", "made-up")).status.reason).toContain(
        "not one of the issuer's solvers",
      );
    });
    expect(await world.bind.txt(`_acme-challenge.${tenant.domain}`)).toEqual([spec.key]);
  });
}
