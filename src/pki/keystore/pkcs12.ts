import { createHash } from "node:crypto";
import { distinct, type ParsedCertificate } from "../certificate.js";
import { encode, explicit, integer, octetString, oid, primitiveTag, sequence, setOf, Tag } from "../der.js";
import { PkiError } from "../pki-error.js";
import { privateKeyDer } from "../private-key.js";
import { type KeystoreContent, type TruststoreContent, utf16BigEndian } from "./content.js";
import { type Encrypted, type Pkcs12Profile, protections } from "./pkcs12-protection.js";

/** The structures are those of RFC 7292, section 4. */
const ids = {
  data: "1.2.840.113549.1.7.1",
  encryptedData: "1.2.840.113549.1.7.6",
  shroudedKeyBag: "1.2.840.113549.1.12.10.1.2",
  certificateBag: "1.2.840.113549.1.12.10.1.3",
  x509Certificate: "1.2.840.113549.1.9.22.1",
  friendlyName: "1.2.840.113549.1.9.20",
  localKeyId: "1.2.840.113549.1.9.21",
  /** Java trusts only the certificates that carry this attribute. */
  javaTrustedUsage: "2.16.840.1.113894.746875.1.1",
  anyUsage: "2.5.29.37.0",
} as const;

interface WithProfile {
  /** `LegacyRC2` unless given, as in cert-manager and trust-manager. */
  readonly profile?: Pkcs12Profile;
}

const attribute = (id: string, value: Buffer): Buffer => sequence(oid(id), setOf([value]));

function bag(id: string, value: Buffer, attributes: readonly Buffer[]): Buffer {
  return sequence(oid(id), explicit(0, value), attributes.length > 0 ? setOf(attributes) : undefined);
}

function certificateBag({ der }: ParsedCertificate, attributes: readonly Buffer[]): Buffer {
  return bag(
    ids.certificateBag,
    sequence(oid(ids.x509Certificate), explicit(0, octetString(der))),
    attributes,
  );
}

function plainContent(content: Buffer): Buffer {
  return sequence(oid(ids.data), explicit(0, octetString(content)));
}

function encryptedContent({ algorithm, data }: Encrypted): Buffer {
  const info = sequence(oid(ids.data), algorithm, encode(primitiveTag(0), data));
  return sequence(oid(ids.encryptedData), explicit(0, sequence(integer(0), info)));
}

function pfx(authenticatedSafe: Buffer, macData?: Buffer): Buffer {
  return sequence(integer(3), plainContent(authenticatedSafe), macData);
}

/** `keystore.p12`: the key, its chain and the CAs. As with cert-manager, Java calls the entry `1`. */
export async function pkcs12Keystore(content: KeystoreContent & WithProfile): Promise<Buffer> {
  const { key, chain, cas, password, profile = "LegacyRC2" } = content;
  const protection = protections[profile];
  const [leaf, ...issuers] = distinct([...chain, ...cas]);
  if (!leaf) throw new PkiError("a keystore needs a certificate");

  const keyId = attribute(ids.localKeyId, octetString(createHash("sha1").update(leaf.der).digest()));
  const certificateBags = sequence(
    certificateBag(leaf, [keyId]),
    ...issuers.map((each) => certificateBag(each, [])),
  );
  const shrouded = await protection.key(privateKeyDer(key, "PKCS8"), password);
  const keyBag = bag(ids.shroudedKeyBag, sequence(shrouded.algorithm, octetString(shrouded.data)), [keyId]);

  const safe = sequence(
    encryptedContent(await protection.certificates(certificateBags, password)),
    plainContent(sequence(keyBag)),
  );
  return pfx(safe, protection.mac(safe, password));
}

/** A PKCS#12 file of trusted certificates. With an empty password it has no encryption and no MAC. */
export async function pkcs12Truststore(content: TruststoreContent & WithProfile): Promise<Buffer> {
  const { entries, password, profile = "LegacyRC2" } = content;
  const trusted = attribute(ids.javaTrustedUsage, oid(ids.anyUsage));
  const bags = encode(
    Tag.sequence,
    entries.map(({ certificate, alias, friendlyName = alias }) => {
      const name = attribute(ids.friendlyName, encode(Tag.bmpString, utf16BigEndian(friendlyName)));
      return certificateBag(certificate, [name, trusted]);
    }),
  );
  if (password === "") return pfx(sequence(plainContent(bags)));

  const protection = protections[profile];
  const safe = sequence(encryptedContent(await protection.certificates(bags, password)));
  return pfx(safe, protection.mac(safe, password));
}
