import {
  children,
  decode,
  type Element,
  encode,
  malformed,
  oid,
  readOid,
  sequence,
  setOf,
  Tag,
} from "./der.js";

/** The attribute types that have a name in a subject's text. */
export const attributeTypes = {
  CN: "2.5.4.3",
  SERIALNUMBER: "2.5.4.5",
  C: "2.5.4.6",
  L: "2.5.4.7",
  ST: "2.5.4.8",
  STREET: "2.5.4.9",
  O: "2.5.4.10",
  OU: "2.5.4.11",
  POSTALCODE: "2.5.4.17",
  UID: "0.9.2342.19200300.100.1.1",
  DC: "0.9.2342.19200300.100.1.25",
  emailAddress: "1.2.840.113549.1.9.1",
} as const;

/** `spec.subject` and `spec.commonName` of a Certificate. */
export interface SubjectFields {
  readonly commonName?: string;
  readonly serialNumber?: string;
  readonly countries?: readonly string[];
  readonly provinces?: readonly string[];
  readonly localities?: readonly string[];
  readonly streetAddresses?: readonly string[];
  readonly postalCodes?: readonly string[];
  readonly organizations?: readonly string[];
  readonly organizationalUnits?: readonly string[];
}

/** One `type=value` of a subject. `text` is absent if the value is not a string. */
export interface Attribute {
  readonly type: string;
  readonly text: string | undefined;
  readonly der: Buffer;
}

/** In the order that cert-manager writes them, so that a renewed CA keeps its subject's bytes. */
const fieldTypes: readonly (readonly [keyof SubjectFields, string])[] = [
  ["countries", attributeTypes.C],
  ["provinces", attributeTypes.ST],
  ["localities", attributeTypes.L],
  ["streetAddresses", attributeTypes.STREET],
  ["postalCodes", attributeTypes.POSTALCODE],
  ["organizations", attributeTypes.O],
  ["organizationalUnits", attributeTypes.OU],
  ["commonName", attributeTypes.CN],
  ["serialNumber", attributeTypes.SERIALNUMBER],
];

function stringTag(type: string, text: string): number {
  if (type === attributeTypes.emailAddress && /^[ -~]*$/.test(text)) return Tag.ia5String;
  return /^[A-Za-z0-9 '()+,./:=?-]*$/.test(text) ? Tag.printableString : Tag.utf8String;
}

/** An AttributeTypeAndValue, from text or from a value that is already DER. */
export function encodeAttribute(type: string, value: string | Buffer): Buffer {
  return sequence(
    oid(type),
    typeof value === "string" ? encode(stringTag(type, value), Buffer.from(value)) : value,
  );
}

/** A DER subject. The values of one field share one multi-valued RDN. */
export function subjectFromFields(fields: SubjectFields): Buffer {
  const rdns = fieldTypes.map(([field, type]) => {
    const values = [fields[field] || []].flat();
    return values.length > 0 ? setOf(values.map((value) => encodeAttribute(type, value))) : undefined;
  });
  return sequence(...rdns);
}

function readString({ tag, content }: Element): string | undefined {
  switch (tag) {
    case Tag.utf8String:
      return content.toString();
    case Tag.printableString:
    case Tag.ia5String:
    case Tag.numericString:
    case Tag.teletexString:
      return content.toString("latin1");
    case Tag.bmpString:
      return content.length % 2 === 0 ? Buffer.from(content).swap16().toString("utf16le") : undefined;
    default:
      return undefined;
  }
}

/** The RDNs of a DER subject, most general first. */
export function readSubject(subject: Buffer): Attribute[][] {
  return children(decode(subject)).map((rdn) =>
    children(rdn, Tag.set).map((attribute) => {
      const [type, value] = children(attribute);
      if (!value) throw malformed();
      return { type: readOid(type), text: readString(value), der: value.der };
    }),
  );
}

/** A DER subject as a Certificate's fields. Attributes without a field are left out. */
export function subjectFields(subject: Buffer): Required<SubjectFields> {
  const attributes = readSubject(subject).flat();
  const all = (type: string) => attributes.flatMap((each) => (each.type === type ? (each.text ?? []) : []));
  return {
    commonName: all(attributeTypes.CN).at(-1) ?? "",
    serialNumber: all(attributeTypes.SERIALNUMBER).at(-1) ?? "",
    countries: all(attributeTypes.C),
    provinces: all(attributeTypes.ST),
    localities: all(attributeTypes.L),
    streetAddresses: all(attributeTypes.STREET),
    postalCodes: all(attributeTypes.POSTALCODE),
    organizations: all(attributeTypes.O),
    organizationalUnits: all(attributeTypes.OU),
  };
}

/** Whether a subject has no attribute. */
export function isEmptySubject(subject: Buffer): boolean {
  return decode(subject).content.length === 0;
}

/** Each RDN as a list of `type=value`, whichever string types hold the values. */
function attributeTexts(subject: Buffer, normalise = (text: string) => text): string[][] {
  return readSubject(subject).map((rdn) =>
    rdn
      .map(({ type, text, der }) =>
        text === undefined ? `${type}#${der.toString("hex")}` : `${type}=${normalise(text)}`,
      )
      .sort(),
  );
}

/**
 * Whether two subjects have the same attributes, letter for letter.
 * With `ordered`, the order and grouping of the RDNs count too, as for a `literalSubject`.
 */
export function sameSubject(one: Buffer, other: Buffer, { ordered = false } = {}): boolean {
  const meaning = (subject: Buffer) => {
    const rdns = attributeTexts(subject);
    return JSON.stringify(ordered ? rdns : rdns.flat().sort());
  };
  return one.equals(other) || meaning(one) === meaning(other);
}

/** Whether a client takes two names for the same: case and extra blanks do not count (RFC 5280, 7.1). */
export function sameName(one: Buffer, other: Buffer): boolean {
  const folded = (text: string) => text.normalize("NFKC").toLowerCase().trim().replace(/\s+/g, " ");
  const meaning = (name: Buffer) => JSON.stringify(attributeTexts(name, folded));
  return one.equals(other) || meaning(one) === meaning(other);
}
