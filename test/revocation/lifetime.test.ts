import { describe, expect, it } from "vitest";
import { Issuer } from "../../src/api/cert-manager/issuer.js";
import { conditionOf } from "../../src/api/condition.js";
import { Secret } from "../../src/api/kubernetes/core.js";
import { Bundle } from "../../src/api/trust/bundle.js";
import { parseCrls } from "../../src/pki/crl.js";
import { revocationUrls } from "../../src/pki/revocation.js";
import { visit } from "../folder/stores.js";
import { eventually, type Folder, type KeyPair, makeCA, makeFolder } from "../harness/index.js";
import { caIssuer, leaf, staged } from "../rotation/objects.js";
import { bundle, secret } from "../trust/objects.js";
import {
  askOpenssl,
  download,
  first,
  revocationServer,
  revoke,
  SIGNS_CRLS,
  verifyWithCrls,
} from "./objects.js";

const TRUST = ["--trust-namespace", "default"];
const caSecret = ({ cert, key }: KeyPair, name = "root") =>
  secret("default", name, { "tls.crt": cert, "tls.key": key });
const web = leaf("web", { name: "ca" });
const issued = (folder: Folder, name = "web") => eventually(() => folder.secret(name)["tls.crt"] ?? false);
const servedCrl = async (chain: string) => parseCrls(await download(revocationUrls(first(chain)).crl[0]))[0];

function roots(crlKey = "ca.crl", name = "roots") {
  const plain = bundle(name, [{ secret: { name: "root", key: "tls.crt" } }], {
    configMap: { key: "ca.crt" },
  });
  return { ...plain, metadata: { name, annotations: { "certloom.dev/crl-key": crlKey } } };
}

/** What a client that mounts the Bundle says of a chain. */
function verdict(folder: Folder, chain: string) {
  const files = folder.configMap("roots");
  return verifyWithCrls(chain, files["ca.crt"], files["ca.crl"]);
}
const becomes = (folder: Folder, chain: string, expected: string) =>
  eventually(async () => expect(await verdict(folder, chain)).toContain(expected));

const conditionIn = async (store, type: string) =>
  conditionOf(await store.get(Issuer, { namespace: "default", name: "ca" }), type);

