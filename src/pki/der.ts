import { memo } from "./memo.js";
import { PkiError } from "./pki-error.js";

/** The universal tags of X.690 that certificates and keystores use. */
export const Tag = {
  boolean: 0x01,
  integer: 0x02,
  bitString: 0x03,
  octetString: 0x04,
  null: 0x05,
  oid: 0x06,
  utf8String: 0x0c,
  numericString: 0x12,
  printableString: 0x13,
  teletexString: 0x14,
  ia5String: 0x16,
  utcTime: 0x17,
  generalizedTime: 0x18,
  bmpString: 0x1e,
  sequence: 0x30,
  set: 0x31,
} as const;

/** One DER value. Its buffers are views of the input, made only when asked for. */
export class Element {
  constructor(
    readonly tag: number,
    readonly source: Buffer,
    readonly start: number,
    readonly contentStart: number,
    readonly end: number,
  ) {}

  get content(): Buffer {
    return this.source.subarray(this.contentStart, this.end);
  }

  /** Tag, length and content. */
  get der(): Buffer {
    return this.source.subarray(this.start, this.end);
  }
}

/** The tag of `[number]` on a primitive value. */
export const primitiveTag = (number: number): number => 0x80 | number;

/** The tag of `[number]` on a value that holds others. */
export const constructedTag = (number: number): number => 0xa0 | number;

/** The error for bytes that do not have the expected structure. */
export function malformed(): PkiError {
  return new PkiError("its DER content is damaged or cut short");
}

function readAt(bytes: Buffer, start: number, limit: number): Element {
  const tag = bytes[start];
  let length = bytes[start + 1];
  if (tag === undefined || length === undefined) throw malformed();

  let contentStart = start + 2;
  if (length >= 0x80) {
    const lengthSize = length - 0x80;
    if (lengthSize < 1 || lengthSize > 4 || contentStart + lengthSize > limit) throw malformed();
    length = bytes.readUIntBE(contentStart, lengthSize);
    contentStart += lengthSize;
  }

  const end = contentStart + length;
  if (end > limit) throw malformed();
  return new Element(tag, bytes, start, contentStart, end);
}

/**
 * Reads the one value that fills `bytes`. It does not recurse, so deeply nested input cannot overflow the
 * stack.
 */
export function decode(bytes: Buffer): Element {
  const element = readAt(bytes, 0, bytes.length);
  if (element.end !== bytes.length) throw malformed();
  return element;
}

/** A value that must be present and have this tag. */
export function required(element: Element | undefined, tag: number): Element {
  if (element?.tag !== tag) throw malformed();
  return element;
}

/** The values inside a SEQUENCE, or inside a value of another tag. */
export function children(parent: Element | undefined, tag: number = Tag.sequence): Element[] {
  const { source, contentStart, end } = required(parent, tag);
  const elements: Element[] = [];
  for (let offset = contentStart; offset < end; ) {
    const element = readAt(source, offset, end);
    elements.push(element);
    offset = element.end;
  }
  return elements;
}

/** The bytes of a BIT STRING, without its count of unused bits. */
export function readBits(element: Element | undefined): Buffer {
  return required(element, Tag.bitString).content.subarray(1);
}

const maxOidBytes = 128;

function decodeOid({ content }: Element): string {
  if (content.length > maxOidBytes || (content.at(-1) ?? 0) >= 0x80) throw malformed();

  const arcs: bigint[] = [];
  let arc = 0n;
  for (const byte of content) {
    // X.690, 8.19.2: padding would give one identifier a second spelling, which other readers refuse.
    if (arc === 0n && byte === 0x80) throw malformed();
    arc = (arc << 7n) | BigInt(byte & 0x7f);
    if (byte < 0x80) {
      arcs.push(arc);
      arc = 0n;
    }
  }

  const [head, ...rest] = arcs;
  if (head === undefined) throw malformed();
  const first = head < 80n ? head / 40n : 2n;
  return [first, head - first * 40n, ...rest].join(".");
}

const knownOid = memo(
  ({ source, contentStart, end }: Element) => source.toString("latin1", contentStart, end),
  decodeOid,
);

