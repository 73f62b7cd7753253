import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { beforeAll, describe, expect, it } from "vitest";
import { Issuer } from "../../src/api/cert-manager/issuer.js";
import { conditionOf } from "../../src/api/condition.js";
import { ConfigMap } from "../../src/api/kubernetes/core.js";
import { publicKeySha256 } from "../../src/authority/history/entry.js";
import { parseCrls } from "../../src/pki/crl.js";
import { readOcspResponse } from "../../src/pki/ocsp.js";
import { certIdOf, createOcspRequest } from "../../src/pki/ocsp-request.js";
import { revocationUrls } from "../../src/pki/revocation.js";
import { visit } from "../folder/stores.js";
import { eventually, makeCA, makeFolder, openssl, run, tempDir, tempFile } from "../harness/index.js";
import { caIssuer, leaf, root } from "../rotation/objects.js";
import { secret } from "../trust/objects.js";
import {
  askOpenssl,
  download,
  first,
  randomSerial,
  revocationServer,
  revoke,
  SIGNS_CRLS,
  verifyWithCrls,
} from "./objects.js";

const JAVA_CHECK = fileURLToPath(new URL("CheckRevocation.java", import.meta.url));
const TRY_LATER = "30030a0103";

const folder = makeFolder();
const pem = (name: string) => folder.secret(name)["tls.crt"];
const crlOf = async (issuer: string) => (await folder.command("crl", issuer)).stdout;
const requestFor = (serial: string, ca = "middle") => createOcspRequest([certIdOf(serial, first(pem(ca)))]);
const statusIn = (response: Buffer, serial: string, ca = "middle") =>
  readOcspResponse(response, serial, first(pem(ca)), new Date()).status;
const ask = (name: string, ...flags: string[]) =>
  askOpenssl(`${url}/ocsp`, pem("middle"), pem(name), pem("root"), ...flags);

let url: string;
let operator;
let store;
const condition = async (name: string) =>
  conditionOf(await store.get(Issuer, { namespace: "default", name }), "CRLPublished");
const signatures = async () =>
  Number(/^certloom_ocsp_signatures_total (\d+)/m.exec(await operator.metrics())[1]);

beforeAll(async () => {
  const { cert, key } = await makeCA({ key: "rsa" });
  const ownUrls = { secretName: "middle", crlDistributionPoints: ["http://pki.test/own.crl"] };
  const leaves = ["good", "bad", "late", "patient"];
  folder.write("all.yaml", [
    ...root("default", SIGNS_CRLS),
    leaf("middle", { name: "root" }, SIGNS_CRLS),
    leaf("plain", { name: "root" }, { isCA: true }),
    secret("default", "imported", { "tls.crt": cert, "tls.key": key }),
    ...["root", "middle", "plain", "imported"].map((name) => caIssuer("Issuer", name, name)),
    { ...caIssuer("Issuer", "own-urls", "middle"), spec: { ca: ownUrls } },
    ...leaves.map((name) => leaf(name, { name: "middle" })),
    ...["own-urls", "plain", "imported"].map((name) => leaf(`of-${name}`, { name })),
  ]);
  const server = revocationServer("/pki");
  url = server.url;
  operator = await folder.start(...server.flags);
  store = await visit(folder);
  await eventually(() => [...leaves, "of-own-urls", "of-plain", "of-imported"].every(pem));
  await revoke(store, pem("middle"), pem("bad"));
});

describe("a CA issuer's CRL", () => {
  it("makes openssl refuse what is revoked, and nothing else", async () => {
    const crls = (await Promise.all([crlOf("root"), crlOf("issuer/middle")])).join("");
    expect(await verifyWithCrls(pem("good"), pem("root"), crls)).toBe("OK");
    expect(await verifyWithCrls(pem("bad"), pem("root"), crls)).toContain("certificate revoked");
  });

  it("is served at the address in the certificate, and is one for all issuers of a key", async () => {
    const [address] = revocationUrls(first(pem("good"))).crl;
    const [printed] = parseCrls(await crlOf("own-urls"));
    expect(await download(address)).toEqual(printed.der);
    expect(await download(address.replace("/pki", ""))).toEqual(printed.der);
    expect(await condition("middle")).toMatchObject({ status: "True", message: `The CRL is at ${address}` });

    const { headers } = await fetch(address, { method: "HEAD" });
    expect(headers.get("content-type")).toBe("application/pkix-crl");
    expect((await fetch(address, { headers: { "if-none-match": headers.get("etag") } })).status).toBe(304);
    expect((await fetch(`${url}/crl/${"0".repeat(32)}.crl`)).status).toBe(404);
  });

  it("leaves an issuer's own addresses alone, and gives a root none", () => {
    expect(revocationUrls(first(pem("of-own-urls")))).toEqual({
      crl: ["http://pki.test/own.crl"],
      ocsp: [`${url}/ocsp`],
    });
    expect(revocationUrls(first(pem("root")))).toEqual({ crl: [], ocsp: [] });
  });

  it("is refused by clients if the CA lacks crl sign, and the issuer gives the cure", async () => {
    const [above, own] = await Promise.all([crlOf("root"), folder.command("crl", "plain")]);
    expect(await verifyWithCrls(pem("of-plain"), pem("root"), above + own.stdout)).toContain(
      "does not include CRL signing",
    );
    const cure = expect.stringContaining("set spec.usages to [digital signature, cert sign, crl sign]");
    expect(own.stderr).toEqual(cure);
    expect(await condition("plain")).toMatchObject({ status: "False", reason: "NoCRLSign", message: cure });
  });

  it("is described as JSON and in metrics", async () => {
    const { crls, certificates } = JSON.parse((await folder.command("crl", "middle", "-o", "json")).stdout);
    expect(certificates).toMatchObject([{ serial: first(pem("bad")).serialNumber, reason: "keyCompromise" }]);
    const labels = `{namespace="default",name="middle",ca="${crls[0].ca}"}`;
    expect((await operator.metrics()).split("\n")).toEqual(
      expect.arrayContaining([
        `certloom_crl_next_update_timestamp_seconds${labels} ${Date.parse(crls[0].nextUpdate) / 1000}`,
        `certloom_crl_entries${labels} 1`,
        `certloom_crl_unpublished_revocations${labels} 0`,
      ]),
    );
  });

  it("is not there for another type of issuer", async () => {
    expect(await folder.command("crl", "self")).toMatchObject({
      status: 1,
      stdout: "",
      stderr: expect.stringContaining("only a CA issuer has a CRL"),
    });
  });
});

