import { isIP } from "node:net";
import ipaddr from "ipaddr.js";
import { malformed } from "./der.js";
import { PkiError } from "./pki-error.js";

type Address = ipaddr.IPv4 | ipaddr.IPv6;

function unmapped(address: Address): Address {
  return address instanceof ipaddr.IPv6 && address.isIPv4MappedAddress() ? address.toIPv4Address() : address;
}

/** The library also takes zones and short or octal IPv4 forms, which a certificate cannot mean. */
function parse(text: string): Address {
  if (!isIP(text) || text.includes("%")) throw new PkiError(`${JSON.stringify(text)} is not an IP address`);
  // The library reads ::1.2.3.4 as ::ffff:1.2.3.4, which is another address.
  return unmapped(ipaddr.parse(text.replace(/^::(?=\d+\.)/, "0::")));
}

/** The 4 or 16 bytes of an address. `::ffff:1.2.3.4` is the IPv4 address. */
export function ipBytes(address: string): Buffer {
  return Buffer.from(parse(address).toByteArray());
}

/** The canonical text of an address (RFC 5952). */
export function ipText(bytes: Buffer): string {
  if (bytes.length !== 4 && bytes.length !== 16) throw malformed();
  return unmapped(ipaddr.fromByteArray([...bytes])).toString();
}

/** One spelling for each address, so that equal texts mean equal bytes. */
export function normaliseIp(address: string): string {
  return parse(address).toString();
}

function parseRange(cidr: string): [Address, number] {
  const [, text = "", prefix] = /^(.+)\/(\d{1,3})$/.exec(cidr) ?? [];
  const address = prefix === undefined ? undefined : parse(text);
  if (!address || Number(prefix) > address.toByteArray().length * 8) {
    throw new PkiError(`${JSON.stringify(cidr)} is not an IP range such as 10.0.0.0/8`);
  }
  return [address, Number(prefix)];
}

/** A CIDR range as a name constraint holds it: the network, then the mask. */
export function rangeBytes(cidr: string): Buffer {
  const [address, prefix] = parseRange(cidr);
  const family = address.kind() === "ipv4" ? ipaddr.IPv4 : ipaddr.IPv6;
  const parts = [
    family.networkAddressFromCIDR(`${address}/${prefix}`),
    family.subnetMaskFromPrefixLength(prefix),
  ];
  return Buffer.from(parts.flatMap((part) => part.toByteArray()));
}

/** The reverse of `rangeBytes`. */
export function rangeText(bytes: Buffer): string {
  const size = bytes.length / 2;
  const maskBits = [...bytes.subarray(size)].map((byte) => byte.toString(2)).join("");
  return `${ipText(bytes.subarray(0, size))}/${maskBits.replaceAll("0", "").length}`;
}

/** Whether an address lies in a CIDR range. */
export function isInRange(address: string, cidr: string): boolean {
  const [candidate, [network, prefix]] = [parse(address), parseRange(cidr)];
  return candidate.kind() === network.kind() && candidate.match(network, prefix);
}
