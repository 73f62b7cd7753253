import { expect, it } from "vitest";
import { problem } from "../../harness/acme-proxy.js";
import { eventually, openssl } from "../../harness/index.js";
import { startPebble } from "../../harness/pebble.js";
import { certificate, issuer, secret } from "../setting.js";
import { accountSecret, newTenant, type World } from "../tenant.js";

const READY = "Ready=True ACMEAccountRegistered";

export function accountTests(world: World): void {
  it("makes an RSA account key, and a second issuer with that key has the same account", async () => {
    const tenant = await newTenant(world, { key: false });
    const [, first] = await tenant.apply(tenant.issuer({ email: "ops@example.test" }));
    const { status } = await tenant.shows("issuers", "acme", READY);
    expect(status.acme).toMatchObject({ uri: /my-account/, lastRegisteredEmail: "ops@example.test" });
    const key = Buffer.from((await tenant.get("secrets", "account")).data["tls.key"], "base64");
    expect(await openssl(["rsa", "-check", "-noout"], key)).toContain("RSA key ok");

    await tenant.apply({
      apiVersion: first.apiVersion,
      kind: "Issuer",
      metadata: { name: "twin" },
      spec: first.spec,
    });
    expect((await tenant.shows("issuers", "twin", READY)).status.acme).toEqual(status.acme);
  });

  it("looks the account up again when its key, the server's path or the email changes", async () => {
    const tenant = await newTenant(world);
    const account = async () => (await tenant.shows("issuers", "acme", READY)).status.acme;
    await tenant.apply(tenant.issuer());
    const first = await account();

    await tenant.apply(accountSecret());
    await eventually(async () => expect((await account()).uri).not.toBe(first.uri));

    const lookups = () => tenant.proxy.requests.filter(({ payload }) => payload?.onlyReturnExisting).length;
    const before = lookups();
    const server = tenant.proxy.server.replace("/dir", "/other/dir");
    await tenant.apply(tenant.issuer({ server }));
    await eventually(() => lookups() > before);

    await tenant.apply(tenant.issuer({ server, email: "new@example.test" }));
    await eventually(async () => expect((await account()).lastRegisteredEmail).toBe("new@example.test"));
    expect(tenant.proxy.requests).toContainEqual(
      expect.objectContaining({ payload: { contact: ["mailto:new@example.test"] }, status: 200 }),
    );
  });

  it("keeps its account through a rollover of the key, and issues with the new key", async () => {
    const tenant = await newTenant(world);
    const account = async () => (await tenant.shows("issuers", "acme", READY)).status.acme;
    await tenant.apply(tenant.issuer());
    const first = await account();
    const [old, next, stranger] = [
      Buffer.from((await tenant.get("secrets", "account")).data["tls.key"], "base64").toString(),
      ...[accountSecret(), accountSecret()].map(({ stringData }) => stringData["tls.key"]),
    ];

    await tenant.apply(secret("account", { "tls.key": next, "tls.key.previous": stranger }));
    await tenant.shows("issuers", "acme", /Ready=False.*the previous key has no account/);

    await tenant.apply(secret("account", { "tls.key": next, "tls.key.previous": old }));
    const rolled = await account();
    expect(rolled.uri).toBe(first.uri);
    expect(rolled.lastPrivateKeyHash).not.toBe(first.lastPrivateKeyHash);
    await tenant.apply(certificate("web", [tenant.domain]));
    await tenant.issued("web");
  });

  it("waits for the key's Secret when it may not make one, and keeps a Secret that holds no key", async () => {
    const tenant = await newTenant(world, { key: false });
    await tenant.apply(tenant.issuer({ disableAccountKeyGeneration: true }));
    await tenant.shows("issuers", "acme", /Ready=False.*account does not exist.*disableAccountKeyGeneration/);

    await tenant.apply(secret("account", { "tls.key": "not a key" }));
    await tenant.shows(
      "issuers",
      "acme",
      /Ready=False.*The account key in the Secret account cannot be used/,
    );
    await tenant.apply(accountSecret());
    await tenant.shows("issuers", "acme", READY);
  });

  it("binds an external account, and shows the server's refusal of a wrong MAC key", async () => {
    const key = Buffer.from("a key that the CA gave out ~~~???").toString("base64url");
    const config = { externalAccountBindingRequired: true, externalAccountMACKeys: { k1: key } };
    const pebble = await startPebble({ nameserver: world.bind.nameserver, config });
    const tenant = await newTenant(world);
    const externalAccountBinding = { keyID: "k1", keySecretRef: { name: "eab", key: "mac" } };

    await tenant.apply(secret("eab", { mac: "A".repeat(43) }), issuer(pebble, { externalAccountBinding }));
    await tenant.shows("issuers", "acme", /Ready=False ErrRegisterACMEAccount: .*unauthorized/);
    await tenant.apply(secret("eab", { mac: `${key}\r\n` }));
    await tenant.shows("issuers", "acme", READY);
  });

  it("trusts the server only by caBundle or skipTLSVerify", async () => {
    const tenant = await newTenant(world);
    await tenant.apply(tenant.issuer({ caBundle: undefined }));
    await tenant.shows("issuers", "acme", /Ready=False.*Cannot reach.*certificate/);
    await tenant.apply(tenant.issuer({ caBundle: undefined, skipTLSVerify: true }));
    await tenant.shows("issuers", "acme", READY);
  });

  it("waits out a rate limit on registration, and says until when", async () => {
    const tenant = await newTenant(world);
    let limitedAt = 0;
    tenant.proxy.intercept = ({ payload }, forward) => {
      if (!payload?.termsOfServiceAgreed || limitedAt) return forward();
      limitedAt = Date.now();
      return problem(429, "rateLimited", "too many registrations", { "retry-after": "3" });
    };
    await tenant.apply(tenant.issuer());

    await tenant.shows("issuers", "acme", READY);
    const events = await eventually(
      async () => (await tenant.list("events")).length > 1 && tenant.list("events"),
    );
    expect(events.map(({ message }) => message).join()).toMatch(
      /Rate limited until \S+: too many registrations/,
    );
    expect(tenant.proxy.requests.filter(({ time }) => time > limitedAt && time < limitedAt + 3000)).toEqual(
      [],
    );
  });

  it("registers again when the server has forgotten the account", async () => {
    const tenant = await newTenant(world);
    await tenant.apply(tenant.issuer());
    await tenant.shows("issuers", "acme", READY);

    let forgotten = true;
    tenant.proxy.intercept = ({ path }, forward) => {
      if (path === "/sign-me-up") forgotten = false;
      return forgotten && path === "/order-plz" ? problem(400, "accountDoesNotExist", "who?") : forward();
    };
    await tenant.apply(certificate("web", [tenant.domain]));
    await tenant.issued("web");
  });

  it("refuses Akamai, and a profile that the server lacks, by name", async () => {
    const tenant = await newTenant(world);
    const ref = { name: "akamai", key: "k" };
    const akamai = {
      serviceConsumerDomain: "a.test",
      accessTokenSecretRef: ref,
      clientSecretSecretRef: ref,
      clientTokenSecretRef: ref,
    };
    await tenant.apply(tenant.issuer({ solvers: [{ dns01: { akamai } }] }));
    await tenant.shows("issuers", "acme", /Ready=False.*solvers\[0\]\.dns01\.akamai is not supported/);

    await tenant.apply(tenant.issuer({ profile: "eternal" }));
    await tenant.shows(
      "issuers",
      "acme",
      /Ready=False.*"eternal", but the server offers only classic, shortlived/,
    );
  });
}
