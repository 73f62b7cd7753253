import { annotations as known } from "../../api/cert-manager/annotations.js";
import { commaList } from "../../api/text-values.js";

/** An annotation that sets one field of a Certificate's spec. */
export interface FieldAnnotation {
  readonly name: string;
  readonly path: readonly [field: string, inner?: string];
  /** Turns the text into the field's value. Its error's message is printed after the annotation's name. */
  parse(text: string): unknown;
}

const verbatim = (text: string): string => text;

/** One line of CSV, in which an item with a comma is put in double quotes. */
function quotedList(text: string): string[] {
  const items = [...`${text},`.matchAll(/\s*"((?:[^"]|"")*)"\s*,|([^",]*),/gy)];
  if (items.reduce((length, [item]) => length + item.length, 0) <= text.length) {
    throw new Error('has a stray quote: write items as in Example,"Example, Inc."');
  }
  return items.flatMap(([, quoted, plain]) => quoted?.replaceAll('""', '"') || plain?.trim() || []);
}

function wholeNumber(text: string): number {
  if (!/^[+-]?\d+$/.test(text)) throw new Error("must be a whole number");
  return Number(text);
}

function json(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new Error('must be JSON, such as {"labels": {"team": "web"}}');
  }
}

/** cert-manager's annotations for the fields of a Certificate. Those for names add to the hosts. */
export const fieldAnnotations: readonly FieldAnnotation[] = [
  { name: known.commonName, path: ["commonName"], parse: verbatim },
  { name: known.altNames, path: ["dnsNames"], parse: commaList },
  { name: known.ipSans, path: ["ipAddresses"], parse: commaList },
  { name: known.uriSans, path: ["uris"], parse: commaList },
  { name: known.emailSans, path: ["emailAddresses"], parse: commaList },

  { name: known.subjectOrganizations, path: ["subject", "organizations"], parse: quotedList },
  { name: known.subjectOrganizationalUnits, path: ["subject", "organizationalUnits"], parse: quotedList },
  { name: known.subjectCountries, path: ["subject", "countries"], parse: quotedList },
  { name: known.subjectProvinces, path: ["subject", "provinces"], parse: quotedList },
  { name: known.subjectLocalities, path: ["subject", "localities"], parse: quotedList },
  { name: known.subjectPostalCodes, path: ["subject", "postalCodes"], parse: quotedList },
  { name: known.subjectStreetAddresses, path: ["subject", "streetAddresses"], parse: quotedList },
  { name: known.subjectSerialNumber, path: ["subject", "serialNumber"], parse: verbatim },

  { name: "cert-manager.io/duration", path: ["duration"], parse: verbatim },
  { name: "cert-manager.io/renew-before", path: ["renewBefore"], parse: verbatim },
  { name: "cert-manager.io/renew-before-percentage", path: ["renewBeforePercentage"], parse: wholeNumber },
  { name: "cert-manager.io/usages", path: ["usages"], parse: commaList },
  { name: "cert-manager.io/revision-history-limit", path: ["revisionHistoryLimit"], parse: wholeNumber },
  { name: "cert-manager.io/secret-template", path: ["secretTemplate"], parse: json },

  { name: "cert-manager.io/private-key-algorithm", path: ["privateKey", "algorithm"], parse: verbatim },
  { name: "cert-manager.io/private-key-encoding", path: ["privateKey", "encoding"], parse: verbatim },
  { name: "cert-manager.io/private-key-size", path: ["privateKey", "size"], parse: wholeNumber },
  {
    name: "cert-manager.io/private-key-rotation-policy",
    path: ["privateKey", "rotationPolicy"],
    parse: verbatim,
  },
];
