import { X509Certificate } from "node:crypto";
import { describe, expect, it } from "vitest";
import { readCa } from "../../src/authority/keys/ca.js";
import { validAt } from "../../src/authority/keys/signing-ca.js";
import { outlivesShortest, podStatus } from "../../src/issuers/pod-certificates/pod-status.js";
import { DAY, later, MINUTE } from "../../src/time/clock.js";
import { keyMatches, makeCA, verifyChain } from "../harness/index.js";
import { authorityInMemory } from "../history/authority.js";
import { keyPairSecret, makeRequest } from "./requests.js";

const { csr, key } = await makeRequest("ignored.example.test");
const stubPKCS10Request = csr.replace(/-----.*-----|\n/g, "");

const signingCa = (ca) => validAt(readCa(keyPairSecret("ca", ca)), new Date());

function answer(ca, spec = {}) {
  const request = {
    metadata: { namespace: "web" },
    spec: { serviceAccountName: "shop", stubPKCS10Request, ...spec },
  };
  const signer = { issuerName: "ca", ca: signingCa(ca), urls: {}, trustDomain: "prod.test" };
  return podStatus(authorityInMemory(), request, signer, new Date());
}

describe("a pod's certificate", () => {
  it("takes only the key from a stub request", async () => {
    const ca = await makeCA();
    const { certificateChain } = await answer(ca);
    expect(await verifyChain(certificateChain, ca.cert, "-purpose", "sslserver")).toBe("OK");
    expect(await keyMatches(certificateChain, key)).toBe(true);
    expect(new X509Certificate(certificateChain).subjectAltName).toBe(
      "URI:spiffe://prod.test/ns/web/sa/shop",
    );
  });

  it("ends with its CA, which must have an hour left", async () => {
    const ca = await makeCA({ days: 1 });
    const caEnd = new Date(new X509Certificate(ca.cert).validTo);
    expect(new Date((await answer(ca, { maxExpirationSeconds: (7 * DAY) / 1000 })).notAfter)).toEqual(caEnd);
    expect(outlivesShortest(signingCa(ca), later(caEnd, -59 * MINUTE))).toBe(false);
  });

  it("is denied when the pod sets annotations", async () => {
    const status = await answer(await makeCA(), { unverifiedUserAnnotations: { "a.test/role": "admin" } });
    expect(status).toEqual({ conditions: [expect.objectContaining({ type: "Denied" })] });
  });

  it("fails when the CA may not vouch for the trust domain", async () => {
    const status = await answer(
      await makeCA({ extensions: ["nameConstraints=critical,permitted;URI:other.test"] }),
    );
    expect(status).toEqual({ conditions: [expect.objectContaining({ type: "Failed" })] });
  });
});
