import { keyOf, type ObjectRef } from "../../api/object.js";
import { CLOCK_SKEW, later, MINUTE } from "../../time/clock.js";
import type { Cause } from "./cause.js";

/**
 * Each re-issue has a cost in time, and the costs may add up to this much more than the time that has passed. That
 * allows a burst and then a slow, steady rate, so no loop can flood an issuer.
 */
const ALLOWANCE = 25 * MINUTE;

/** Five in a row, then one in five minutes. */
const COST_OF_REPAIR = 5 * MINUTE;

/** What a person asks for, by an edit or a renewal: 25 in a row, then one a minute. */
const COST_OF_WISH = MINUTE;

/** The reasons that come from the Secret having been changed or deleted. */
const REPAIRS = new Set([
  "DoesNotExist",
  "MissingData",
  "InvalidKeyPair",
  "InvalidCertificate",
  "SecretOverwritten",
]);

/** Renewal on the timer is free: `renewalTime` keeps it from looping. */
function costOf({ reason }: Cause): number {
  if (reason === "Renewing") return 0;
  return isRepair(reason) ? COST_OF_REPAIR : COST_OF_WISH;
}

/** Whether a reason to issue means that something else has been at the Secret. */
export function isRepair(reason: string): boolean {
  return REPAIRS.has(reason);
}

/** When a re-issue for `cause` is allowed, if not now. */
export function limitedUntil(usedUntil: Date | undefined, cause: Cause, now: Date): Date | undefined {
  const cost = costOf(cause);
  const allowedAt = usedUntil && cost > 0 ? later(usedUntil, cost - ALLOWANCE) : now;
  return allowedAt > now ? allowedAt : undefined;
}

/** How far ahead the allowance is used up after a re-issue for `cause`, if at all. */
export function usedAfter(usedUntil: Date | undefined, cause: Cause, now: Date): Date | undefined {
  const after = later(usedUntil && usedUntil > now ? usedUntil : now, costOf(cause));
  return after > now ? after : undefined;
}

/**
 * How far ahead each Certificate has used up its allowance. That is noted on its request, which outlasts a
 * restart. It is remembered too, in case the request is deleted.
 */
export class Allowances {
  readonly #usedUntil = new Map<string, Date>();

  /** `noted` is what the request of the present revision says. */
  usedUntil(certificate: ObjectRef, noted: Date | undefined, now: Date): Date | undefined {
    const used = noted ?? this.#usedUntil.get(keyOf(certificate));
    // A time further ahead than the whole allowance was worked out before the clock was set back, so it is ignored.
    return used && used <= later(now, ALLOWANCE + CLOCK_SKEW) ? used : undefined;
  }

  remember(certificate: ObjectRef, usedUntil: Date | undefined): void {
    if (usedUntil) this.#usedUntil.set(keyOf(certificate), usedUntil);
    else this.forget(certificate);
  }

  forget(certificate: ObjectRef): void {
    this.#usedUntil.delete(keyOf(certificate));
  }
}
