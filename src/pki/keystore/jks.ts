import { createHash } from "node:crypto";
import type { ParsedCertificate } from "../certificate.js";
import { derNull, octetString, oid, sequence } from "../der.js";
import { PkiError } from "../pki-error.js";
import { privateKeyDer } from "../private-key.js";
import {
  caEntries,
  derivedSalt,
  type KeystoreContent,
  type TrustEntry,
  type TruststoreContent,
  utf16BigEndian,
} from "./content.js";

const magic = 0xfeedfeed;
const version = 2;
const privateKeyTag = 1;
const trustedCertificateTag = 2;
const keyProtectorId = "1.3.6.1.4.1.42.2.17.1.1";
/** The format hashes this phrase between the password and the content. */
const integrityPhrase = Buffer.from("Mighty Aphrodite");

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

const withLength = (bytes: Buffer): Buffer => Buffer.concat([uint32(bytes.length), bytes]);

const sha1 = (...parts: Buffer[]): Buffer => createHash("sha1").update(Buffer.concat(parts)).digest();

/** `DataOutput.writeUTF`: each UTF-16 unit is encoded by itself, and NUL takes two bytes. */
function javaString(text: string): Buffer {
  const bytes = text.split("").flatMap((character) => {
    const unit = character.charCodeAt(0);
    if (unit > 0 && unit < 0x80) return [unit];
    if (unit < 0x800) return [0xc0 | (unit >> 6), 0x80 | (unit & 0x3f)];
    return [0xe0 | (unit >> 12), 0x80 | ((unit >> 6) & 0x3f), 0x80 | (unit & 0x3f)];
  });
  if (bytes.length > 0xffff) throw new PkiError("a JKS alias cannot be longer than 65535 bytes");
  return Buffer.from([bytes.length >> 8, bytes.length & 0xff, ...bytes]);
}

/** Java looks aliases up in lower case. The entry's date is the certificate's, to keep the bytes stable. */
function entryHeader(tag: number, alias: string, { notBefore }: ParsedCertificate): Buffer {
  const created = Buffer.alloc(8);
  created.writeBigInt64BE(BigInt(notBefore.getTime()));
  return Buffer.concat([uint32(tag), javaString(alias.toLowerCase()), created]);
}

function certificateRecord({ der }: ParsedCertificate): Buffer {
  return Buffer.concat([javaString("X.509"), withLength(der)]);
}

function trustedEntry({ alias, certificate }: TrustEntry): Buffer {
  return Buffer.concat([
    entryHeader(trustedCertificateTag, alias, certificate),
    certificateRecord(certificate),
  ]);
}

/** The key, XORed with a chain of SHA-1 digests, between the salt and a checksum. */
function protectKey(key: Buffer, password: Buffer): Buffer {
  const salt = derivedSalt("jks key", key, 20);
  const encrypted = Buffer.alloc(key.length);
  let block = salt;
  for (const [index, byte] of key.entries()) {
    if (index % block.length === 0) block = sha1(password, block);
    encrypted[index] = byte ^ block.readUInt8(index % block.length);
  }
  const protectedKey = Buffer.concat([salt, encrypted, sha1(password, key)]);
  return sequence(sequence(oid(keyProtectorId), derNull), octetString(protectedKey));
}

function seal(entries: readonly Buffer[], password: string): Buffer {
  const body = Buffer.concat([uint32(magic), uint32(version), uint32(entries.length), ...entries]);
  return Buffer.concat([body, sha1(utf16BigEndian(password), integrityPhrase, body)]);
}

/** `keystore.jks`: the key and its chain under `alias`, and the CAs as trusted entries. */
export function jksKeystore(content: KeystoreContent & { readonly alias?: string }): Buffer {
  const { key, chain, cas, password } = content;
  const alias = content.alias || "certificate";
  const [leaf] = chain;
  if (!leaf) throw new PkiError("a keystore needs a certificate");

  const trusted = caEntries(cas);
  if (trusted.some((entry) => entry.alias === alias.toLowerCase())) {
    throw new PkiError(`the JKS alias "${alias}" is taken by a CA certificate: choose another`);
  }

  const keyEntry = Buffer.concat([
    entryHeader(privateKeyTag, alias, leaf),
    withLength(protectKey(privateKeyDer(key, "PKCS8"), utf16BigEndian(password))),
    uint32(chain.length),
    ...chain.map(certificateRecord),
  ]);
  return seal([keyEntry, ...trusted.map(trustedEntry)], password);
}

/** A JKS file of trusted certificates. */
export function jksTruststore({ entries, password }: TruststoreContent): Buffer {
  return seal(entries.map(trustedEntry), password);
}
