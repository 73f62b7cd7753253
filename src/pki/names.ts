import {
  children,
  constructedTag,
  decode,
  type Element,
  encode,
  explicit,
  oid,
  primitiveTag,
  readOid,
  Tag,
} from "./der.js";
import { ipBytes, ipText, normaliseIp } from "./ip-address.js";
import { PkiError } from "./pki-error.js";

/** An otherName with a UTF-8 value, such as a Microsoft UPN. */
export interface OtherName {
  readonly oid: string;
  readonly utf8Value: string;
}

/** The subject alternative names, under the Certificate's field names. IP addresses are normalised. */
export interface Names {
  readonly dnsNames: readonly string[];
  readonly ipAddresses: readonly string[];
  readonly uris: readonly string[];
  readonly emailAddresses: readonly string[];
  readonly otherNames: readonly OtherName[];
  /** Parsed names of any other kind, as base64 DER, so that none is dropped unseen. */
  readonly unrecognised?: readonly string[];
}

/** The choices of GeneralName (RFC 5280, 4.2.1.6). */
export const NameTag = {
  other: constructedTag(0),
  email: primitiveTag(1),
  dns: primitiveTag(2),
  directory: constructedTag(4),
  uri: primitiveTag(6),
  ip: primitiveTag(7),
} as const;

type NameFields = Partial<Omit<Names, "otherNames">> & {
  readonly otherNames?: readonly Partial<OtherName>[];
};

/** Names from a Certificate's spec: absent lists are empty, addresses normalised, repeats dropped. */
export function buildNames(fields: NameFields = {}): Names {
  return {
    dnsNames: [...new Set(fields.dnsNames)],
    ipAddresses: [...new Set(fields.ipAddresses?.map(normaliseIp))],
    uris: [...new Set(fields.uris)],
    emailAddresses: [...new Set(fields.emailAddresses)],
    otherNames: (fields.otherNames ?? []).map((name) => ({
      oid: name.oid ?? "",
      utf8Value: name.utf8Value ?? "",
    })),
  };
}

/** Every name with its kind, as openssl prints them: `DNS:a.test`, `IP:192.0.2.1`. */
export function listNames(names: Names): string[] {
  return [
    ...names.dnsNames.map((name) => `DNS:${name}`),
    ...names.ipAddresses.map((address) => `IP:${address}`),
    ...names.uris.map((uri) => `URI:${uri}`),
    ...names.emailAddresses.map((address) => `email:${address}`),
    ...names.otherNames.map((name) => `otherName:${name.oid}=${name.utf8Value}`),
    ...(names.unrecognised ?? []).map((der) => `unrecognised:${der}`),
  ];
}

/** Whether two sets of names mean the same: order, repeats and the case of DNS names do not count. */
export function sameNames(one: Names, other: Names): boolean {
  const meaning = (names: Names) =>
    new Set(listNames({ ...names, dnsNames: names.dnsNames.map((name) => name.toLowerCase()) }));
  const wanted = meaning(one);
  const found = meaning(other);
  return wanted.size === found.size && [...wanted].every((name) => found.has(name));
}

/** A DNS name, email address or URI as a GeneralName. These are IA5Strings, so ASCII only. */
export function encodeTextName(tag: number, text: string): Buffer {
  if (!/^[ -~]*$/.test(text)) {
    throw new PkiError(
      `the name ${JSON.stringify(text)} must be printable ASCII: write a domain in punycode (xn--) and percent-encode a URI`,
    );
  }
  return encode(tag, Buffer.from(text, "latin1"));
}

function encodeOtherName(name: OtherName): Buffer {
  return encode(NameTag.other, [
    oid(name.oid),
    explicit(0, encode(Tag.utf8String, Buffer.from(name.utf8Value))),
  ]);
}

/** The value of a subjectAltName extension, in cert-manager's order; undefined if there is no name. */
export function encodeNames(names: Names): Buffer | undefined {
  const encoded = [
    ...names.dnsNames.map((name) => encodeTextName(NameTag.dns, name)),
    ...names.emailAddresses.map((address) => encodeTextName(NameTag.email, address)),
    ...names.ipAddresses.map((address) => encode(NameTag.ip, ipBytes(address))),
    ...names.uris.map((uri) => encodeTextName(NameTag.uri, uri)),
    ...names.otherNames.map(encodeOtherName),
    ...(names.unrecognised ?? []).map((der) => Buffer.from(der, "base64")),
  ];
  return encoded.length > 0 ? encode(Tag.sequence, encoded) : undefined;
}

function readOtherName(element: Element): OtherName | undefined {
  const [id, wrapper] = children(element, NameTag.other);
  const [value] = children(wrapper, constructedTag(0));
  return value?.tag === Tag.utf8String
    ? { oid: readOid(id), utf8Value: value.content.toString() }
    : undefined;
}

/** Reads the value of a subjectAltName extension. */
export function readNames(der: Buffer | undefined): Names {
  const dnsNames: string[] = [];
  const ipAddresses: string[] = [];
  const uris: string[] = [];
  const emailAddresses: string[] = [];
  const otherNames: OtherName[] = [];
  const unrecognised: string[] = [];

  for (const element of der ? children(decode(der)) : []) {
    const otherName = element.tag === NameTag.other ? readOtherName(element) : undefined;
    if (otherName) otherNames.push(otherName);
    else if (element.tag === NameTag.dns) dnsNames.push(element.content.toString("latin1"));
    else if (element.tag === NameTag.ip) ipAddresses.push(ipText(element.content));
    else if (element.tag === NameTag.uri) uris.push(element.content.toString("latin1"));
    else if (element.tag === NameTag.email) emailAddresses.push(element.content.toString("latin1"));
    else unrecognised.push(element.der.toString("base64"));
  }

  const names = { dnsNames, ipAddresses, uris, emailAddresses, otherNames };
  return unrecognised.length > 0 ? { ...names, unrecognised } : names;
}
