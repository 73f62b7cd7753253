import { children, constructedTag, decode, type Element, readOid, Tag } from "./der.js";
import { readPkcs12 } from "./keystore/pkcs12-reader.js";
import { type PemBlock, readPem, writePem } from "./pem.js";
import { PkiError } from "./pki-error.js";

/**
 * A file's certificates, keys and requests as plain PEM, and the file's original format if that was not PEM.
 */
export interface Unpacked {
  readonly pem: Buffer;
  readonly form?: "DER" | "PKCS#7" | "PKCS#12" | "TRUSTED CERTIFICATE";
}

const SIGNED_DATA = "1.2.840.113549.1.7.2";
const PKCS7_LABELS = ["PKCS7", "CMS"];
const TRUSTED = "TRUSTED CERTIFICATE";

/**
 * Converts other formats, such as DER and PKCS#12, to PEM. Plain PEM and unrecognised input are returned
 * unchanged.
 */
export async function unpack(bytes: Buffer, password = ""): Promise<Unpacked> {
  if (!isBinaryAsn1(bytes)) return unpackPem(bytes);
  // Of the formats read here, only PKCS#12 begins with version 3. It may be BER, which only its own reader
  // accepts.
  if (/^30(?:8[0-4](?:..){0,4}?|..)020103/.test(bytes.toString("hex", 0, 9))) {
    return { pem: joined(await readPkcs12(bytes, password)), form: "PKCS#12" };
  }

  const fields = children(decode(bytes));
  if (fields[0]?.tag === Tag.oid) return { pem: joined(pkcs7Certificates(bytes)), form: "PKCS#7" };
  return { pem: joined([{ label: labelOf(fields), der: bytes }]), form: "DER" };
}

/** The tag of a SEQUENCE is also the character "0", so the next bytes are needed to tell ASN.1 from text. */
function isBinaryAsn1(bytes: Buffer): boolean {
  const [tag, length = 0, firstInside] = bytes;
  return tag === Tag.sequence && ((length >= 0x80 && length <= 0x84) || firstInside === Tag.integer);
}

type Block = Pick<PemBlock, "label" | "der">;

function joined(blocks: readonly Block[]): Buffer {
  return Buffer.from(blocks.map(({ label, der }) => writePem(label, der)).join(""));
}

function unpackPem(pem: Buffer): Unpacked {
  const blocks = readPem(pem);
  const wrapped = blocks.find(({ label }) => label === TRUSTED || PKCS7_LABELS.includes(label));
  if (!wrapped) return { pem };

  const plain = blocks.flatMap(({ label, der }): Block[] => {
    if (PKCS7_LABELS.includes(label)) return pkcs7Certificates(der);
    return label === TRUSTED ? [{ label: "CERTIFICATE", der: withoutTrustSettings(der) }] : [{ label, der }];
  });
  return { pem: joined(plain), form: wrapped.label === TRUSTED ? TRUSTED : "PKCS#7" };
}

/** OpenSSL puts its trust settings after the certificate, whose length has the form 82 xx xx. */
function withoutTrustSettings(der: Buffer): Buffer {
  return der.length > 4 && der[1] === 0x82 ? der.subarray(0, 4 + der.readUInt16BE(2)) : der;
}

/** RFC 5652, 5.1. */
function pkcs7Certificates(der: Buffer): Block[] {
  const [type, content] = children(decode(der));
  if (readOid(type) !== SIGNED_DATA)
    throw new PkiError("the PKCS#7 data is a message, not a list of certificates");
  const [signedData] = children(content, constructedTag(0));
  const list = children(signedData).find(({ tag }) => tag === constructedTag(0));
  if (!list) throw new PkiError("the PKCS#7 data holds no certificate");
  return children(list, constructedTag(0)).map((certificate) => ({
    label: "CERTIFICATE",
    der: certificate.der,
  }));
}

/** Tells the structures apart by the types of their fields. */
function labelOf([first, second, third]: readonly Element[]): string {
  if (first?.tag === Tag.integer) {
    if (second?.tag === Tag.integer) return "RSA PRIVATE KEY";
    return second?.tag === Tag.octetString ? "EC PRIVATE KEY" : "PRIVATE KEY";
  }
  if (!third) return second?.tag === Tag.octetString ? "ENCRYPTED PRIVATE KEY" : "PUBLIC KEY";

  const body = children(first);
  if (body.some(({ tag }) => tag === Tag.utcTime || tag === Tag.generalizedTime)) return "X509 CRL";
  return body.length > 4 ? "CERTIFICATE" : "CERTIFICATE REQUEST";
}
