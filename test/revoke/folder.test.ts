import { X509Certificate } from "node:crypto";
import { createServer as createHttpServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { createServer } from "node:tls";
import { beforeAll, describe, expect, it } from "vitest";
import { caIssuer, certificate, issuer, tlsSecret } from "../certificates/objects.js";
import { service } from "../harness/haproxy.js";
import {
  eventually,
  freeAddress,
  listen,
  makeCA,
  makeCertificate,
  makeFolder,
  openssl,
  tempFile,
} from "../harness/index.js";
import { certificateRequest } from "../issuer-sdk/requests.js";
import { SIGNS_CRLS, verifyWithCrls } from "../revocation/objects.js";
import { gencrlArguments, indexLine, opensslAnswer } from "../revocation/openssl-ca.js";
import { STAGED } from "../rotation/objects.js";
import { issued, KEEPS_KEY, publicKeyOf, serialOf, verdicts } from "./objects.js";

let ca;
let folder;

beforeAll(async () => {
  ca = await makeCA({ subject: "/CN=Root" });
  folder = makeFolder({ "ca.yaml": caIssuer(ca) });
  await folder.start("--revocation-check-interval=1s");
});

const revoke = (...args) => folder.command("revoke", ...args);
const judged = async (...pems) => verdicts(pems, ca.cert, (await folder.command("crl", "issuer/ca")).stdout);

function add(name, spec = {}, metadata = {}) {
  folder.write(`${name}.yaml`, certificate(name, spec, metadata));
  return issued(folder, name);
}

describe("certloom revoke", () => {
  it("replaces a key that is never rotated, revokes all its certificates, and never certifies it again", async () => {
    const first = await add("web", KEEPS_KEY);
    const stolen = folder.secret("web")["tls.key"];
    await folder.command("renew", "web", "--wait");
    const second = await issued(folder, "web", first);
    expect(publicKeyOf(second)).toBe(publicKeyOf(first));

    const { stdout } = await revoke("web", "--reason", "keyCompromise", "--dry-run");
    for (const pem of [first, second]) expect(stdout).toContain(serialOf(pem).toLowerCase());
    expect(stdout).toContain("Would give Certificate default/web a new key");
    expect(folder.secret("web")["tls.crt"]).toBe(second);

    const done = await revoke("web", "--reason", "keyCompromise");
    expect(done).toMatchObject({ status: 0, stdout: expect.stringContaining("Revoked 2 of 2") });
    const third = folder.secret("web")["tls.crt"];
    expect(publicKeyOf(third)).not.toBe(publicKeyOf(first));
    expect(await judged(first, second, third)).toEqual(["revoked", "revoked", "good"]);

    const csr = await openssl(["req", "-new", "-key", tempFile(stolen), "-subj", "/CN=again"]);
    folder.write("again.yaml", certificateRequest("again", csr, { name: "ca" }));
    await eventually(async () => {
      expect((await folder.command("inspect", "cr/again")).stdout).toMatch(/Denied.*compromised/s);
    });
    // The same key, written in another way.
    const compressed = await openssl(["ec", "-in", tempFile(stolen), "-conv_form", "compressed"]);
    const disguised = await openssl(["req", "-new", "-key", tempFile(compressed), "-subj", "/CN=again"]);
    folder.write("again.yaml", certificateRequest("disguised", disguised, { name: "ca" }));
    await eventually(async () => {
      expect((await folder.command("inspect", "cr/disguised")).stdout).toMatch(/Denied.*compromised/s);
    });
    folder.remove("again.yaml");

    folder.write("reuse.yaml", [tlsSecret("reuse", { cert: second, key: stolen })]);
    await issued(folder, "reuse");
    folder.write("reuse-certificate.yaml", certificate("reuse", { ...KEEPS_KEY, dnsNames: ["web.test"] }));
    expect(publicKeyOf(await issued(folder, "reuse", second))).not.toBe(publicKeyOf(first));
  });

  it("waits until the new certificate is served, but not past --max-wait, nor with --now", async () => {
    const host = freeAddress();
    const server = createServer();
    const serve = () =>
      server.setSecureContext({
        cert: folder.secret("app")["tls.crt"],
        key: folder.secret("app")["tls.key"],
      });
    const port = await listen(server, host);
    const first = await add("app");
    serve();
    const annotations = { "certloom.dev/served-by": "app:80" };
    folder.write("app.yaml", [certificate("app", {}, { annotations }), service("app", { host, port })]);
    await eventually(async () =>
      expect((await folder.command("explain", "app")).stdout).toContain("is served by"),
    );

    const revoking = revoke("app", "--reason", "superseded");
    const second = await issued(folder, "app", first);
    expect(await judged(first)).toEqual(["good"]);
    serve();
    expect(await revoking).toMatchObject({ status: 0, stdout: expect.stringContaining("it is served") });

    const bounded = await revoke("app", "--reason", "superseded", "--max-wait", "1s");
    expect(bounded).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("not served when the wait ended"),
    });
    const third = folder.secret("app")["tls.crt"];
    expect((await revoke("app", "--reason", "superseded", "--now")).status).toBe(0);
    expect(await judged(first, second, third, folder.secret("app")["tls.crt"])).toEqual([
      "revoked",
      "revoked",
      "revoked",
      "good",
    ]);
  });

  it("takes one earlier certificate by its serial number, and leaves the present one", async () => {
    const first = await add("api", KEEPS_KEY);
    await folder.command("renew", "api", "--wait");
    const second = await issued(folder, "api", first);
    const { stdout } = await revoke("--serial", serialOf(first), "--reason", "superseded", "-o", "json");
    expect(JSON.parse(stdout).certificates).toMatchObject([
      { serial: serialOf(first).toLowerCase(), state: "Revoked" },
    ]);
    expect(await judged(first, folder.secret("api")["tls.crt"])).toEqual(["revoked", "good"]);

    await folder.command("renew", "api", "--new-key", "--wait");
    expect(publicKeyOf(await issued(folder, "api", second))).not.toBe(publicKeyOf(second));
  });

  it("takes certificates from before the history from a Secret or a file, but no forgery", async () => {
    const [kept, filed] = [await makeCertificate({ issuer: ca }), await makeCertificate({ issuer: ca })];
    const forged = await makeCertificate({ issuer: await makeCA({ subject: "/CN=Root" }) });
    folder.write("old.yaml", tlsSecret("old", kept));
    await issued(folder, "old");
    const flags = ["--reason", "keyCompromise", "--issuer", "ca"];
    const [bySecret, byFile, byForgery] = await Promise.all([
      revoke("--secret", "old", ...flags),
      revoke("--file", tempFile(filed.key + filed.cert), ...flags),
      revoke("--file", forged.certFile, ...flags),
    ]);
    expect([bySecret.status, byFile.status]).toEqual([0, 0]);
    expect(await judged(kept.cert, filed.cert)).toEqual(["revoked", "revoked"]);
    expect(byForgery).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("did not sign the certificate"),
    });
  });

  it("says that a self-signed certificate cannot be revoked, in one run, and replaces its key all the same", async () => {
    const idle = makeFolder({
      "all.yaml": [issuer("ca", { selfSigned: {} }), certificate("self", KEEPS_KEY)],
    });
    await idle.once();
    const first = idle.secret("self")["tls.crt"];
    await idle.command("revoke", "self", "--reason", "keyCompromise");
    expect(await idle.once()).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("self-signed certificate cannot be revoked"),
    });
    expect(publicKeyOf(idle.secret("self")["tls.crt"])).not.toBe(publicKeyOf(first));
    expect((await idle.once()).status).toBe(0);
  });

  it.each([
    [["nothing", "--reason", "superseded"], 1, "There is no Certificate default/nothing"],
    [["--serial", "0123", "--reason", "superseded"], 1, "The history shows no certificate"],
    [["--all", "--reason", "superseded"], 2, "--all needs -n"],
    [["web", "--serial", "01", "--reason", "superseded"], 2, "in one way"],
  ])("refuses %j", async (args, status, words) => {
    expect(await revoke(...args)).toMatchObject({ status, stderr: expect.stringContaining(words) });
  });

  it("on a folder where nothing runs, leaves a namespace's certificates to the next run", async () => {
    const idle = makeFolder({ "all.yaml": [...caIssuer(ca), certificate("a"), certificate("b")] });
    const both = () => ["a", "b"].map((name) => idle.secret(name)["tls.crt"]);
    await idle.once();
    const before = both();
    expect((await idle.command("revoke", "--all", "-n", "default", "--reason", "keyCompromise")).status).toBe(
      0,
    );
    expect((await idle.once()).status).toBe(0);
    const after = both();
    expect((await idle.once()).status).toBe(0);
    expect(both()).toEqual(after);
    const { stdout: crl } = await idle.command("crl", "issuer/ca");
    expect(await verdicts([...before, ...after], ca.cert, crl)).toEqual([
      "revoked",
      "revoked",
      "good",
      "good",
    ]);
  });
});

