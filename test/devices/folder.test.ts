import { beforeAll, describe, expect, it } from "vitest";
import { Certificate } from "../../src/api/cert-manager/certificate.js";
import { Issuer } from "../../src/api/cert-manager/issuer.js";
import { conditionOf } from "../../src/api/condition.js";
import { Secret } from "../../src/api/kubernetes/core.js";
import { visit } from "../folder/stores.js";
import {
  eventually,
  type KeyPair,
  makeCA,
  makeFolder,
  openssl,
  tempFile,
  verifyChain,
} from "../harness/index.js";
import {
  askOpenssl,
  first,
  revocationServer,
  revoke,
  SIGNS_CRLS,
  verifyWithCrls,
} from "../revocation/objects.js";
import { caIssuer, leaf, root, staged } from "../rotation/objects.js";
import { secret } from "../trust/objects.js";
import { SOFTHSM, softHsmToken, type TestDevice, transitEngine } from "./devices.js";

const IN_DEVICE = { annotations: { "certloom.dev/key-device": "device" } };
const CA_EXTENSIONS =
  "basicConstraints=critical,CA:true\nkeyUsage=keyCertSign,cRLSign\nsubjectKeyIdentifier=hash";

/** A CA certificate for a key that openssl knows only the public half of. */
function certify(name: string, publicKey: string, parent: KeyPair) {
  const files = ["-force_pubkey", tempFile(publicKey), "-extfile", tempFile(CA_EXTENSIONS)];
  return openssl([
    "x509",
    "-new",
    "-subj",
    `/CN=${name}`,
    "-days",
    "400",
    "-CA",
    parent.certFile,
    "-CAkey",
    parent.keyFile,
    ...files,
  ]);
}

