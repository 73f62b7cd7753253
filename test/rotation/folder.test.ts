import { describe, expect, it } from "vitest";
import { Certificate } from "../../src/api/cert-manager/certificate.js";
import { CertificateRequest } from "../../src/api/cert-manager/certificate-request.js";
import { Issuer } from "../../src/api/cert-manager/issuer.js";
import { conditionOf } from "../../src/api/condition.js";
import { ConfigMap, Secret } from "../../src/api/kubernetes/core.js";
import { encodeCertificates, encodePrivateKey } from "../../src/pki/index.js";
import { createLog } from "../../src/runtime/log.js";
import { visitState } from "../../src/store/folder/visit-state.js";
import { service } from "../harness/haproxy.js";
import { eventually, type Folder, makeCA, makeFolder, verifyChain } from "../harness/index.js";
import { pairIn, servedBy, startTlsServer } from "../insight/objects.js";
import { issueCA } from "../pki/issue.js";
import { KEEPS_KEY, publicKeyOf } from "../revoke/objects.js";
import { bundle, secret } from "../trust/objects.js";
import { caIssuer, fingerprints, leaf, root, staged } from "./objects.js";

const FLAGS = ["--trust-namespace", "default"];
const roots = (key: string) =>
  bundle("roots", [{ secret: { name: "root", key } }], { configMap: { key: "ca.crt" } });
const byHand = ({ cert, key }) => secret("default", "root", { "tls.crt": cert, "tls.key": key });
const web = leaf("web", { name: "ca" });

async function rotating(folder: Folder, name = "ca") {
  const store = await visitState({ state: folder.state, kinds: [Issuer], log: createLog("silent") });
  const issuer = await store.get(Issuer, { namespace: "default", name });
  await store.close();
  const { reason, message } = conditionOf(issuer, "Rotating") ?? {};
  return `${reason}: ${message}`;
}

const reaches = (folder: Folder, state: RegExp, name?: string) =>
  eventually(async () => expect(await rotating(folder, name)).toMatch(state));
const issued = (folder: Folder, ...names: string[]) =>
  eventually(() => names.every((name) => folder.secret(name)["tls.crt"]));
const verify = (folder: Folder, name: string, cas: string) =>
  verifyChain(folder.secret(name)["tls.crt"], cas);

