import { createSecureContext } from "node:tls";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import * as pki from "../../src/pki/index.js";
import { keyMatches, nodeLts, openssl, run, tempFile, tryRun } from "../harness/index.js";
import { issue, issueCA } from "./issue.js";

const root = await issueCA("Root");
const renewedRoot = await issueCA("Root");
const middle = await issueCA("Middle 😀", { by: root });
const leaf = await issue("leaf", { by: middle });

const cas = [root.certificate, renewedRoot.certificate];
const content = { key: leaf.key, chain: [leaf.certificate, middle.certificate], cas, password: "changeit" };

function keytool(store: Buffer, password: string, ...args: string[]): Promise<string> {
  const java = ["-J-XX:TieredStopAtLevel=1", "-J-Duser.language=en"];
  const env = { LC_ALL: "C.UTF-8" };
  return run("keytool", [...java, ...args, "-keystore", tempFile(store), "-storepass", password], { env });
}

function unpack(store: Buffer, password: string, ...flags: string[]): Promise<string> {
  return openssl(["pkcs12", "-in", tempFile(store), "-nodes", "-passin", `pass:${password}`, ...flags]);
}

describe.concurrent("PKCS#12", () => {
  describe.each([
    ["LegacyRC2", ["-legacy"], "40BitRC2"],
    ["LegacyDES", [], "3-KeyTripleDES"],
    ["Modern2023", [], "AES-256-CBC"],
  ] as const)("%s", (profile, flags, cipher) => {
    it.each(["changeit", "", "pässwörd-密码"])("opens in openssl with the password %j", async (password) => {
      const store = await pki.pkcs12Keystore({ ...content, profile, password });
      const unpacked = await unpack(store, password, ...flags);
      expect(pki.parseCertificates(unpacked)).toEqual([...content.chain, ...cas]);
      expect(await keyMatches(pki.encodeCertificates([leaf.certificate]), unpacked)).toBe(true);

      const info = ["pkcs12", "-in", tempFile(store), "-info", "-noout", ...flags, "-passin"];
      expect((await tryRun("openssl", [...info, `pass:${password}`])).stderr).toContain(cipher);
      expect((await tryRun("openssl", [...info, "pass:wrong"])).status).toBe(1);
    });

    it("gives Java the key with its chain, and both CAs of one name", async () => {
      const listed = await keytool(
        await pki.pkcs12Keystore({ ...content, profile }),
        "changeit",
        "-list",
        "-v",
      );
      expect(listed).toMatch(/Alias name: 1\n.*\nEntry type: PrivateKeyEntry\nCertificate chain length: 3/);

      const truststore = await pki.pkcs12Truststore({
        entries: pki.caEntries(cas),
        password: "changeit",
        profile,
      });
      expect(
        (await keytool(truststore, "changeit", "-list")).match(/^cn=root.*trustedCertEntry/gm),
      ).toHaveLength(2);
    });
  });

  it("Modern2026 has a PBMAC1 that the OpenSSL in Node's LTS verifies", async () => {
    const store = await pki.pkcs12Keystore({ ...content, profile: "Modern2026", password: "pässwörd" });
    const script =
      "tls.createSecureContext({ pfx: fs.readFileSync(process.argv[1]), passphrase: process.argv[2] })";
    const open = (password: string) => tryRun(nodeLts(), ["-e", script, tempFile(store), password]);
    expect(await open("pässwörd")).toMatchObject({ status: 0 });
    expect((await open("wrong")).stderr).toContain("mac verify failure");
    expect(await openssl(["asn1parse", "-inform", "der"], store)).toContain("PBMAC1");
  });

  it("a truststore without a password opens in Java with any, under trust-manager's aliases", async () => {
    const store = await pki.pkcs12Truststore({ entries: pki.bundleEntries([...cas, ...cas]), password: "" });
    const listed = await keytool(store, "whatever", "-list");
    expect(listed).toContain("contains 2 entries");
    expect(listed).toContain(`${root.certificate.fingerprint.slice(0, 8)}|cn=root,`);
  });

  it("opens with any password that it was made with, and has the same bytes each time", async () => {
    const profiles = fc.constantFrom("LegacyDES", "Modern2023");
    await fc.assert(
      fc.asyncProperty(
        fc.string({ minLength: 1, maxLength: 100, size: "max" }),
        profiles,
        async (password, profile) => {
          const pfx = await pki.pkcs12Keystore({ ...content, password, profile });
          expect(await pki.pkcs12Keystore({ ...content, password, profile })).toEqual(pfx);
          expect(() => createSecureContext({ pfx, passphrase: password })).not.toThrow();
          expect(() => createSecureContext({ pfx, passphrase: `${password}x` })).toThrow(
            "mac verify failure",
          );
        },
      ),
      { seed: 1, numRuns: 12 },
    );
  });
});

describe.concurrent("JKS", () => {
  it("holds the key under its alias, and each CA", async () => {
    const listed = await keytool(pki.jksKeystore(content), "changeit", "-list");
    expect(listed).toMatch(/^certificate, .*PrivateKeyEntry/m);
    expect(listed).toMatch(/^ca, .*trustedCertEntry/m);
    expect(listed).toMatch(/^ca-1, .*trustedCertEntry/m);
  });

  it("lets Java sign with the key, under any alias and password", async () => {
    const store = pki.jksKeystore({ ...content, alias: "My-Key", password: "pässwörd-密码" });
    const request = await keytool(store, "pässwörd-密码", "-certreq", "-alias", "My-Key");
    expect(pki.parseRequest(request).spki).toEqual(leaf.key.spki);
  });

  it("has a truststore whose aliases may hold any character, and that only its password opens", async () => {
    const store = pki.jksTruststore({
      entries: pki.bundleEntries([middle.certificate, ...cas]),
      password: "changeit",
    });
    expect(await keytool(store, "changeit", "-list")).toMatch(
      /^[0-9a-f]{8}\|cn=middle 😀, .*trustedCertEntry/mu,
    );
    await expect(keytool(store, "incorrect", "-list")).rejects.toThrow();
  });

  it("has the same bytes for the same content", () => {
    expect(pki.jksKeystore(content)).toEqual(pki.jksKeystore(content));
    expect(pki.jksKeystore({ ...content, password: "another" })).not.toEqual(pki.jksKeystore(content));
  });

  it("refuses an alias that would hide a CA", () => {
    expect(() => pki.jksKeystore({ ...content, alias: "CA" })).toThrow("is taken");
  });
});
