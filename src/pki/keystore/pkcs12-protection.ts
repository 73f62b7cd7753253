import { createCipheriv, createHash, createHmac, pbkdf2Sync } from "node:crypto";
import { derNull, integer, octetString, oid, sequence } from "../der.js";
import { derivedSalt, utf16BigEndian } from "./content.js";

/** Ciphertext and the AlgorithmIdentifier that says how to read it. */
export interface Encrypted {
  readonly algorithm: Buffer;
  readonly data: Buffer;
}

type Cipher = (content: Buffer, password: string) => Encrypted | Promise<Encrypted>;

/** How one profile protects a file. `mac` gives the MacData. */
export interface Protection {
  readonly certificates: Cipher;
  readonly key: Cipher;
  mac(content: Buffer, password: string): Buffer;
}

const iterations = 2048;

const ids = {
  sha1: "1.3.14.3.2.26",
  sha256: "2.16.840.1.101.3.4.2.1",
  hmacWithSha256: "1.2.840.113549.2.9",
  pbkdf2: "1.2.840.113549.1.5.12",
  pbes2: "1.2.840.113549.1.5.13",
  pbmac1: "1.2.840.113549.1.5.14",
  aes256Cbc: "2.16.840.1.101.3.4.1.42",
  pbeWithSha1And3Des: "1.2.840.113549.1.12.1.3",
  pbeWithSha1And40BitRc2: "1.2.840.113549.1.12.1.6",
} as const;

const Purpose = { key: 1, iv: 2, mac: 3 } as const;
const hashBlockSize = 64;

interface Derivation {
  readonly hash: "sha1" | "sha256";
  readonly password: string;
  readonly salt: Buffer;
  readonly rounds: number;
}

/** Adds `addend` + 1 to every 64-byte block of `input`, each as a big-endian number. */
function addToBlocks(input: Buffer, addend: Buffer): void {
  for (let start = 0; start < input.length; start += hashBlockSize) {
    let carry = 1;
    for (let index = hashBlockSize - 1; index >= 0; index -= 1) {
      carry += input.readUInt8(start + index) + addend.readUInt8(index % addend.length);
      input[start + index] = carry & 0xff;
      carry >>= 8;
    }
  }
}

/** The key derivation of RFC 7292, appendix B.2. */
function deriveBytes({ hash, password, salt, rounds }: Derivation, purpose: number, length: number): Buffer {
  const fillBlocks = (bytes: Buffer) =>
    Buffer.alloc(Math.ceil(bytes.length / hashBlockSize) * hashBlockSize, bytes);
  const input = Buffer.concat([fillBlocks(salt), fillBlocks(utf16BigEndian(`${password}\0`))]);

  let output = Buffer.alloc(0);
  while (output.length < length) {
    let digest: Buffer = Buffer.concat([Buffer.alloc(hashBlockSize, purpose), input]);
    for (let round = 0; round < rounds; round += 1) digest = createHash(hash).update(digest).digest();
    output = Buffer.concat([output, digest]);
    addToBlocks(input, digest);
  }
  return output.subarray(0, length);
}

function encrypt(cipherName: string, key: Buffer, iv: Buffer, content: Buffer): Buffer {
  const cipher = createCipheriv(cipherName, key, iv);
  return Buffer.concat([cipher.update(content), cipher.final()]);
}

function legacyParameters(id: string, keyLength: number, content: Buffer, password: string) {
  const salt = derivedSalt("pkcs12 salt", content, 8);
  const derivation = { hash: "sha1", password, salt, rounds: iterations } as const;
  return {
    algorithm: sequence(oid(id), sequence(octetString(salt), integer(iterations))),
    key: deriveBytes(derivation, Purpose.key, keyLength),
    iv: deriveBytes(derivation, Purpose.iv, 8),
  };
}

function tripleDes(content: Buffer, password: string): Encrypted {
  const { algorithm, key, iv } = legacyParameters(ids.pbeWithSha1And3Des, 24, content, password);
  return { algorithm, data: encrypt("des-ede3-cbc", key, iv, content) };
}

/** Node's OpenSSL has no RC2, so this one cipher comes from node-forge, loaded on first use. */
async function rc2(content: Buffer, password: string): Promise<Encrypted> {
  const { default: forge } = await import("node-forge");
  const { algorithm, key, iv } = legacyParameters(ids.pbeWithSha1And40BitRc2, 5, content, password);
  const cipher = forge.rc2.createEncryptionCipher(key.toString("binary"), 40);
  cipher.start(iv.toString("binary"));
  cipher.update(forge.util.createBuffer(content.toString("binary")));
  cipher.finish();
  return { algorithm, data: Buffer.from(cipher.output.getBytes(), "binary") };
}

const hmacWithSha256 = sequence(oid(ids.hmacWithSha256), derNull);

/** RFC 8018, A.2. PBMAC1 must state the key's length; a cipher implies it. */
function pbkdf2(password: string, salt: Buffer, { statesLength }: { statesLength: boolean }) {
  const length = 32;
  const parameters = sequence(
    octetString(salt),
    integer(iterations),
    statesLength ? integer(length) : undefined,
    hmacWithSha256,
  );
  return {
    identifier: sequence(oid(ids.pbkdf2), parameters),
    key: pbkdf2Sync(password, salt, iterations, length, "sha256"),
  };
}

function aes(content: Buffer, password: string): Encrypted {
  const { identifier, key } = pbkdf2(password, derivedSalt("pkcs12 salt", content, 16), {
    statesLength: false,
  });
  const iv = derivedSalt("pkcs12 iv", content, 16);
  return {
    algorithm: sequence(oid(ids.pbes2), sequence(identifier, sequence(oid(ids.aes256Cbc), octetString(iv)))),
    data: encrypt("aes-256-cbc", key, iv, content),
  };
}

function macData(algorithm: Buffer, digest: Buffer, salt: Buffer): Buffer {
  return sequence(sequence(algorithm, octetString(digest)), octetString(salt), integer(iterations));
}

function classicMac(hash: Derivation["hash"], keyLength: number): Protection["mac"] {
  return (content, password) => {
    const salt = derivedSalt("pkcs12 mac", content, 16);
    const key = deriveBytes({ hash, password, salt, rounds: iterations }, Purpose.mac, keyLength);
    return macData(sequence(oid(ids[hash]), derNull), createHmac(hash, key).update(content).digest(), salt);
  };
}

/** RFC 9879. Readers ignore the salt and count of the MacData itself, but need them to be there. */
function pbmac1(content: Buffer, password: string): Buffer {
  const salt = derivedSalt("pkcs12 mac", content, 16);
  const { identifier, key } = pbkdf2(password, salt, { statesLength: true });
  const algorithm = sequence(oid(ids.pbmac1), sequence(identifier, hmacWithSha256));
  return macData(algorithm, createHmac("sha256", key).update(content).digest(), salt);
}

/** The values of `pkcs12.profile`. */
export type Pkcs12Profile = "LegacyRC2" | "LegacyDES" | "Modern2023" | "Modern2026";

/** What each profile means. */
export const protections: Readonly<Record<Pkcs12Profile, Protection>> = {
  LegacyRC2: { certificates: rc2, key: tripleDes, mac: classicMac("sha1", 20) },
  LegacyDES: { certificates: tripleDes, key: tripleDes, mac: classicMac("sha1", 20) },
  Modern2023: { certificates: aes, key: aes, mac: classicMac("sha256", 32) },
  Modern2026: { certificates: aes, key: aes, mac: pbmac1 },
};