it("Java finds the CRLs and the responder by itself, and believes both", async () => {
  const files = ["root", "good", "bad"].map((name) => tempFile(pem(name)));
  const output = await run("java", ["-XX:TieredStopAtLevel=1", JAVA_CHECK, ...files]);
  expect(output.trim().split("\n")).toEqual([
    "CRL good, OCSP good",
    "CRL KEY_COMPROMISE, OCSP KEY_COMPROMISE",
  ]);
});

describe("the OCSP responder", () => {
  it("is believed by openssl, for any hash and key", async () => {
    expect(await ask("good")).toMatch(/Response verify OK.*: good/s);
    expect(await ask("bad", "-sha256")).toMatch(/Response verify OK.*: revoked.*Reason: keyCompromise/s);
    expect(await askOpenssl(`${url}/ocsp`, pem("imported"), pem("of-imported"))).toMatch(
      /verify OK.*: good/s,
    );
  });

  it("gives the same bytes by GET and by POST, whatever the nonce, with no new signature", async () => {
    const { serialNumber } = first(pem("good"));
    const request = requestFor(serialNumber);
    const answer = await download(`${url}/ocsp`, request);
    const before = await signatures();

    const file = join(tempDir(), "request.der");
    await openssl([
      "ocsp",
      "-nonce",
      "-issuer",
      tempFile(pem("middle")),
      "-cert",
      tempFile(pem("good")),
      "-reqout",
      file,
    ]);
    const base64 = request.toString("base64");
    expect(await download(url, readFileSync(file))).toEqual(answer);
    for (const path of [`/ocsp/${encodeURIComponent(base64)}`, `/ocsp//${base64}`, `/${base64}`]) {
      expect(await download(url + path)).toEqual(answer);
    }
    expect(await signatures()).toBe(before);
  });

  it("drops a kept answer when the certificate is revoked, and the next CRL has a higher number", async () => {
    const [address] = revocationUrls(first(pem("late"))).crl;
    const [before] = parseCrls(await download(address));
    expect(await ask("late")).toContain(": good");

    await revoke(store, pem("middle"), pem("late"));
    expect(await ask("late")).toContain(": revoked");
    await eventually(async () => {
      const [after] = parseCrls(await download(address));
      expect([after.revoked.size, after.number > before.number]).toEqual([2, true]);
    });
  });

  it("does not call a certificate good that this CA never issued", async () => {
    const { serialNumber } = first(pem("of-plain"));
    expect(statusIn(await download(`${url}/ocsp`, requestFor(serialNumber)), serialNumber)).toBe("unknown");
    expect(await askOpenssl(`${url}/ocsp`, (await makeCA()).cert, pem("good"))).toContain("unauthorized");
  });

  it("signs only a few answers for made-up serial numbers, and goes on answering for real ones", async () => {
    const [before, started] = [await signatures(), Date.now()];
    const answers = [];
    for (let round = 0; round < 10; round += 1) {
      const asking = Array.from({ length: 30 }, () => download(`${url}/ocsp`, requestFor(randomSerial())));
      answers.push(...(await Promise.all(asking)));
    }
    const signed = (await signatures()) - before;
    expect(signed).toBeLessThanOrEqual(20 + (Date.now() - started) / 1000);
    expect(answers.filter((answer) => answer.toString("hex") === TRY_LATER)).toHaveLength(300 - signed);
    expect(await ask("patient")).toMatch(/Response verify OK.*: good/s);
  });

  it("refuses what is no request", async () => {
    const malformed = "30030a0101";
    expect((await download(`${url}/ocsp`, requestFor("0a").subarray(0, 30))).toString("hex")).toBe(malformed);
    expect((await download(`${url}/ocsp/%zz`)).toString("hex")).toBe(malformed);
    await expect(download(`${url}/ocsp`, Buffer.alloc(20_000))).rejects.toThrow("413");
  });
});

it("publishes nothing that would undo a revocation when stored ones are deleted, until they are back", async () => {
  const ref = {
    namespace: "cert-manager",
    name: `certloom-revoked-${publicKeySha256(first(pem("middle")))}.0`,
  };
  const { data, metadata } = await store.get(ConfigMap, ref);
  await store.delete(ConfigMap, ref);
  await eventually(async () =>
    expect(await condition("middle")).toMatchObject({ reason: "RevocationsLost" }),
  );
  expect(await ask("bad")).toContain("internalerror");
  expect(await folder.command("crl", "middle")).toMatchObject({ status: 1, stdout: "" });

  await store.create(ConfigMap, { metadata: { ...ref, labels: metadata.labels }, data });
  await eventually(async () => expect(await condition("middle")).toMatchObject({ status: "True" }));
  expect(await ask("bad")).toContain(": revoked");
});