describe.concurrent("a staged issuer in a folder", () => {
  it("signs with the old key until the new one is trusted, through a restart and a second change", async () => {
    const [first, second, third] = await Promise.all([makeCA(), makeCA(), makeCA()]);
    const rest = (soak: string) => [caIssuer("Issuer", "ca", "root", staged(soak)), roots("tls.crt"), web];
    const folder = makeFolder({ "ca.yaml": byHand(first), "rest.yaml": rest("1h") });
    expect((await folder.once(...FLAGS)).status).toBe(0);

    folder.write("ca.yaml", byHand(second));
    folder.write("late.yaml", leaf("late", { name: "ca" }));
    await folder.start(...FLAGS);
    await reaches(folder, /^Trust: .*soaking until/);
    await issued(folder, "late");
    expect(await verify(folder, "late", first.cert)).toBe("OK");

    const trusts = (...cas) =>
      eventually(() => {
        for (const files of [folder.secret("web"), folder.secret("late"), folder.configMap("roots")]) {
          expect(fingerprints(files["ca.crt"])).toEqual(fingerprints(...cas.map(({ cert }) => cert)));
        }
      });
    await trusts(first, second);
    folder.write("ca.yaml", byHand(third));
    await trusts(first, third);

    folder.write("rest.yaml", rest("0s"));
    await trusts(third);
    expect(await verify(folder, "web", third.cert)).toBe("OK");
    await reaches(folder, /^Idle/);

    const refused = await folder.command("rotate", "ca");
    expect([refused.status, refused.stderr]).toEqual([
      1,
      expect.stringContaining("put a new key pair there"),
    ]);
  });

  it("signs no CA with a distrusted key, and signs it as soon as the new key is there", async () => {
    const [stolen, fresh] = await Promise.all([makeCA(), makeCA()]);
    const issuer = (more?) => caIssuer("Issuer", "ca", "root", staged("1h", more));
    const folder = makeFolder({ "ca.yaml": byHand(stolen), "issuer.yaml": issuer() });
    await folder.start(...FLAGS);
    await reaches(folder, /^Idle/);
    folder.write("issuer.yaml", issuer({ "certloom.dev/rotation-distrust": fingerprints(stolen.cert)[0] }));
    await reaches(folder, /^Blocked/);

    folder.write("below.yaml", leaf("below", { name: "ca" }, { isCA: true }));
    const store = await visitState({
      state: folder.state,
      kinds: [CertificateRequest],
      log: createLog("silent"),
    });
    await eventually(async () => {
      const [request] = await store.list(CertificateRequest);
      expect(conditionOf(request, "Ready")?.message).toContain("signs no other CA");
    });
    await store.close();
    folder.write("ca.yaml", byHand(fresh));
    await issued(folder, "below");
    expect(await verify(folder, "below", fresh.cert)).toBe("OK");
  });

  it("carries a new root through intermediates, staged or not, to their leaves", async () => {
    const branch = (name: string, annotations?) => [
      leaf(name, { name: "ca" }, { isCA: true }),
      caIssuer("Issuer", name, name, annotations),
      leaf(`${name}-web`, { name }),
    ];
    const all = (soak: string) => [
      ...root("default"),
      caIssuer("Issuer", "ca", "root", staged(soak)),
      ...branch("plain"),
      ...branch("careful", staged("0s")),
    ];
    const folder = makeFolder({ "all.yaml": all("1h") });
    await folder.start(...FLAGS);
    await issued(folder, "plain-web", "careful-web");
    const oldRoot = folder.secret("root")["tls.crt"];
    const names = ["plain", "plain-web", "careful", "careful-web"];

    expect((await folder.command("rotate", "ca", "--no-wait")).status).toBe(0);
    await reaches(folder, /^Trust: .*4 of 4 done; soaking/);
    const newRoot = folder.secret("root")["tls.crt"];
    for (const name of names) {
      expect(fingerprints(folder.secret(name)["ca.crt"])).toEqual(fingerprints(oldRoot, newRoot));
      expect(await verify(folder, name, oldRoot)).toBe("OK");
    }

    folder.write("all.yaml", all("0s"));
    await reaches(folder, /^Idle/);
    await reaches(folder, /^Idle/, "careful");
    for (const name of names) {
      expect(folder.secret(name)["ca.crt"]).toBe(newRoot);
      expect(await verify(folder, name, newRoot)).toBe("OK");
    }
  });

  it("keeps the old root while a server presents an old leaf, and names the server", async () => {
    const server = await startTlsServer({});
    const folder = makeFolder({
      "all.yaml": [
        ...root("default"),
        caIssuer("Issuer", "ca", "root", staged("0s")),
        leaf("web", { name: "ca" }, {}, servedBy("web:80")),
        ...service("web", server),
      ],
    });
    await folder.start(...FLAGS);
    await issued(folder, "web");
    server.load(pairIn(folder.secret("web")));

    await folder.command("rotate", "ca", "--no-wait");
    await reaches(
      folder,
      new RegExp(`^Retire: .*waiting for the servers of Certificate default/web .*${server.host}.* presents`),
    );
    expect(fingerprints(folder.secret("web")["ca.crt"])).toHaveLength(2);
    expect((await folder.command("explain", "web")).stdout).toContain(
      "Letting the old certificates go out of use",
    );

    server.load(pairIn(folder.secret("web")));
    await reaches(folder, /^Idle/);
    expect(folder.secret("web")["ca.crt"]).toBe(folder.secret("root")["tls.crt"]);
  });

  it("drops a stolen CA at once with --now, and writes nothing afterwards", async () => {
    const folder = makeFolder({
      "all.yaml": [...root("default"), caIssuer("Issuer", "ca", "root", staged("1h")), roots("ca.crt"), web],
    });
    const local = await folder.start(...FLAGS);
    await issued(folder, "web");
    const stolen = folder.secret("root")["tls.crt"];

    const { status, stdout } = await folder.command("rotate", "ca", "--now", "--timeout", "1m");
    expect([status, stdout]).toEqual([0, expect.stringMatching(/Distrusted.*Done/s)]);
    expect(stdout).not.toContain("Blocked");
    const fresh = folder.secret("root")["tls.crt"];
    expect(fresh).not.toBe(stolen);
    expect([folder.secret("web")["ca.crt"], folder.configMap("roots")["ca.crt"]]).toEqual([fresh, fresh]);
    expect(await verify(folder, "web", fresh)).toBe("OK");

    await local.stop();
    const before = await versions(folder);
    expect((await folder.once(...FLAGS)).status).toBe(0);
    expect(await versions(folder)).toEqual(before);
  });

  it("replaces the new root too with --now, if it has signed a key that an intermediate kept", async () => {
    const all = [
      ...root("default"),
      caIssuer("Issuer", "ca", "root", staged("0s")),
      leaf("middle", { name: "ca" }, { isCA: true }),
      caIssuer("Issuer", "middle", "middle"),
      leaf("low", { name: "middle" }, { isCA: true, ...KEEPS_KEY }, servedBy("low:80")),
    ];
    const server = await startTlsServer({});
    const folder = makeFolder({ "all.yaml": [...all, ...service("low", server)] });
    await folder.start(...FLAGS);
    await issued(folder, "low");
    const stolen = folder.secret("low");
    server.load(pairIn(stolen));

    // The server holds the ordinary rotation in its last step.
    await folder.command("rotate", "ca", "--no-wait");
    await reaches(folder, /^Retire: .*presents/);
    const signedAgain = folder.secret("low")["tls.crt"];
    expect(publicKeyOf(signedAgain)).toBe(publicKeyOf(stolen["tls.crt"]));

    expect((await folder.command("rotate", "ca", "--now", "--timeout", "1m")).status).toBe(0);
    expect(publicKeyOf(folder.secret("low")["tls.crt"])).not.toBe(publicKeyOf(signedAgain));
    expect(await verifyChain(signedAgain, folder.secret("low")["ca.crt"])).not.toBe("OK");
  });

  it("moves two issuers to another Secret together, and their copies with them", async () => {
    const [first, second] = await Promise.all([makeCA(), makeCA({ key: "rsa" })]);
    const issuers = (secretName: string, soak: string) => [
      caIssuer("Issuer", "ca", secretName, staged("0s")),
      caIssuer("Issuer", "slow", secretName, staged(soak)),
    ];
    const folder = makeFolder({
      "issuers.yaml": issuers("root", "1h"),
      "rest.yaml": [
        byHand(first),
        secret("default", "other", { "tls.crt": second.cert, "tls.key": second.key }),
        secret("shop", "unrelated", {}),
        web,
        leaf("api", { name: "slow" }),
        {
          apiVersion: "certloom.dev/v1alpha1",
          kind: "SecretSync",
          metadata: { name: "web" },
          spec: { secret: { namespace: "default", name: "web" }, namespaceSelector: {} },
        },
      ],
    });
    await folder.start(...FLAGS);
    await issued(folder, "web", "api");

    folder.write("issuers.yaml", issuers("other", "1h"));
    await reaches(folder, /^Reissue: .*1 of 2 done; waiting for Certificate default\/api/);
    expect(fingerprints(folder.secret("web", "shop")["ca.crt"])).toEqual(
      fingerprints(first.cert, second.cert),
    );

    folder.write("issuers.yaml", issuers("other", "0s"));
    await reaches(folder, /^Idle/);
    expect([folder.secret("web", "shop")["ca.crt"], folder.secret("api")["ca.crt"]]).toEqual([
      second.cert,
      second.cert,
    ]);
  });

  it("swaps a root that was renewed with its key, without re-issuing, and refuses --now for it", async () => {
    const kept = { privateKey: { algorithm: "ECDSA", rotationPolicy: "Never" } };
    const folder = makeFolder({
      "all.yaml": [...root("default", kept), caIssuer("Issuer", "ca", "root", staged("0s")), web],
    });
    await folder.start(...FLAGS);
    await issued(folder, "web");
    const before = folder.secret("web");

    expect((await folder.command("rotate", "ca", "--now")).stderr).toContain("would keep the stolen key");
    expect((await folder.command("rotate", "issuer/ca")).status).toBe(0);
    expect(folder.secret("web")).toEqual({ ...before, "ca.crt": folder.secret("root")["tls.crt"] });
    expect(folder.secret("web")["ca.crt"]).not.toBe(before["ca.crt"]);
  });

  it("says what is wrong with a new Secret, and does not soak past the old CA's expiry", async () => {
    const next = await makeCA();
    const folder = makeFolder({ "rest.yaml": [caIssuer("Issuer", "ca", "root", staged("1h")), web] });
    await folder.start(...FLAGS);
    const brief = await issueCA("Brief", { expiresIn: 15_000 });
    const first = {
      cert: encodeCertificates([brief.certificate]),
      key: encodePrivateKey(brief.key, "PKCS8"),
    };
    folder.write("ca.yaml", byHand(first));
    await issued(folder, "web");

    folder.write("ca.yaml", byHand({ cert: next.cert, key: first.key }));
    await reaches(folder, /^Blocked: .*tls.key is not the key/);
    folder.write("ca.yaml", byHand(next));
    await eventually(() => expect(folder.secret("web")["ca.crt"]).toBe(next.cert));
    await reaches(folder, /^Idle/);
    expect(await verify(folder, "web", next.cert)).toBe("OK");
  });
});

async function versions(folder: Folder) {
  const kinds = [Issuer, Certificate, Secret, ConfigMap];
  const store = await visitState({ state: folder.state, kinds, log: createLog("silent") });
  const objects = await Promise.all(kinds.map((kind) => store.list(kind)));
  await store.close();
  return objects
    .flat()
    .map(({ kind, metadata }) => `${kind} ${metadata.name} ${metadata.resourceVersion}`)
    .sort();
}