// The tests of one device build on each other. The two devices run side by side.
describe.concurrent.each([
  ["a PKCS#11 token", softHsmToken, "CKR_PIN_INCORRECT"],
  ["Vault's transit engine", transitEngine, "invalid role or secret ID"],
])("CA keys in %s", (_name, startDevice, refusal) => {
  const folder = makeFolder();
  const { url, flags } = revocationServer();
  let device: TestDevice;
  let offline: KeyPair;
  let operator;
  let store;

  const pem = (name: string) => folder.secret(name)["tls.crt"];
  const issued = (name: string) => eventually(() => pem(name) ?? false);
  const writeDevice = () => folder.write("device.yaml", secret("default", "device", device.entries()));
  const shows = (kind, ref, type: string, expected: object) =>
    eventually(async () =>
      expect(conditionOf(await store.get(kind, { namespace: "default", ...ref }), type)).toMatchObject(
        expected,
      ),
    );
  const start = async () => {
    operator = await folder.start("--pkcs11-module", SOFTHSM, ...flags);
    store = await visit(folder);
  };
  const [selfSigned, rootCa] = root("default", {
    ...SIGNS_CRLS,
    privateKey: { algorithm: "ECDSA", size: 521 },
  });
  const hierarchy = (soak: string) => [
    selfSigned,
    { ...rootCa, metadata: { name: "root", ...IN_DEVICE } },
    caIssuer("Issuer", "root", "root", staged(soak)),
    leaf("middle", { name: "root" }, { ...SIGNS_CRLS, privateKey: { algorithm: "RSA" } }, IN_DEVICE),
    caIssuer("Issuer", "middle", "middle"),
    leaf("web", { name: "middle" }),
  ];

  beforeAll(async () => {
    [device, offline] = await Promise.all([startDevice(), makeCA()]);
    writeDevice();
    folder.write("hierarchy.yaml", hierarchy("0s"));
    await start();
  });

  it.sequential("are made there, so that a root and its intermediate never exist outside it", async () => {
    expect(await verifyChain(await issued("web"), pem("root"))).toBe("OK");
    expect((await device.sealedKeys()).sort()).toEqual([
      expect.stringMatching(/^default\.middle-/),
      expect.stringMatching(/^default\.root-/),
    ]);

    const holders = (await store.list(Secret)).filter(({ data }) =>
      Object.values(data).some((value: string) => atob(value).includes("PRIVATE KEY")),
    );
    expect(holders.map(({ metadata }) => metadata.name)).toEqual(["web"]);
    const looks = await Promise.all([
      folder.command("explain", "middle"),
      folder.command("inspect", folder.secretFile("middle", "")),
    ]);
    expect(looks).toMatchObject([{ status: 0 }, { status: 0 }]);
  });

  it.sequential("sign for a certificate that was made elsewhere, with RSA and with ECDSA", async () => {
    for (const type of ["rsa", "ec"] as const) {
      const ca = await certify(type, await device.makeKey(type, type), offline);
      const data = { "tls.crt": ca, "ca.crt": offline.cert, ...device.entries(type) };
      folder.write(`${type}.yaml`, [
        secret("default", type, data),
        caIssuer("Issuer", type, type),
        leaf(`of-${type}`, { name: type }),
      ]);
      expect(await verifyChain(await issued(`of-${type}`), offline.cert)).toBe("OK");
    }
  });

  it.sequential("are of no use to a tenant without their login, or beside another CA's certificate", async () => {
    const tenant = (name: string, data: object) => [
      secret("tenant", name, { "tls.crt": pem("ec"), ...data }),
      { ...caIssuer("Issuer", name, name), metadata: { namespace: "tenant", name } },
    ];
    folder.write("tenant.yaml", [
      ...tenant("guess", { ...device.entries("ec"), ...device.wrongLogin }),
      ...tenant("bare", { "key.uri": device.entries("ec")["key.uri"] }),
      ...tenant("forger", { ...device.entries("ec"), "tls.crt": pem("middle") }),
    ]);
    const refuses = (name: string, cause: string) =>
      shows(Issuer, { namespace: "tenant", name }, "Ready", {
        status: "False",
        message: expect.stringMatching(cause),
      });
    await refuses("guess", refusal);
    await refuses("bare", "needs key.(pin|token)");
    await refuses("forger", "the key of the certificate|CKR_");
    expect((await folder.command("crl", "forger", "-n", "tenant")).stdout).toBe("");

    folder.remove("tenant.yaml");
    folder.write("after.yaml", leaf("after", { name: "ec" }));
    await issued("after");
    expect(operator.stdout + operator.stderr).not.toMatch(/a-guess|pin-of-the-ca/);
  });

  it.sequential("make requests and CRLs wait while it is away, and go on when it is back", async () => {
    const bringBack = await device.takeAway();
    folder.write("patient.yaml", [
      leaf("patient", { name: "middle" }),
      leaf("new-ca", { name: "middle" }, SIGNS_CRLS, IN_DEVICE),
    ]);
    await revoke(store, pem("middle"), pem("web"));
    await shows(Issuer, { name: "middle" }, "Ready", { status: "False", reason: "KeyUnavailable" });
    await shows(Issuer, { name: "middle" }, "CRLPublished", { status: "False", reason: "Failed" });

    await bringBack();
    await Promise.all([issued("patient"), issued("new-ca")]);
    await shows(Issuer, { name: "middle" }, "CRLPublished", { status: "True" });
    const { status } = await store.get(Certificate, { namespace: "default", name: "patient" });
    expect(status.failedIssuanceAttempts).toBeUndefined();
  });

  it.sequential("sign CRLs and OCSP answers", async () => {
    const printed = await Promise.all(["root", "middle"].map((name) => folder.command("crl", name)));
    const crls = printed.map(({ stdout }) => stdout).join("");
    expect(await verifyWithCrls(pem("patient"), pem("root"), crls)).toBe("OK");
    expect(await verifyWithCrls(pem("web"), pem("root"), crls)).toContain("certificate revoked");
    expect(await askOpenssl(`${url}/ocsp`, pem("middle"), pem("patient"), pem("root"))).toMatch(
      /verify OK.*: good/s,
    );
  });

  it.sequential("go through a staged rotation, a crash and a change of the login", async () => {
    for (const file of ["rsa", "ec", "after", "patient"]) folder.remove(`${file}.yaml`);
    const [oldRoot, oldMiddle, keysBefore] = [pem("root"), pem("middle"), await device.sealedKeys()];
    folder.write("hierarchy.yaml", hierarchy("1h"));
    await eventually(async () =>
      JSON.stringify(await store.get(Issuer, { namespace: "default", name: "root" })).includes('"1h"'),
    );
    expect((await folder.command("rotate", "issuer/root", "--no-wait")).status).toBe(0);
    await shows(Issuer, { name: "root" }, "Rotating", { reason: "Trust" });

    // The old root still signs, from a copy of its Secret that has the old login.
    await operator.kill();
    await device.changeLogin();
    writeDevice();
    await start();
    folder.write("during.yaml", leaf("during", { name: "root" }));
    expect(await verifyChain(await issued("during"), oldRoot)).toBe("OK");

    folder.write("hierarchy.yaml", hierarchy("0s"));
    await shows(Issuer, { name: "root" }, "Rotating", { reason: "Idle" });
    expect(first(pem("middle")).spki).not.toEqual(first(oldMiddle).spki);
    expect(await verifyChain(pem("web"), pem("root"))).toBe("OK");
    expect(await verifyChain(pem("web"), oldRoot)).not.toBe("OK");
    expect(await device.sealedKeys()).toHaveLength(keysBefore.length + 2);
  });

  it.sequential("are all replaced in an emergency, also that of a CA that keeps its key", async () => {
    folder.remove("during.yaml");
    const keepsKey = { ...SIGNS_CRLS, privateKey: { algorithm: "RSA", rotationPolicy: "Never" } };
    folder.write(
      "hierarchy.yaml",
      hierarchy("1h").with(3, leaf("middle", { name: "root" }, keepsKey, IN_DEVICE)),
    );
    await eventually(async () =>
      JSON.stringify(await store.get(Certificate, { namespace: "default", name: "middle" })).includes(
        "Never",
      ),
    );
    const [oldRoot, oldMiddle, oldWeb, keysBefore] = [
      pem("root"),
      pem("middle"),
      pem("web"),
      await device.sealedKeys(),
    ];

    expect(await folder.command("rotate", "issuer/root", "--now")).toMatchObject({ status: 0 });
    expect(first(pem("root")).spki).not.toEqual(first(oldRoot).spki);
    expect(first(pem("middle")).spki).not.toEqual(first(oldMiddle).spki);
    const trusted = folder.secret("web")["ca.crt"];
    expect(await verifyChain(pem("web"), trusted)).toBe("OK");
    expect(await verifyChain(oldWeb + pem("middle"), trusted)).not.toBe("OK");
    expect(await device.sealedKeys()).toHaveLength(keysBefore.length + 2);
  });
});
