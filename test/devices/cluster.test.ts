import { expect, it } from "vitest";
import { Issuer } from "../../src/api/cert-manager/issuer.js";
import { conditionOf } from "../../src/api/condition.js";
import { Secret, secretText } from "../../src/api/kubernetes/core.js";
import {
  eventually,
  makeCA,
  openssl,
  run,
  startCluster,
  startOperator,
  tempFile,
  verifyChain,
} from "../harness/index.js";
import { caIssuer, leaf, root, staged } from "../rotation/objects.js";
import { secret } from "../trust/objects.js";
import { SOFTHSM, softHsmToken } from "./devices.js";

it("on a cluster, a root is made in a token once, and a staged CA's key moves into it and leaves no copy", async () => {
  const [cluster, token, old] = await Promise.all([startCluster(), softHsmToken(), makeCA()]);
  const { store } = cluster;
  await startOperator(cluster, ["--pkcs11-module", SOFTHSM]);
  const read = (name: string) => store.get(Secret, { namespace: "default", name });
  const issued = (name: string) => eventually(async () => secretText(await read(name), "tls.crt") ?? false);
  const rotating = (expected: object) =>
    eventually(async () =>
      expect(
        conditionOf(await store.get(Issuer, { namespace: "default", name: "old" }), "Rotating"),
      ).toMatchObject(expected),
    );
  const withPrivateKey = async () =>
    (await store.list(Secret, { namespace: "default" }))
      .filter((each) => secretText(each, "tls.key"))
      .map(({ metadata }) => metadata.name);

  const [selfSigned, rootCa] = root("default");
  await cluster.apply([
    secret("default", "hsm", token.entries()),
    selfSigned,
    { ...rootCa, metadata: { name: "root", annotations: { "certloom.dev/key-device": "hsm" } } },
    caIssuer("Issuer", "root", "root"),
    leaf("web", { name: "root" }),
    secret("default", "old", { "tls.crt": old.cert, "tls.key": old.key }),
    caIssuer("Issuer", "old", "old", staged("1h")),
  ]);
  expect(await verifyChain(await issued("web"), await issued("root"))).toBe("OK");
  const made = await read("root");
  await rotating({ reason: "Idle" });

  // The issuer keeps its working key while the Secret names one that is not there.
  await cluster.apply(
    secret("default", "old", { "tls.crt": old.cert, "tls.key": "", ...token.entries("absent") }),
  );
  await rotating({
    reason: "Blocked",
    message: expect.stringContaining("no private key that key.uri names"),
  });

  const pkcs8 = tempFile(await openssl(["pkcs8", "-topk8", "-nocrypt", "-in", old.keyFile]));
  await run("softhsm2-util", [
    "--import",
    pkcs8,
    "--token",
    "our ca",
    "--label",
    "old",
    "--id",
    "01",
    "--pin",
    "pin-of-the-ca",
  ]);
  await cluster.apply(
    secret("default", "old", { "tls.crt": old.cert, "tls.key": "", ...token.entries("old") }),
  );
  await eventually(async () => expect(await withPrivateKey()).toEqual(["web"]));
  await cluster.apply(leaf("of-old", { name: "old" }));
  expect(await verifyChain(await issued("of-old"), old.cert)).toBe("OK");

  expect((await read("root")).metadata.resourceVersion).toBe(made.metadata.resourceVersion);
  expect(await token.sealedKeys()).toHaveLength(1);
});
