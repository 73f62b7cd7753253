import { CLOCK_SKEW, later, timestamp } from "../time/clock.js";
import { type ParsedCertificate, parseCertificate } from "./certificate.js";
import { isIssuedBy, isValidAt } from "./chain.js";
import { certificateLabel } from "./chain-rules.js";
import {
  bitString,
  children,
  constructedTag,
  decode,
  type Element,
  encode,
  explicit,
  malformed,
  octetString,
  oid,
  primitiveTag,
  readOid,
  readTime,
  required,
  sequence,
  Tag,
} from "./der.js";
import { type CertId, encodeCertId, ocspNameOf, readCertId } from "./ocsp-request.js";
import { PkiError } from "./pki-error.js";
import { keyIdentifier, readKeySpec } from "./public-key.js";
import {
  encodeReason,
  enumeratedTag,
  normaliseSerial,
  type RevokedCertificate,
  readReason,
} from "./revocation.js";
import { algorithmIdentifier, defaultSignatureAlgorithm, isSignedBy, readSigned } from "./signature.js";

/** RFC 6960, 4.2.1. */
const responseCodes = {
  successful: 0,
  malformedRequest: 1,
  internalError: 2,
  tryLater: 3,
  sigRequired: 5,
  unauthorized: 6,
} as const;

const basicResponse = "1.3.6.1.5.5.7.48.1.1";

/** Why a responder gives no answer. Such a response is not signed. */
export type OcspRefusal = Exclude<keyof typeof responseCodes, "successful">;

/** What a responder says of one certificate. */
export type OcspStatus =
  | { readonly status: "good" | "unknown" }
  | ({ readonly status: "revoked" } & Omit<RevokedCertificate, "serial">);

/** A SingleResponse. */
export type OcspAnswer = OcspStatus & {
  readonly id: CertId;
  readonly thisUpdate: Date;
  readonly nextUpdate?: Date;
};

/** OCSP has no UTCTime. */
function generalizedTime(date: Date): Buffer {
  return encode(Tag.generalizedTime, Buffer.from(timestamp(date).replace(/[-:T]/g, "")));
}

function encodeResponseStatus(name: keyof typeof responseCodes): Buffer {
  return encode(enumeratedTag, Buffer.from([responseCodes[name]]));
}

function encodeStatus(answer: OcspStatus): Buffer {
  if (answer.status !== "revoked") return encode(primitiveTag(answer.status === "good" ? 0 : 2), []);
  const reason = encodeReason(answer.reason);
  return encode(constructedTag(1), [
    generalizedTime(answer.revokedAt),
    ...(reason ? [explicit(0, reason)] : []),
  ]);
}

/** A DER OCSPResponse that refuses. */
export function ocspRefusal(refusal: OcspRefusal): Buffer {
  return sequence(encodeResponseStatus(refusal));
}

/** The part of a response that the CA signs (RFC 6960, 4.2.1), by the default algorithm of its key. */
export function ocspResponseBody(answers: readonly OcspAnswer[], ca: ParsedCertificate, now: Date): Buffer {
  const responderByKey = explicit(2, octetString(keyIdentifier(ca.spki)));
  const responses = answers.map((answer) =>
    sequence(
      encodeCertId(answer.id),
      encodeStatus(answer),
      generalizedTime(answer.thisUpdate),
      answer.nextUpdate && explicit(0, generalizedTime(answer.nextUpdate)),
    ),
  );
  return sequence(responderByKey, generalizedTime(now), sequence(...responses));
}

/**
 * A DER OCSPResponse, from what `ocspResponseBody` gave and the CA's signature of it.
 * It carries the CA's certificate, without which OpenSSL cannot find a CA that it has only in its trust store.
 */
export function assembleOcspResponse(body: Buffer, signature: Buffer, ca: ParsedCertificate): Buffer {
  const algorithm = algorithmIdentifier(defaultSignatureAlgorithm(readKeySpec(ca.spki)));
  const basic = sequence(body, algorithm, bitString(signature), explicit(0, sequence(ca.der)));
  const bytes = explicit(0, sequence(oid(basicResponse), octetString(basic)));
  return sequence(encodeResponseStatus("successful"), bytes);
}

