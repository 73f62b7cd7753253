import { createHash, createPublicKey, generateKeyPairSync } from "node:crypto";
import { expect, it, vi } from "vitest";
import { publicKeySha256 } from "../../src/authority/history/entry.js";
import { builtInSigner } from "../../src/issuers/built-in.js";
import { children, decode, sequence } from "../../src/pki/der.js";
import { caIssuer, certificate, issuer } from "../certificates/objects.js";
import { makeCA, makeFolder, openssl, tempFile } from "../harness/index.js";
import { authorityInMemory } from "../history/authority.js";
import { certificateRequest } from "../issuer-sdk/requests.js";

const requestFor = (key: string) => openssl(["req", "-new", "-key", tempFile(key), "-subj", "/CN=again"]);
const digestOf = (spki: Buffer) => createHash("sha256").update(spki).digest("hex");
const spkiOf = (key) => createPublicKey(key).export({ type: "spki", format: "der" });

it("a CA issuer refuses a compromised key even if a person approves the request", async () => {
  const folder = makeFolder({ "all.yaml": [...caIssuer(await makeCA()), certificate("web")] });
  await folder.once();
  const csr = await requestFor(folder.secret("web")["tls.key"]);
  await folder.command("revoke", "web", "--reason", "keyCompromise");
  await folder.once();

  const withoutApprover = "--controllers=*,-certificaterequests-approver";
  folder.write("again.yaml", certificateRequest("again", csr, { name: "ca" }));
  await folder.once(withoutApprover);
  expect((await folder.command("approve", "again")).status).toBe(0);
  expect((await folder.once(withoutApprover)).stderr).toMatch(
    /again is not Ready: Cannot sign: .*compromised/,
  );
});

it.each(["acme", "vault"])(
  "an issuer of the type %s does not ask its CA for a compromised key",
  async (type) => {
    const authority = { ...authorityInMemory(), revocations: { isCompromised: async () => true } };
    const acme = { sign: vi.fn() };
    const request = { csr: await requestFor((await makeCA()).key) };
    const signing = builtInSigner(authority, acme, {}).sign(request, issuer("it", { [type]: {} }), {});
    await expect(signing).rejects.toThrow("revoked as compromised");
    expect(acme.sign).not.toHaveBeenCalled();
  },
);

it.each(["P-256", "P-384", "P-521"])(
  "a %s key has one digest, whichever form its point has",
  async (namedCurve) => {
    const { privateKey } = generateKeyPairSync("ec", { namedCurve });
    const file = tempFile(privateKey.export({ type: "sec1", format: "pem" }));
    for (const form of ["uncompressed", "compressed", "hybrid"]) {
      const pem = await openssl(["ec", "-in", file, "-pubout", "-conv_form", form]);
      const spki = Buffer.from(pem.replace(/-----.*/g, ""), "base64");
      expect(publicKeySha256({ spki })).toBe(digestOf(spkiOf(privateKey)));
    }
  },
);

it("an RSA key has one digest, with or without the parameters of its algorithm", () => {
  const usual = spkiOf(generateKeyPairSync("rsa", { modulusLength: 1024 }).privateKey);
  const [algorithm, key] = children(decode(usual));
  const bare = sequence(sequence(children(algorithm)[0].der), key.der);
  for (const spki of [usual, bare]) expect(publicKeySha256({ spki })).toBe(digestOf(usual));
});
