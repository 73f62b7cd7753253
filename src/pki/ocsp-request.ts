import { createHash } from "node:crypto";
import type { ParsedCertificate } from "./certificate.js";
import {
  children,
  decode,
  derNull,
  type Element,
  encode,
  malformed,
  octetString,
  oid,
  readBits,
  readOid,
  required,
  sequence,
  Tag,
} from "./der.js";
import { PkiError } from "./pki-error.js";
import { normaliseSerial, readSerial } from "./revocation.js";

const hashIds = {
  sha1: "1.3.14.3.2.26",
  sha256: "2.16.840.1.101.3.4.2.1",
  sha384: "2.16.840.1.101.3.4.2.2",
  sha512: "2.16.840.1.101.3.4.2.3",
} as const;

/** A hash by which OCSP may name a CA. */
export type OcspHash = keyof typeof hashIds;

/** Every hash by which OCSP may name a CA. */
export const ocspHashes = Object.keys(hashIds) as OcspHash[];

/** How OCSP names a certificate (RFC 6960, 4.1.1). */
export interface CertId {
  readonly hash: OcspHash;
  /** The hashes of the CA's name and of its key, in hex, with a colon between. */
  readonly ca: string;
  /** In the form that `normaliseSerial` gives. */
  readonly serial: string;
  /** Some clients write the hash without its NULL parameter, and look for the same form in the answer. */
  readonly omitsParameter?: boolean;
}

/** A CA as `CertId.ca` names it. */
export function ocspNameOf({ subject, spki }: ParsedCertificate, hash: OcspHash): string {
  const key = readBits(children(decode(spki))[1]);
  return [subject, key].map((bytes) => createHash(hash).update(bytes).digest("hex")).join(":");
}

/** The name of a certificate of `ca`. Every responder takes SHA-1 (RFC 5019, 2.1.1). */
export function certIdOf(serial: string, ca: ParsedCertificate, hash: OcspHash = "sha1"): CertId {
  return { hash, ca: ocspNameOf(ca, hash), serial: normaliseSerial(serial) };
}

/** A DER CertID. */
export function encodeCertId({ hash, ca, serial, omitsParameter }: CertId): Buffer {
  return sequence(
    sequence(oid(hashIds[hash]), omitsParameter ? undefined : derNull),
    ...ca.split(":").map((hex) => octetString(Buffer.from(hex, "hex"))),
    encode(Tag.integer, Buffer.from(serial, "hex")),
  );
}

/** Reads a CertID. */
export function readCertId(element: Element | undefined): CertId {
  const [algorithm, nameHash, keyHash, serial] = children(element);
  const [id, parameter] = children(algorithm);
  const hashId = readOid(id);
  const hash = ocspHashes.find((name) => hashIds[name] === hashId);
  if (!hash) throw new PkiError(`it names a certificate by the unknown hash ${hashId}`);

  const hashes = [nameHash, keyHash].map((each) => required(each, Tag.octetString).content.toString("hex"));
  return { hash, ca: hashes.join(":"), serial: readSerial(serial), omitsParameter: !parameter };
}

/** A DER OCSPRequest, with no signature and no nonce. */
export function createOcspRequest(ids: readonly CertId[]): Buffer {
  return sequence(sequence(sequence(...ids.map((id) => sequence(encodeCertId(id))))));
}

/** The certificates that a DER OCSPRequest asks about. Its signature and its extensions are passed over. */
export function parseOcspRequest(der: Buffer): [CertId, ...CertId[]] {
  const [body] = children(decode(der));
  const list = children(body).find(({ tag }) => tag === Tag.sequence);
  const [first, ...rest] = children(list).map((request) => readCertId(children(request)[0]));
  if (!first) throw malformed();
  return [first, ...rest];
}