describe("revoking a CA", () => {
  const below = (name, ca, spec = {}) => certificate(name, { issuerRef: { name: ca }, ...spec });
  const middle = (name, parent) => [
    below(name, parent, { ...SIGNS_CRLS, commonName: name }),
    issuer(name, { ca: { secretName: name } }),
  ];

  it.each(["keyCompromise", "superseded"])(
    "with its namespace, for %s, leaves no new certificate under an old CA",
    async (reason) => {
      const idle = makeFolder({
        "all.yaml": [
          ...caIssuer(ca),
          ...middle("upper", "ca"),
          ...middle("lower", "upper"),
          below("a", "lower"),
        ],
      });
      await idle.once();
      const before = idle.secret("a")["tls.crt"];
      const { stdout } = await idle.command("revoke", "--all", "-n", "default", "--reason", reason);
      expect(stdout).toContain("This revokes a CA");
      await idle.once();

      const pem = (name) => idle.secret(name)["tls.crt"];
      expect(pem("a").endsWith(pem("lower")) && pem("lower").endsWith(pem("upper"))).toBe(true);
      const printed = await Promise.all(["ca", "upper", "lower"].map((name) => idle.command("crl", name)));
      const crls = printed.map((each) => each.stdout).join("");
      expect(await verifyWithCrls(pem("a"), ca.cert, crls)).toBe("OK");
      expect(await verifyWithCrls(before, ca.cert, crls)).not.toBe("OK");
    },
  );

  it("under staged rotation names the command that ends the wait", async () => {
    const [own, plain] = middle("staged", "ca");
    folder.write("staged.yaml", [own, { ...plain, metadata: { name: "staged", annotations: STAGED } }]);
    await add("early", { issuerRef: { name: "staged" } });
    expect((await revoke("staged", "--reason", "cACompromise")).status).toBe(0);

    folder.write("late.yaml", below("late", "staged"));
    await eventually(async () =>
      expect((await folder.command("explain", "late")).stdout).toContain("certloom rotate --now"),
    );
    expect((await folder.command("rotate", "issuer/staged", "--now")).status).toBe(0);
    expect((await issued(folder, "late")).endsWith(folder.secret("staged")["tls.crt"])).toBe(true);
  });

  it("as compromised makes its issuer's requests wait for a new key", async () => {
    const [stolen, successor] = await Promise.all(
      ["Stolen", "Successor"].map((name) => makeCA({ subject: `/CN=${name}`, issuer: ca })),
    );
    const fill = (pair) =>
      folder.write("by-hand.yaml", [
        tlsSecret("by-hand", pair),
        issuer("by-hand", { ca: { secretName: "by-hand" } }),
      ]);
    fill(stolen);
    await issued(folder, "by-hand");
    expect((await revoke("--secret", "by-hand", "--issuer", "ca", "--reason", "cACompromise")).status).toBe(
      0,
    );

    folder.write("held.yaml", below("held", "by-hand"));
    await eventually(async () =>
      expect((await folder.command("explain", "held")).stdout).toContain("was revoked as compromised"),
    );
    expect(folder.secret("held")["tls.crt"]).toBeUndefined();
    fill(successor);
    expect(new X509Certificate(await issued(folder, "held")).issuer).toBe("CN=Successor");
  });
});

