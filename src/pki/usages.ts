import { bitString, children, decode, oid, readBits, readOid, sequence } from "./der.js";
import { PkiError } from "./pki-error.js";

/** In the order of KeyUsage's bits (RFC 5280, 4.2.1.3). */
const keyUsages = [
  "digital signature",
  "content commitment",
  "key encipherment",
  "data encipherment",
  "key agreement",
  "cert sign",
  "crl sign",
  "encipher only",
  "decipher only",
];

const extendedUsages = new Map([
  ["any", "2.5.29.37.0"],
  ["server auth", "1.3.6.1.5.5.7.3.1"],
  ["client auth", "1.3.6.1.5.5.7.3.2"],
  ["code signing", "1.3.6.1.5.5.7.3.3"],
  ["email protection", "1.3.6.1.5.5.7.3.4"],
  ["ipsec end system", "1.3.6.1.5.5.7.3.5"],
  ["ipsec tunnel", "1.3.6.1.5.5.7.3.6"],
  ["ipsec user", "1.3.6.1.5.5.7.3.7"],
  ["timestamping", "1.3.6.1.5.5.7.3.8"],
  ["ocsp signing", "1.3.6.1.5.5.7.3.9"],
  ["microsoft sgc", "1.3.6.1.4.1.311.10.3.3"],
  ["netscape sgc", "2.16.840.1.113730.4.1"],
]);
const extendedUsageNames = new Map([...extendedUsages].map(([name, id]) => [id, name]));

const synonyms = new Map([
  ["signing", "digital signature"],
  ["s/mime", "email protection"],
]);

/** A usage in Kubernetes' words, such as `server auth`; or the OID of an extended usage that has none. */
export type Usage = string;

function canonical(usages: readonly Usage[]): Usage[] {
  return [...new Set(usages.map((usage) => synonyms.get(usage) ?? usage))];
}

/** The usages for a spec's `usages` and `isCA`: the defaults if it lists none, plus `cert sign` for a CA. */
export function effectiveUsages(usages: readonly Usage[] | undefined, isCA = false): Usage[] {
  const listed = usages?.length ? usages : ["digital signature", "key encipherment"];
  return canonical(isCA ? [...listed, "cert sign"] : listed);
}

/** The value of a keyUsage extension; undefined if no usage belongs there. */
export function encodeKeyUsage(usages: readonly Usage[]): Buffer | undefined {
  const bits = canonical(usages)
    .map((usage) => keyUsages.indexOf(usage))
    .filter((bit) => bit >= 0);
  if (bits.length === 0) return undefined;

  const flags = bits.reduce((sum, bit) => sum | (0x8000 >> bit), 0);
  const last = Math.max(...bits);
  return bitString(Buffer.from(last < 8 ? [flags >> 8] : [flags >> 8, flags & 0xff]), 7 - (last % 8));
}

/** The value of an extKeyUsage extension; undefined if no usage belongs there. */
export function encodeExtendedKeyUsage(usages: readonly Usage[]): Buffer | undefined {
  const ids = canonical(usages)
    .filter((usage) => !keyUsages.includes(usage))
    .map((usage) => {
      const id = /^\d/.test(usage) ? usage : extendedUsages.get(usage);
      if (!id) throw new PkiError(`the usage ${JSON.stringify(usage)} is unknown`);
      return oid(id);
    });
  return ids.length > 0 ? sequence(...ids) : undefined;
}

/** The usages in the values of a keyUsage and an extKeyUsage extension. */
export function readUsages(keyUsage: Buffer | undefined, extendedKeyUsage: Buffer | undefined): Usage[] {
  const flags = keyUsage ? readBits(decode(keyUsage)) : [];
  const ids = extendedKeyUsage ? children(decode(extendedKeyUsage)).map(readOid) : [];
  return [
    ...keyUsages.filter((_, bit) => (flags[bit >> 3] ?? 0) & (0x80 >> (bit % 8))),
    ...ids.map((id) => extendedUsageNames.get(id) ?? id),
  ];
}

/** Whether a usage belongs to the keyUsage extension, not to the extended one. */
export function isKeyUsage(usage: Usage): boolean {
  return keyUsages.includes(usage);
}

/** Without a keyUsage extension, a key may do anything. */
function allows(usages: readonly Usage[], wanted: Usage): boolean {
  return usages.includes(wanted) || !usages.some((usage) => keyUsages.includes(usage));
}

/** Whether these usages let a CA sign certificates. */
export function allowsCertificateSigning(usages: readonly Usage[]): boolean {
  return allows(usages, "cert sign");
}

/** Whether these usages let a CA sign CRLs. */
export function allowsCrlSigning(usages: readonly Usage[]): boolean {
  return allows(usages, "crl sign");
}
