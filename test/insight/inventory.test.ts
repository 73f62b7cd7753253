import { X509Certificate } from "node:crypto";
import { beforeAll, describe, expect, it } from "vitest";
import { ingress } from "../harness/haproxy.js";
import { eventually, makeCA, makeCertificate, makeFolder, openssl } from "../harness/index.js";
import { bundle, configMap, pairEndingIn, TRUST } from "../trust/objects.js";
import { caIssuer, certificate, secret, tlsSecret } from "./objects.js";
import { seriesIn } from "./views.js";

const DAY = 86_400_000;

let folder;
let local;
let pairs;
let entries;

const entryOf = (name) => entries.find((entry) => entry.name === name);
const endOf = ({ cert }) => new Date(new X509Certificate(cert).validTo).toISOString().replace(".000", "");

beforeAll(async () => {
  const [ca, brief, root] = await Promise.all([
    makeCA(),
    makeCA({ days: 30 }),
    makeCA({ subject: "/CN=Partner" }),
  ]);
  const leaf = (name, options = {}) =>
    makeCertificate({
      subject: `/CN=${name}`,
      altNames: [`DNS:${name}.test`],
      issuer: ca,
      days: 200,
      ...options,
    });
  const [bought, curve, small, nameless, lasting, outliving, expired, ending] = await Promise.all([
    leaf("bought"),
    leaf("curve", { key: "p224" }),
    leaf("small", { key: "weak" }),
    leaf("nameless", { altNames: [] }),
    leaf("lasting", { days: 3000 }),
    leaf("outliving", { issuer: brief }),
    pairEndingIn(-DAY, 90 * DAY),
    pairEndingIn(5 * DAY, 90 * DAY),
  ]);
  const sha1 = await openssl([
    ...[
      "req",
      "-x509",
      "-config",
      "/dev/null",
      "-key",
      bought.keyFile,
      "-subj",
      "/CN=sha1",
      "-days",
      "200",
      "-sha1",
    ],
    ...["-CA", ca.certFile, "-CAkey", ca.keyFile, "-addext", "subjectAltName=DNS:sha1.test"],
  ]);
  pairs = { ca, brief, root, bought };

  const asSaved = (text) => `\uFEFFBag Attributes\r\n${text.replaceAll("\n", "\r\n")}\r\n`;
  folder = makeFolder({
    "all.yaml": [
      ...caIssuer(ca),
      certificate("managed"),
      tlsSecret("bought", bought),
      ingress("shop", { "bought.test": "web" }, { tls: "bought" }),
      tlsSecret("windows", { cert: asSaved(bought.cert), key: bought.key }),
      tlsSecret("outliving", outliving, { "ca.crt": brief.cert }),
      ...Object.entries({ curve, small, nameless, lasting, expired, ending }).map(([name, pair]) =>
        tlsSecret(name, pair),
      ),
      tlsSecret("sha1", { cert: sha1, key: bought.key }),
      tlsSecret("garbled", { cert: "not a certificate", key: bought.key }),
      secret("password", { password: "hunter2" }),
      {
        ...tlsSecret("", await leaf("odd", { subject: "/CN=Shop, Inc." })),
        metadata: { name: "odd", namespace: "other" },
      },
      configMap(TRUST, "partner", { "root.pem": root.cert }),
      bundle("roots", [{ configMap: { name: "partner", key: "root.pem" } }], {
        configMap: { key: "ca.pem" },
      }),
    ],
  });
  local = await folder.start();
  await eventually(() => folder.secret("managed")["tls.crt"] !== undefined);
  entries = JSON.parse((await folder.command("inventory", "-o", "json")).stdout).certificates;
});

