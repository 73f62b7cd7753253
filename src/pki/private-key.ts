import { createPrivateKey, type KeyObject } from "node:crypto";
import { type PemInput, requirePem, writePem } from "./pem.js";
import { PkiError } from "./pki-error.js";
import { type KeySpec, publicHalf, readKeySpec } from "./public-key.js";

/** A private key, imported once: signing from PEM costs over ten times as much. */
export interface PrivateKey {
  readonly object: KeyObject;
  /** The public half, as a DER SubjectPublicKeyInfo. */
  readonly spki: Buffer;
  readonly spec: KeySpec;
}

/** `spec.privateKey.encoding`. PKCS1 means SEC 1 for an ECDSA key; Ed25519 has only PKCS8. */
export type KeyEncoding = "PKCS1" | "PKCS8";

const pkcs8 = { type: "pkcs8", label: "PRIVATE KEY" } as const;
const traditionalFormats = {
  RSA: { type: "pkcs1", label: "RSA PRIVATE KEY" },
  ECDSA: { type: "sec1", label: "EC PRIVATE KEY" },
  Ed25519: pkcs8,
} as const;

/** Adds the public half and the description to a native key. */
export function toPrivateKey(object: KeyObject): PrivateKey {
  const spki = publicHalf(object);
  return { object, spki, spec: readKeySpec(spki) };
}

/** The first private key of a PEM text. Other blocks, such as EC PARAMETERS, are passed over. */
export function parsePrivateKey(pem: PemInput): PrivateKey {
  const [block] = requirePem(pem, /PRIVATE KEY$/, "private key");
  if (block.encrypted) {
    throw new PkiError("the private key is encrypted: remove the passphrase with `openssl pkey -in KEY`");
  }

  const format = Object.values(traditionalFormats).find(({ label }) => label === block.label);
  if (!format) throw new PkiError(`${block.label} is not supported: use a PKCS#1, SEC 1 or PKCS#8 key`);

  let object: KeyObject;
  try {
    object = createPrivateKey({ key: block.der, format: "der", type: format.type });
  } catch {
    throw new PkiError(`the ${block.label} block at line ${block.line} is damaged or cut short`);
  }
  return toPrivateKey(object);
}

function formatOf(key: PrivateKey, encoding: KeyEncoding) {
  return encoding === "PKCS8" ? pkcs8 : traditionalFormats[key.spec.algorithm];
}

/** The key as DER: the bytes inside `encodePrivateKey`'s block. */
export function privateKeyDer(key: PrivateKey, encoding: KeyEncoding = "PKCS1"): Buffer {
  return key.object.export({ type: formatOf(key, encoding).type, format: "der" });
}

/** The key as `tls.key` holds it. */
export function encodePrivateKey(key: PrivateKey, encoding: KeyEncoding = "PKCS1"): string {
  return writePem(formatOf(key, encoding).label, privateKeyDer(key, encoding));
}
