import { createSecureContext } from "node:tls";
import fc from "fast-check";
import forge from "node-forge";
import { expect, it } from "vitest";
import { issue, issueCA } from "../../../test/pki/issue.js";
import { pkcs12Keystore, pkcs12Truststore } from "./pkcs12.js";

const root = await issueCA("root");
const { key, certificate } = await issue("leaf", { by: root });

it("opens in OpenSSL with a password in any script, and with no other", async () => {
  const passwords = fc.string({ unit: "grapheme", minLength: 1, maxLength: 40, size: "max" });
  const profiles = fc.constantFrom("LegacyDES", "Modern2023");
  const property = fc.asyncProperty(passwords, profiles, async (password, profile) => {
    const pfx = await pkcs12Keystore({
      key,
      chain: [certificate],
      cas: [root.certificate],
      password,
      profile,
    });
    expect(() => createSecureContext({ pfx, passphrase: password })).not.toThrow();
    expect(() => createSecureContext({ pfx, passphrase: `${password}é` })).toThrow("mac verify failure");
  });
  await fc.assert(property, { seed: 1, numRuns: 10 });
});

it("gives another reader the aliases of a truststore, whatever their text", async () => {
  const aliases = fc.array(fc.string({ unit: "grapheme", minLength: 1 }), { minLength: 1, maxLength: 4 });
  const profiles = fc.constantFrom("LegacyRC2", "LegacyDES", "Modern2023");
  const property = fc.asyncProperty(aliases, fc.string(), profiles, async (names, password, profile) => {
    const entries = names.map((alias) => ({ alias, certificate: root.certificate }));
    const file = await pkcs12Truststore({ entries, password, profile });

    const read = forge.pkcs12.pkcs12FromAsn1(forge.asn1.fromDer(file.toString("binary")), password);
    const bags = read.safeContents.flatMap(({ safeBags }) => safeBags);
    expect(bags.map(({ attributes }) => attributes.friendlyName[0])).toEqual(names);
  });
  await fc.assert(property, { seed: 1, numRuns: 10 });
});
