import { beforeAll, describe, expect, it } from "vitest";
import { Issuer } from "../../src/api/cert-manager/issuer.js";
import { conformanceCases } from "../../src/issuer-sdk/testing/index.js";
import * as ca from "../../src/issuers/ca/index.js";
import * as selfSigned from "../../src/issuers/self-signed/index.js";
import { dnsIssuer, startSetting } from "../acme/setting.js";
import { makeCA, makeFolder } from "../harness/index.js";
import { authorityInMemory } from "../history/authority.js";
import { issuer, keyPairSecret } from "./requests.js";

const [root, stranger] = await Promise.all([makeCA(), makeCA({ subject: "/CN=Stranger" })]);
const intermediate = await makeCA({ subject: "/CN=Intermediate", issuer: root, days: 900 });
const caSecret = keyPairSecret("ca", { ...intermediate, cert: intermediate.cert + root.cert });

const caSigner = ca.caSigner(authorityInMemory());
const selfSignedSigner = selfSigned.selfSignedSigner(authorityInMemory());

const casesFor = (signer, spec = { ca: { secretName: "ca" } }) =>
  conformanceCases({
    issuerRef: { name: "it" },
    target: { issuer: { ...signer, kinds: [Issuer] }, objects: [caSecret, issuer("it", spec)] },
  });

describe.concurrent("the CA issuer", () => {
  for (const { name, run } of casesFor(caSigner)) it(name, run);
});

describe.concurrent("the SelfSigned issuer", () => {
  for (const { name, run } of casesFor(selfSignedSigner, { selfSigned: {} })) it(name, run);
});

describe.concurrent("the ACME issuer, running on a folder", () => {
  const folder = makeFolder();

  beforeAll(async () => {
    const setting = await startSetting({ "example.test": "" });
    folder.write("issuer.yaml", dnsIssuer(setting));
    await folder.start(...setting.flags, "--controllers=*,-certificaterequests-approver");
  });

  const cases = conformanceCases({
    issuerRef: { name: "acme" },
    target: { state: folder.state },
    // ACME with DNS-01 proves DNS names alone, and the server chooses the rest.
    unsupported: ["commonName", "ipAddresses", "uris", "emailAddresses", "duration", "usages", "isCA"],
  });
  for (const { name, run } of cases) it(name, run);
});

describe.concurrent("the suite catches an issuer that", () => {
  const changing =
    (change) =>
    (request, ...rest) =>
      caSigner.sign({ ...request, ...change }, ...rest);
  const answering =
    (change) =>
    async (...args) => ({ ...(await caSigner.sign(...args)), ...change });

  it.each([
    ["ignores the lifetime", changing({ duration: 3_600_000 }), /lifetime/, /lasts 1h/],
    ["ignores usages", changing({ usages: ["server auth"] }), /usages/, /client auth alone/],
    ["makes every certificate a CA", changing({ isCA: true }), /wildcard/, /CA:true/],
    [
      "returns another's certificate",
      answering({ chain: root.cert }),
      /wildcard/,
      /not for the request's key/,
    ],
    ["names the wrong CA", answering({ ca: stranger.cert }), /wildcard/, /does not lead to the CA/],
    ["signs anything", async () => ({ chain: root.cert }), /its own key did not sign/, /was signed/],
  ])("%s", async (_fault, sign, caseName, complaint) => {
    const { run } = casesFor({ ...caSigner, sign }).find(({ name }) => caseName.test(name));
    await expect(run()).rejects.toThrow(complaint);
  });
});