describe.concurrent("certloom inventory", () => {
  it("lists each certificate once, soonest end first, with who uses it and what renews it", () => {
    expect(entries).toHaveLength(15);
    expect(entries.slice(0, 3).map(({ name }) => name)).toEqual(["garbled", "expired", "ending"]);
    expect(entryOf("bought")).toMatchObject({
      kind: "Secret",
      namespace: "default",
      names: ["DNS:bought.test"],
      serial: new X509Certificate(pairs.bought.cert).serialNumber.toLowerCase(),
      expires: endOf(pairs.bought),
      usedBy: ["Ingress default/shop"],
    });
    expect(entryOf("managed").managedBy).toBe("Certificate default/managed");
    expect(entryOf("ca")).toMatchObject({ isCA: true, usedBy: ["Issuer default/ca"] });
    expect(entryOf("roots")).toMatchObject({
      kind: "Bundle",
      subject: "CN=Partner",
      field: "ConfigMap partner, root.pem",
    });
    expect(entryOf("outliving").expires).toBe(endOf(pairs.brief));
    expect(entryOf("windows").fingerprint).toBe(entryOf("bought").fingerprint);
  });

  it("names each weakness, as the metrics do", async () => {
    const expected = [
      "curve UnusualKey",
      "ending ExpiresSoon",
      "expired Expired",
      "garbled Unreadable",
      "lasting LongLifetime",
      "nameless NoAlternativeName",
      "sha1 WeakSignature",
      "small WeakKey",
    ];
    const listed = entries.flatMap(({ name, weaknesses }) =>
      weaknesses.map(({ reason }) => `${name} ${reason}`),
    );
    expect(listed.sort()).toEqual(expected);

    const metrics = await local.metrics();
    const weak = seriesIn(metrics, "certloom_inventory_weakness");
    expect(weak.map(({ name, reason }) => `${name} ${reason}`).sort()).toEqual(expected);
    const ends = seriesIn(metrics, "certloom_inventory_expiration_timestamp_seconds");
    const unmanaged = entries.filter(({ managedBy, expires }) => expires && !managedBy);
    expect(Object.fromEntries(ends.map(({ name, value }) => [name, value]))).toEqual(
      Object.fromEntries(unmanaged.map(({ name, expires }) => [name, Date.parse(expires) / 1000])),
    );
  });

  it("prints a table, narrows it, and fails on a weakness only with --strict", async () => {
    const { stdout, status } = await folder.command("inventory", "-n", "default", "--unmanaged");
    expect(stdout).toMatch(/^Secret +default +small +CN=small +\S+ \(in 199d\) +- +WeakKey +-$/m);
    expect(stdout).not.toMatch(/managed|roots|odd|PRIVATE/);
    expect(status).toBe(0);
    expect(await folder.command("inventory", "--strict")).toMatchObject({ status: 1 });
    expect(await folder.command("inventory", "--strict", "-n", "other")).toMatchObject({ status: 0 });
  });

  it("counts the record of a staged rotation as managed by its issuer", async () => {
    const [caSecret, caItself] = caIssuer(pairs.ca);
    const metadata = { name: "ca", annotations: { "certloom.dev/rotation": "staged" } };
    const staged = makeFolder({ "ca.yaml": [caSecret, { ...caItself, metadata }, certificate("web")] });
    await staged.once();

    const { certificates } = JSON.parse((await staged.command("inventory", "-o", "json")).stdout);
    const record = certificates.find(({ name }) => name.startsWith("ca-rotation"));
    expect(record.managedBy).toBe("Issuer default/ca");
  });

  it("prints CSV, with a line for each certificate", async () => {
    const [heading, ...lines] = (await folder.command("inventory", "-o", "csv")).stdout
      .trimEnd()
      .split("\r\n");
    expect(heading).toMatch(/^kind,namespace,name,field,subject,.*,expires,managedBy,usedBy,weaknesses$/);
    expect(lines).toHaveLength(entries.length);
    expect(lines).toContainEqual(expect.stringMatching(/^Secret,default,small,tls.crt,CN=small,.*,WeakKey$/));
    expect(lines).toContainEqual(
      expect.stringMatching(/^Secret,other,odd,tls.crt,"CN=Shop\\, Inc.",CN=Test CA,/),
    );
  });
});