/** Some responders give fractions of a second, which a certificate may not have. */
function readOcspTime(element: Element | undefined): Date {
  const text = required(element, Tag.generalizedTime).content.toString("latin1");
  return readTime(decode(encode(Tag.generalizedTime, Buffer.from(text.replace(/\.\d+Z$/, "Z"), "latin1"))));
}

function readStatus(element: Element | undefined): OcspStatus {
  if (element?.tag === primitiveTag(0)) return { status: "good" };
  if (element?.tag === primitiveTag(2)) return { status: "unknown" };
  const [revokedAt, reason] = children(element, constructedTag(1));
  return { status: "revoked", revokedAt: readOcspTime(revokedAt), reason: readReason(reason?.content) };
}

function readAnswer(element: Element): OcspAnswer {
  const [id, status, thisUpdate, next] = children(element);
  return {
    ...readStatus(status),
    id: readCertId(id),
    thisUpdate: readOcspTime(thisUpdate),
    nextUpdate: next?.tag === constructedTag(0) ? readOcspTime(decode(next.content)) : undefined,
  };
}

/** The DER BasicOCSPResponse inside a response. */
function readBasicResponse(der: Buffer): Buffer {
  const [status, wrapper] = children(decode(der));
  const code = required(status, enumeratedTag).content.at(-1);
  if (code !== responseCodes.successful) {
    const name = Object.entries(responseCodes).find(([, each]) => each === code)?.[0];
    throw new PkiError(`the OCSP responder refused to answer: ${name ?? `status ${code}`}`);
  }
  const [type, content] = children(children(wrapper, constructedTag(0))[0]);
  if (readOid(type) !== basicResponse) throw malformed();
  return required(content, Tag.octetString).content;
}

/** An upper limit, above what any real responder sends. Each certificate costs a signature check. */
const MOST_SIGNERS = 10;

/** Whether the CA signed a response, or a responder that the CA certified for it (RFC 6960, 4.2.2.2). */
function isAuthorised(basic: Buffer, ca: ParsedCertificate, now: Date): boolean {
  if (isSignedBy(basic, ca.spki)) return true;
  const wrapper = children(decode(basic))[3];
  const enclosed = wrapper ? children(children(wrapper, constructedTag(0))[0]) : [];
  return enclosed
    .slice(0, MOST_SIGNERS)
    .map(({ der }) => parseCertificate(der))
    .filter((signer) => signer.usages.includes("ocsp signing") && isValidAt(signer, now))
    .some((signer) => isIssuedBy(signer, ca) && isSignedBy(basic, signer.spki));
}

/**
 * What a DER OCSPResponse says of one certificate of `ca`. It throws a `PkiError` for a response that is a
 * refusal, is not signed for that CA, is about other certificates, or is out of date (RFC 6960, 3.2).
 */
export function readOcspResponse(der: Buffer, serial: string, ca: ParsedCertificate, now: Date): OcspAnswer {
  const basic = readBasicResponse(der);
  if (!isAuthorised(basic, ca, now)) {
    throw new PkiError(`the OCSP answer was not signed by ${certificateLabel(ca)} or by its responder`);
  }

  const wanted = normaliseSerial(serial);
  const responses = children(readSigned(basic).body).find(({ tag }) => tag === Tag.sequence);
  const answer = children(responses)
    .map(readAnswer)
    .find(({ id }) => id.serial === wanted && id.ca === ocspNameOf(ca, id.hash));
  if (!answer) throw new PkiError("the OCSP answer is about another certificate");

  if (answer.thisUpdate > later(now, CLOCK_SKEW)) {
    throw new PkiError(`the OCSP answer is not valid until ${timestamp(answer.thisUpdate)}`);
  }
  if (answer.nextUpdate && later(answer.nextUpdate, CLOCK_SKEW) < now) {
    throw new PkiError(`the OCSP answer expired at ${timestamp(answer.nextUpdate)}`);
  }
  return answer;
}
