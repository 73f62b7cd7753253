import * as z from "zod";
import { ipBytes, rangeBytes } from "../../pki/ip-address.js";
import { subjectFromLiteral } from "../../pki/subject-text.js";
import { patternRule, readableBy, withRules } from "../schema/rule.js";

/** RFC 5280 allows a common name 64 characters, and CAs count them as bytes. */
export const commonName = withRules(z.string(), [
  {
    message: "must be at most 64 bytes long: put a longer name in spec.dnsNames alone",
    cel: "size(bytes(self)) <= 64",
    holds: (value) => Buffer.byteLength(value) <= 64,
  },
]);

/** A distinguished name as text. CEL can check only its beginning. */
export const literalSubject = withRules(z.string().max(4096), [
  {
    message: "must be an RFC 4514 subject, such as CN=web,O=Example",
    cel: 'self.matches(r"^ *([-A-Za-z0-9.]+ *=|$)")',
    ...readableBy((value: string) => value && subjectFromLiteral(value), "is not an RFC 4514 subject"),
  },
]);

/** Private CAs sign names that are not valid in DNS, so this requires only what X.509 can encode. */
export const dnsName = withRules(z.string().max(255), [
  patternRule("^[ -~]+$", "must be a name in ASCII: write an international one in punycode (xn--)"),
]);

/** A domain or mailbox in a name constraint. An empty one stands for all. */
export const constrainedName = withRules(z.string().max(255), [
  patternRule("^[ -~]*$", "must be ASCII: write an international name in punycode (xn--)"),
]);

/** An IP address. CEL's `isIP` refuses IPv4 written as IPv6, which cert-manager takes. */
export const ipAddressField = withRules(z.string().max(64), [
  {
    message: "must be an IP address, such as 192.0.2.1 or 2001:db8::1",
    cel: 'isIP(self) || (self.lowerAscii().startsWith("::ffff:") && isIP("64::" + self.substring(7)))',
    holds: readableBy(ipBytes, "").holds,
  },
]);

/** A range of IP addresses. */
export const ipRangeField = withRules(z.string().max(64), [
  {
    message: "must be an IP range, such as 10.0.0.0/8",
    cel: "isCIDR(self)",
    holds: readableBy(rangeBytes, "").holds,
  },
]);

/** An absolute URI, as RFC 5280, section 4.2.1.6, demands. */
export const uri = withRules(z.string().max(2048), [
  patternRule(
    "^[A-Za-z][-+.A-Za-z0-9]*:[!-~]+$",
    "must be a URI with a scheme, in ASCII and without blanks, such as spiffe://example.com/web",
  ),
]);

/** A bare mailbox. */
export const emailAddress = withRules(z.string().max(254), [
  patternRule(
    String.raw`^[-!#-'*+./=?^-~A-Z0-9]+@[-.\w]+$`,
    "must be a bare email address in ASCII, such as ops@example.com",
  ),
]);

/** A dotted object identifier. */
export const objectIdentifier = withRules(z.string().max(256), [
  patternRule(
    "^([01][.][1-3]?[0-9]|2[.][0-9]+)([.][0-9]+)*$",
    "must be a dotted object identifier, such as 1.3.6.1.4.1.311.20.2.3",
  ),
]);
