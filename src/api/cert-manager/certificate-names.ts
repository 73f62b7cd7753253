import * as z from "zod";
import { flag, text, textList } from "../schema/fields.js";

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
  oid: text("The name's type, as a dotted object identifier."),
  utf8Value: text("The name, which is encoded as a UTF8String."),
});

const subtrees = z.object({
  dnsDomains: textList("DNS domains, each with all names below it."),
  ipRanges: textList("Ranges of IP addresses, in CIDR notation."),
  emailAddresses: textList("Mailboxes, or the domains of mailboxes."),
  uriDomains: textList("Domains of the hosts in URIs."),
});

const nameConstraints = z.object({
  critical: flag("Marks the extension as critical."),
  permitted: subtrees.optional().describe("The names that the CA may sign."),
  excluded: subtrees.optional().describe("The names that the CA may not sign, even if they are permitted."),
});

/** The fields of a Certificate's spec that say whom it is for. */
export const nameFields = {
  commonName: text(
    "The subject's common name (CN), of at most 64 bytes. TLS clients look at `dnsNames` instead.",
  ),
  subject: subject.optional().describe("The subject's attributes other than the common name."),
  literalSubject: text("The whole subject as an RFC 4514 string, in place of `subject` and `commonName`."),
  dnsNames: textList("DNS names, which may begin with `*.`."),
  ipAddresses: textList("IPv4 and IPv6 addresses."),
  uris: textList("URIs, such as SPIFFE identities."),
  emailAddresses: textList("Email addresses."),
  otherNames: z.array(otherName).optional().describe("Names of other types, such as a user principal name."),
  nameConstraints: nameConstraints.optional().describe("For a CA: limits on the names that it may sign."),
};
