import type { Certificates, ParsedCertificate } from "./certificate.js";
import { certificateLabel } from "./chain-rules.js";
import { Tag } from "./der.js";
import { isEmptySubject, readSubject, sameName } from "./subject.js";
import { isKeyUsage } from "./usages.js";

/**
 * Returns why some clients refuse an otherwise valid certificate, and how to fix it. Nothing if none does.
 */
type Check = (certificate: ParsedCertificate) => string | undefined;

const STRICT = "strict clients, such as Python 3.13 and `openssl verify -x509_strict`, refuse";

/** Strict clients check nothing in a self-signed certificate that they were given to trust. */
const isOwnIssuer = ({ subject, issuer, authorityKeyId, subjectKeyId }: ParsedCertificate): boolean =>
  sameName(subject, issuer) && (!authorityKeyId || !subjectKeyId || authorityKeyId.equals(subjectKeyId));

const emptyIssuer: Check = (certificate) => {
  if (!isEmptySubject(certificate.issuer)) return undefined;
  const cure = isOwnIssuer(certificate) ? "set spec.commonName" : "give its CA a commonName";
  return `has an empty issuer name, so Java cannot load it: ${cure}`;
};

const caWithoutSubject: Check = ({ subject, isCA, usages }) =>
  isEmptySubject(subject) && (isCA || usages.includes("crl sign"))
    ? `may sign certificates or CRLs but has no subject, which ${STRICT}: set spec.commonName`
    : undefined;

const signsWithoutBeingCA: Check = (certificate) =>
  !certificate.isCA && certificate.usages.includes("cert sign") && !isOwnIssuer(certificate)
    ? `has the usage "cert sign" but is no CA, which ${STRICT}: remove the usage, or set spec.isCA`
    : undefined;

const noAuthorityKeyId: Check = (certificate) =>
  !certificate.authorityKeyId && !isOwnIssuer(certificate)
    ? `does not name its CA's key, which ${STRICT}: its CA must write an authority key identifier`
    : undefined;

/** RFC 3986, with a "%" only before two hex digits, and brackets only around an IPv6 address. */
const URI_CHARACTERS =
  /^[a-z][-+.a-z0-9]*:(?!\/\/$|#)(\/\/\[[0-9a-f:.]+\])?(?:[-\w.~!$&'()*+,;=:@/?]|%[0-9a-f]{2})*(#(?:[-\w.~!$&'()*+,;=:@/?]|%[0-9a-f]{2})*)?$/i;

/**
 * Java ignores names that it cannot parse, unless the extension is critical. It is critical when the subject
 * is empty.
 */
const unreadableUri: Check = ({ subject, names }) => {
  const uri = isEmptySubject(subject) && names.uris.find((each) => !URI_CHARACTERS.test(each));
  return uri
    ? `has the URI ${JSON.stringify(uri)}, with which Java cannot load it: percent-encode it`
    : undefined;
};

const unreadableMailbox: Check = ({ subject, names }) => {
  const mailbox = isEmptySubject(subject) && names.emailAddresses.find((each) => each.endsWith("@."));
  return mailbox
    ? `has the address ${JSON.stringify(mailbox)}, with which Java cannot load it: give it a domain`
    : undefined;
};

/** What OpenSSL takes as an attribute's value, beside the strings that we can read. */
const OTHER_VALUE_TAGS: readonly (number | undefined)[] = [Tag.bitString, Tag.sequence, 0x1c];

const attributeIsNoString: Check = ({ subject }) => {
  const attribute = readSubject(subject)
    .flat()
    .find(({ text, der }) => text === undefined && !OTHER_VALUE_TAGS.includes(der[0]));
  return (
    attribute &&
    `has a value for ${attribute.type} that is no string, so OpenSSL cannot load it: write it as text in spec.literalSubject`
  );
};

const ENCIPHER_LIMITS = ["encipher only", "decipher only"];

const limitWithoutUsage: Check = ({ usages }) => {
  const keyUsages = usages.filter(isKeyUsage);
  return keyUsages.length > 0 && keyUsages.every((usage) => ENCIPHER_LIMITS.includes(usage))
    ? `has only the key usage "${keyUsages[0]}", so Java refuses it: add "key agreement" to spec.usages`
    : undefined;
};

const checks: readonly Check[] = [
  limitWithoutUsage,
  attributeIsNoString,
  unreadableMailbox,
  emptyIssuer,
  caWithoutSubject,
  signsWithoutBeingCA,
  noAuthorityKeyId,
  unreadableUri,
];

/** `openssl req -x509` makes such a CA unless it is told otherwise. */
const lacksKeyUsage = ({ usages }: ParsedCertificate): boolean => !usages.some(isKeyUsage);

/** The first reason for OpenSSL or Java to refuse a chain that follows the rules of `chainProblem`. */
export function clientObjection(chain: Certificates, cas: readonly ParsedCertificate[]): string | undefined {
  const top = chain.at(-1) ?? chain[0];
  const issuers = cas.filter(({ subject }) => sameName(subject, top.issuer));
  if (!isOwnIssuer(top) && issuers.length > 0 && issuers.every(({ subjectKeyId }) => !subjectKeyId)) {
    return `The CA of ${certificateLabel(top)} has no subject key identifier, which ${STRICT}: make the CA's certificate again, with one`;
  }

  for (const certificate of chain) {
    for (const check of checks) {
      const objection = check(certificate);
      if (objection) return `${certificateLabel(certificate)} ${objection}`;
    }
  }

  const roots = !isOwnIssuer(top) && issuers.every(lacksKeyUsage) ? issuers : [];
  const ca = [...chain.slice(1), ...roots].find(lacksKeyUsage);
  return (
    ca &&
    `The CA ${certificateLabel(ca)} has no key usage, which ${STRICT}: make the CA's certificate again, with keyUsage=keyCertSign`
  );
}