/** An OBJECT IDENTIFIER in dotted form. */
export function readOid(element: Element | undefined): string {
  return knownOid(required(element, Tag.oid));
}

/** A UTCTime or GeneralizedTime (RFC 5280, 4.1.2.5). */
export function readTime(element: Element | undefined): Date {
  let text = element?.content.toString("latin1") ?? "";
  if (element?.tag === Tag.utcTime) text = (text < "50" ? "20" : "19") + text;

  const iso = text.replace(/^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)Z$/, "$1-$2-$3T$4:$5:$6.000Z");
  const time = new Date(iso);
  // `Date` reads many other forms, and takes 30 February for a day in March.
  if (iso === text || time.toJSON() !== iso) throw malformed();
  return time;
}

function bigEndian(value: number): number[] {
  return value < 0x100 ? [value] : [...bigEndian(Math.floor(value / 0x100)), value % 0x100];
}

/** A value of any tag around the given content. */
export function encode(tag: number, content: Buffer | readonly Buffer[]): Buffer {
  const parts = Buffer.isBuffer(content) ? [content] : content;
  const length = parts.reduce((sum, part) => sum + part.length, 0);
  const lengthBytes = bigEndian(length);
  const header = length < 0x80 ? [tag, length] : [tag, 0x80 | lengthBytes.length, ...lengthBytes];
  return Buffer.concat([Buffer.from(header), ...parts]);
}

/** A SEQUENCE of the parts that are present. */
export function sequence(...parts: (Buffer | undefined)[]): Buffer {
  return encode(
    Tag.sequence,
    parts.filter((part) => part !== undefined),
  );
}

/** A SET OF, in the order that DER demands. */
export function setOf(parts: readonly Buffer[]): Buffer {
  return encode(Tag.set, parts.toSorted(Buffer.compare));
}

/** `[number] EXPLICIT`. */
export const explicit = (number: number, value: Buffer): Buffer => encode(constructedTag(number), value);

/** An OCTET STRING. */
export const octetString = (bytes: Buffer): Buffer => encode(Tag.octetString, bytes);

/** A BIT STRING. */
export function bitString(bytes: Buffer, unusedBits = 0): Buffer {
  return encode(Tag.bitString, [Buffer.from([unusedBits]), bytes]);
}

/** An INTEGER that is not negative. */
export function integer(value: number): Buffer {
  const bytes = bigEndian(value);
  return encode(Tag.integer, Buffer.from((bytes[0] ?? 0) < 0x80 ? bytes : [0, ...bytes]));
}

function encodeOid(dotted: string): Buffer {
  if (!/^([01]\.[1-3]?\d|2\.\d+)(\.\d+)*$/.test(dotted) || dotted.length > maxOidBytes) {
    throw new PkiError(
      `${JSON.stringify(dotted)} is not an object identifier such as 1.3.6.1.4.1.311.20.2.3`,
    );
  }

  const [first = 0n, second = 0n, ...rest] = dotted.split(".").map(BigInt);
  const bytes = [first * 40n + second, ...rest].flatMap((arc) => {
    const groups = [Number(arc & 0x7fn)];
    for (let high = arc >> 7n; high > 0n; high >>= 7n) groups.unshift(Number(high & 0x7fn) | 0x80);
    return groups;
  });
  return encode(Tag.oid, Buffer.from(bytes));
}

/** An OBJECT IDENTIFIER from its dotted form. */
export const oid = memo(String, encodeOid);

/** A time to the second: UTCTime through 2049, GeneralizedTime after (RFC 5280, 4.1.2.5). */
export function derTime(date: Date): Buffer {
  const year = date.getUTCFullYear();
  if (!(year >= 1950 && year <= 9999))
    throw new PkiError("a certificate's dates must lie between 1950 and 9999");

  const text = date.toISOString().replace(/[-:T]|\.\d+/g, "");
  return year < 2050
    ? encode(Tag.utcTime, Buffer.from(text.slice(2)))
    : encode(Tag.generalizedTime, Buffer.from(text));
}

/** BOOLEAN TRUE. DER leaves out a FALSE that is the default. */
export const derTrue = encode(Tag.boolean, Buffer.from([0xff]));

/** NULL. */
export const derNull = encode(Tag.null, []);
