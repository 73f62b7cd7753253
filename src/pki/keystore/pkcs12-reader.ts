import type Forge from "node-forge";
import type { PemBlock } from "../pem.js";
import { PkiError } from "../pki-error.js";

type Block = Pick<PemBlock, "label" | "der">;

/** The keys and certificates of a PKCS#12 file. Its MAC is not checked, since the library knows no PBMAC1. */
export async function readPkcs12(bytes: Buffer, password: string): Promise<Block[]> {
  const { default: forge } = await import("node-forge");
  let file: Forge.asn1.Asn1;
  try {
    file = forge.asn1.fromDer(bytes.toString("binary"), false);
  } catch {
    throw new PkiError("the PKCS#12 data is damaged or cut short");
  }
  const withoutMac = { ...file, value: file.value.slice(0, 2) };

  // The older ciphers take the password's characters, and PBES2 takes its UTF-8 bytes.
  for (const form of new Set([password, Buffer.from(password).toString("binary")])) {
    try {
      const bags = forge.pkcs12
        .pkcs12FromAsn1(withoutMac, false, form)
        .safeContents.flatMap(({ safeBags }) => safeBags);
      return bags.map((bag) => blockOf(forge, bag));
    } catch (error) {
      const { message } = error as Error;
      if (/unsupported/i.test(message)) throw new PkiError(`the PKCS#12 data cannot be read: ${message}`);
    }
  }
  throw new PkiError(
    `the PKCS#12 data ${password ? "does not open with this password" : "needs a password: give it with --password-file"}`,
  );
}

/** The library parses what has an RSA key, and hands over the rest as it is. */
function blockOf({ asn1, pki }: typeof Forge, bag: Forge.pkcs12.Bag): Block {
  const block = (label: string, content: Forge.asn1.Asn1): Block => ({
    label,
    der: Buffer.from(asn1.toDer(content).getBytes(), "binary"),
  });
  if (bag.type === pki.oids.certBag)
    return block("CERTIFICATE", bag.cert ? pki.certificateToAsn1(bag.cert) : bag.asn1);
  return bag.key ? block("RSA PRIVATE KEY", pki.privateKeyToAsn1(bag.key)) : block("PRIVATE KEY", bag.asn1);
}