describe.concurrent("over time", () => {
  it("a Bundle carries the CRLs of all CAs below its roots, and no namesake's; a second run writes none", async () => {
    const [ca, namesake] = await Promise.all([makeCA(), makeCA()]);
    const folder = makeFolder({
      "roots.yaml": roots(),
      "all.yaml": [
        ...[caSecret(ca), caSecret(namesake, "namesake"), web],
        ...[caIssuer("Issuer", "root", "root"), caIssuer("Issuer", "namesake", "namesake")],
        ...[leaf("middle", { name: "root" }, SIGNS_CRLS), caIssuer("Issuer", "ca", "middle")],
      ],
    });
    expect((await folder.once(...TRUST)).status).toBe(0);
    const crls = folder.configMap("roots")["ca.crl"];
    expect(parseCrls(crls)).toHaveLength(2);
    expect(await verdict(folder, await issued(folder))).toBe("OK");

    folder.write("clash.yaml", roots("ca.crt", "clash"));
    expect((await folder.once(...TRUST)).stderr).toContain(
      "certloom.dev/crl-key names ca.crt, which spec.target uses",
    );
    expect(folder.configMap("roots")["ca.crl"]).toBe(crls);

    // Nothing runs, so the CRL cannot follow yet.
    const store = await visit(folder);
    await revoke(store, ca.cert, folder.secret("middle")["tls.crt"]);
    await store.close();
    expect(await folder.command("crl", "root")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("lacks 1 revocation"),
    });

    // It reaches the targets even while a source of the Bundle is broken.
    const broken = roots();
    broken.spec.sources.push({ secret: { name: "missing", key: "ca.crt" } });
    folder.write("roots.yaml", broken);
    expect((await folder.once(...TRUST)).stderr).toContain("Bundle roots is not Synced");
    expect(await verdict(folder, await issued(folder))).toContain("at 1 depth lookup: certificate revoked");
  });

  it("an old CA's CRL is renewed and takes revocations through a staged rotation and a crash", async () => {
    const [old, next] = await Promise.all([makeCA(), makeCA()]);
    const issuer = (soak: string, more = {}) => caIssuer("Issuer", "ca", "root", staged(soak, more));
    const { url, flags } = revocationServer();
    const start = () => folder.start(...TRUST, ...flags, "--crl-duration", "9s");
    const folder = makeFolder({
      "ca.yaml": caSecret(old),
      "issuer.yaml": issuer("1h"),
      "rest.yaml": [roots(), web],
    });
    const operator = await start();
    const oldLeaf = await issued(folder);
    let store = await visit(folder);
    const reaches = (step: string) =>
      eventually(async () => expect(await conditionIn(store, "Rotating")).toMatchObject({ reason: step }));
    await reaches("Idle");

    // The new CA's CRL is handed out before that CA signs.
    folder.write("ca.yaml", caSecret(next));
    await eventually(() => expect(parseCrls(folder.configMap("roots")["ca.crl"])).toHaveLength(2));
    await reaches("Trust");

    // A Certificate that cannot be re-issued holds the rotation in Reissue.
    folder.write("rest.yaml", [roots(), web, leaf("held", { name: "ca" })]);
    await issued(folder, "held");
    await store.patch(Secret, { namespace: "default", name: "held" }, { immutable: true });
    folder.write("issuer.yaml", issuer("0s"));
    await reaches("Reissue");
    await eventually(() => folder.secret("web")["tls.crt"] !== oldLeaf);

    await operator.kill();
    await start();
    store = await visit(folder);
    const afterCrash = await servedCrl(oldLeaf);
    await eventually(async () => (await servedCrl(oldLeaf)).number > afterCrash.number);
    await becomes(folder, oldLeaf, "OK");
    await becomes(folder, await issued(folder), "OK");

    await revoke(store, old.cert, oldLeaf);
    await becomes(folder, oldLeaf, "certificate revoked");
    expect(await askOpenssl(`${url}/ocsp`, old.cert, oldLeaf)).toMatch(/verify OK.*: revoked/s);

    // With the old root goes its key.
    folder.write("rest.yaml", [roots(), web]);
    await reaches("Idle");
    await eventually(() => expect(parseCrls(folder.configMap("roots")["ca.crl"])).toHaveLength(1));
    const entries = (await store.list(Secret)).flatMap(({ data }) => Object.keys(data ?? {}));
    expect(entries).not.toContain("former-keys.json");
    expect(conditionOf(await store.get(Bundle, { name: "roots" }), "Synced").status).toBe("True");
  });

  it("a key that is replaced at once signs a last CRL that lasts as long as its CA", async () => {
    const [old, next] = await Promise.all([makeCA(), makeCA()]);
    const rest = [caIssuer("Issuer", "ca", "root"), web, leaf("other", { name: "ca" })];
    const folder = makeFolder({ "ca.yaml": caSecret(old), "rest.yaml": rest });
    await folder.start(...revocationServer().flags);
    const [revoked, other] = [await issued(folder), await issued(folder, "other")];
    const store = await visit(folder);
    await revoke(store, old.cert, revoked);

    folder.write("ca.yaml", caSecret(next));
    await eventually(async () =>
      expect((await servedCrl(other)).nextUpdate).toEqual(first(old.cert).notAfter),
    );
    const { stdout: crls } = await folder.command("crl", "ca");
    expect(await verifyWithCrls(other, old.cert, crls)).toBe("OK");
    expect(await verifyWithCrls(revoked, old.cert, crls)).toContain("certificate revoked");

    await revoke(store, old.cert, other);
    await eventually(async () =>
      expect(await conditionIn(store, "CRLPublished")).toMatchObject({ reason: "KeyReplaced" }),
    );
    folder.write("old.yaml", [caSecret(old, "old"), caIssuer("Issuer", "old", "old")]);
    await eventually(async () => expect((await servedCrl(other)).revoked.size).toBe(2));
    await eventually(async () =>
      expect(await conditionIn(store, "CRLPublished")).toMatchObject({ status: "True" }),
    );
  });
});
