import { chainExpiryOf } from "../../api/certloom/issuance.js";
import { CA_CHANGED } from "../../api/certloom/rotation.js";
import { SERVED, servedCheckOf } from "../../api/certloom/served.js";
import { conditionOf, isTrue } from "../../api/condition.js";
import { DAY, earliest } from "../../time/clock.js";
import type { Facts } from "./facts.js";

/** How long before its end a certificate that nothing renews becomes a problem. */
const EXPIRY_WARNING = 21 * DAY;

/** Whether an end is near enough to warn of, or has passed. */
export function isNear(end: Date, now: Date): boolean {
  return end.getTime() - now.getTime() < EXPIRY_WARNING;
}

/** When the certificate itself ends, if there is one. */
export function ownExpiry({ certificate: { status } }: Facts): Date | undefined {
  return status?.notAfter ? new Date(status.notAfter) : undefined;
}

/** When the first CA above the certificate ends, if that is before the certificate does. */
export function chainExpiry(facts: Facts): Date | undefined {
  const { certificate, secret, ca } = facts;
  const signer = isTrue(certificate, CA_CHANGED) ? undefined : ca?.firstToExpire.notAfter;
  const first = earliest([typeof secret === "object" ? chainExpiryOf(secret) : undefined, signer]);
  const own = ownExpiry(facts);
  return first && own && first < own ? first : undefined;
}

/** When a certificate stops working if nobody acts: its own end, its chain's, or that of what a server presents. */
export function expiryOf(facts: Facts): Date | undefined {
  const { certificate } = facts;
  const isStale = conditionOf(certificate, SERVED)?.status === "False";
  const served = isStale ? servedCheckOf(certificate)?.staleExpires : undefined;
  return earliest([ownExpiry(facts), chainExpiry(facts), served]);
}