it("a Certificate with the annotation is revoked when its manifest is deleted", async () => {
  const pem = await add("brief", {}, { annotations: { "certloom.dev/revoke-on-delete": "true" } });
  folder.remove("brief.yaml");
  await eventually(async () => expect(await judged(pem)).toEqual(["revoked"]));
  await eventually(async () => (await folder.command("status", "brief")).stderr.includes("not found"));
});

it.each(["crlDistributionPoints", "ocspServers"])(
  "a certificate that its CA revokes elsewhere is noticed through %s, and only on the CA's word",
  async (field) => {
    const name = field.toLowerCase();
    const impostor = await makeCA({ subject: "/CN=Root" });
    let signer = impostor;
    let index = "";
    let answers = 0;
    const port = await listen(
      createHttpServer(async (request, response) => {
        const body = await buffer(request);
        const answer = await (body.length > 0
          ? opensslAnswer(ca, signer, index, body)
          : openssl(gencrlArguments(signer, index)));
        response.end(answer);
        if (index) answers += 1;
      }),
    );
    folder.write(
      `${name}-issuer.yaml`,
      issuer(name, { ca: { secretName: "ca", [field]: [`http://127.0.0.1:${port}/`] } }),
    );
    const first = await add(name, { ...KEEPS_KEY, issuerRef: { name } });

    index = indexLine(serialOf(first), "keyCompromise");
    await eventually(() => answers >= 2);
    expect(folder.secret(name)["tls.crt"]).toBe(first);
    signer = ca;
    expect(publicKeyOf(await issued(folder, name, first))).not.toBe(publicKeyOf(first));
    folder.remove(`${name}.yaml`);
  },
);
