import * as z from "zod";
import { flag, requiredText, text, textList } from "../schema/fields.js";
import { among, anyOf, filled, implies, not, present } from "../schema/predicate.js";
import { type Rule, withRules } from "../schema/rule.js";
import * as syntax from "./name-syntax.js";

/**
 * The API server estimates a CEL rule's cost from the longest list that the schema allows, so lists need a
 * limit.
 */
function listOf<Item extends z.ZodType>(item: Item, most = 1000): z.ZodOptional<z.ZodArray<Item>> {
  return z.array(item).max(most).optional();
}

const subject = z.object({
  organizations: textList("Organizations (O)."),
  organizationalUnits: textList("Organizational units (OU)."),
  countries: textList("Countries (C)."),
  provinces: textList("States or provinces (ST)."),
  localities: textList("Cities (L)."),
  streetAddresses: textList("Street addresses."),
  postalCodes: textList("Postal codes."),
  serialNumber: text("The subject's serial number, which is not the certificate's."),
});

const otherName = z.object({
  oid: syntax.objectIdentifier.describe("The name's type, as a dotted object identifier."),
  utf8Value: requiredText("The name, which is encoded as a UTF8String."),
});

const subtrees = z.object({
  dnsDomains: listOf(syntax.constrainedName).describe("DNS domains, each with all names below it."),
  ipRanges: listOf(syntax.ipRangeField).describe("Ranges of IP addresses, in CIDR notation."),
  emailAddresses: listOf(syntax.constrainedName).describe("Mailboxes, or the domains of mailboxes."),
  uriDomains: listOf(syntax.constrainedName).describe("Domains of the hosts in URIs."),
});

const nameConstraints = withRules(
  z.object({
    critical: flag("Marks the extension as critical."),
    permitted: subtrees.optional().describe("The names that the CA may sign."),
    excluded: subtrees.optional().describe("The names that the CA may not sign, even if they are permitted."),
  }),
  [{ message: "must have permitted or excluded", ...anyOf(present("permitted"), present("excluded")) }],
);

/** The fields of a Certificate's spec that say whom it is for. */
export const nameFields = {
  commonName: syntax.commonName
    .optional()
    .describe("The subject's common name (CN). TLS clients look at `dnsNames` instead."),
  subject: subject.optional().describe("The subject's attributes other than the common name."),
  literalSubject: syntax.literalSubject
    .optional()
    .describe("The whole subject as an RFC 4514 string, in place of `subject` and `commonName`."),
  dnsNames: listOf(syntax.dnsName, 10_000).describe("DNS names, which may begin with `*.`."),
  ipAddresses: listOf(syntax.ipAddressField, 10_000).describe("IPv4 and IPv6 addresses."),
  uris: listOf(syntax.uri).describe("URIs, such as SPIFFE identities."),
  emailAddresses: listOf(syntax.emailAddress).describe("Email addresses."),
  otherNames: listOf(otherName).describe("Names of other types, such as a user principal name."),
  nameConstraints: nameConstraints.optional().describe("For a CA: limits on the names that it may sign."),
};

const NAMING_FIELDS = [
  "dnsNames",
  "commonName",
  "ipAddresses",
  "uris",
  "emailAddresses",
  "otherNames",
  "literalSubject",
];
const subjectFields = subject.keyof().options.map((field) => filled(`subject.${field}`));

/** The rules that tie those fields together. */
export const nameRules: readonly Rule<unknown>[] = [
  {
    message: `must have at least one of ${NAMING_FIELDS.join(", ")}`,
    ...anyOf(...NAMING_FIELDS.map(filled)),
  },
  {
    field: "literalSubject",
    message: "cannot be set together with spec.commonName or spec.subject: put them into the literal",
    ...implies(filled("literalSubject"), not(anyOf(filled("commonName"), ...subjectFields))),
  },
  {
    field: "nameConstraints",
    message: "needs spec.isCA to be true",
    ...implies(present("nameConstraints"), among("isCA", [true])),
  },
];
