import { isUtf8 } from "node:buffer";
import { children, constructedTag, decode, type Element, readOid, Tag } from "./der.js";
import { NameTag } from "./names.js";
import { ExtensionId, readExtensions } from "./profile.js";
import { extensionRequest, type ParsedRequest } from "./request.js";
import { readSigned } from "./signature.js";

/** An otherName whose value is not a UTF8String. */
export interface RawOtherName {
  readonly oid: string;
  /** Its text if it is a string, else its DER in hex. */
  readonly value: string;
}

/** Extensions that a `ParsedRequest` shows, and those that grant nothing. */
const KNOWN_EXTENSIONS: readonly string[] = [
  ExtensionId.subjectAltName,
  ExtensionId.keyUsage,
  ExtensionId.extendedKeyUsage,
  ExtensionId.basicConstraints,
  ExtensionId.nameConstraints,
  ExtensionId.subjectKeyId,
  "1.3.6.1.5.5.7.1.24", // TLS feature, or "must staple"
  "2.16.840.1.113730.1.13", // Netscape comment
];

/** Microsoft's older attribute for extensions, which OpenSSL reads too. */
const MICROSOFT_EXTENSION_REQUEST = "1.3.6.1.4.1.311.2.1.14";

const TEXT_TAGS: readonly number[] = [Tag.printableString, Tag.ia5String, Tag.teletexString];

const NAME_KINDS = new Map([
  [3, "x400Address"],
  [4, "directoryName"],
  [5, "ediPartyName"],
  [8, "registeredID"],
]);

/**
 * Describes the content of a request that `parseRequest` ignores. It matters because our own CAs copy the
 * subject unchanged, and another CA may copy any of the rest.
 */
export function hiddenContent({ der, subject }: ParsedRequest): string[] {
  const [, , , attributes] = children(readSigned(der).body);
  const lists = (attributes ? children(attributes, constructedTag(0)) : []).flatMap((attribute) => {
    const [type, values] = children(attribute);
    const id = readOid(type);
    const holdsExtensions = id === extensionRequest || id === MICROSOFT_EXTENSION_REQUEST;
    return holdsExtensions ? children(values, Tag.set).map((list) => ({ id, list })) : [];
  });
  const unknown = [...readExtensions(lists[0]?.list).keys()].filter((id) => !KNOWN_EXTENSIONS.includes(id));
  const subjectAttributes = children(decode(subject)).flatMap((rdn) => children(rdn, Tag.set));

  return [
    ...(lists.length > 1 ? ["more than one list of extensions"] : []),
    ...(lists[0]?.id === MICROSOFT_EXTENSION_REQUEST ? ["extensions in Microsoft's attribute"] : []),
    ...unknown.map((id) => `the extension ${id}`),
    ...(subjectAttributes.every(isWellFormed) ? [] : ["a malformed attribute in its subject"]),
  ];
}

function isWellFormed(attribute: Element): boolean {
  const [, value, ...more] = children(attribute);
  return more.length === 0 && (value?.tag !== Tag.utf8String || isUtf8(value.content));
}

/** Reads an entry of `Names.unrecognised`: an otherName, or else what its kind of name is called. */
export function readUnrecognisedName(base64: string): RawOtherName | string {
  const name = decode(Buffer.from(base64, "base64"));
  if (name.tag !== NameTag.other) return NAME_KINDS.get(name.tag & 0x1f) ?? "malformed name";

  const [id, wrapper, ...moreFields] = children(name, NameTag.other);
  const [value, ...moreValues] = children(wrapper, constructedTag(0));
  if (!value || moreFields.length + moreValues.length > 0) return "malformed name";
  const text = TEXT_TAGS.includes(value.tag) ? value.content.toString("latin1") : value.der.toString("hex");
  return { oid: readOid(id), value: text };
}
