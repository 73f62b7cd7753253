import { BlockList, isIP } from "node:net";

/** Clouds serve credentials at link-local addresses, and AWS at one more. */
const REFUSED = new BlockList();
REFUSED.addSubnet("169.254.0.0", 16, "ipv4");
REFUSED.addSubnet("fe80::", 10, "ipv6");
REFUSED.addAddress("fd00:ec2::254", "ipv6");

/** Whether an IP address must not be reached where a tenant chose it. */
export function isRefusedAddress(address: string): boolean {
  return address.includes("%") || REFUSED.check(address, isIP(address) === 6 ? "ipv6" : "ipv4");
}
