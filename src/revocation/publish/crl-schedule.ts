import type { CrlRecord } from "../../authority/revocation/crl-record.js";
import type { Certificates } from "../../pki/index.js";
import { later, MINUTE, SECOND } from "../../time/clock.js";

/** A client whose clock is behind ours would refuse a new CRL, and with it every certificate of the CA. */
const BACKDATING = MINUTE;

/** The number and the dates of a CRL. */
export type Edition = Pick<CrlRecord, "number" | "thisUpdate" | "nextUpdate">;

const wholeSeconds = (milliseconds: number): number => Math.floor(milliseconds / SECOND) * SECOND;

/** The CRL to sign at `now`, after `previous`. */
export function nextEdition(previous: Edition | undefined, now: Date, duration: number): Edition {
  const signedAt = new Date(wholeSeconds(now.getTime()));
  return {
    // The time keeps the number rising even after the record was deleted, or restored from a backup.
    number: Math.max((previous?.number ?? 0) + 1, now.getTime()),
    thisUpdate: later(signedAt, -BACKDATING),
    nextUpdate: later(signedAt, wholeSeconds(duration)),
  };
}

/**
 * When a CRL is to be signed again though nothing has changed: after a third of its life.
 * One that was signed for another duration is due at once.
 */
export function refreshTime({ thisUpdate, nextUpdate }: Edition, duration: number): Date {
  const signedAt = later(thisUpdate, BACKDATING);
  const life = nextUpdate.getTime() - signedAt.getTime();
  return life === wholeSeconds(duration) ? later(signedAt, life / 3) : thisUpdate;
}

/** Whether an issuer other than `issuer` has the key of a record's CA. */
export function hasOtherHolder({ issuers }: CrlRecord, issuer: string): boolean {
  return Object.entries(issuers).some(([other, role]) => other !== issuer && role !== "replaced");
}

/** The certificates to record for a CA. Issuers that share a key must not undo each other, so the newer wins. */
export function pathToRecord(
  record: CrlRecord | undefined,
  issuer: string,
  path: Certificates,
): Certificates {
  if (!record) return path;
  const isSame =
    path.length === record.path.length && path.every(({ der }, at) => record.path[at]?.der.equals(der));
  const yields = hasOtherHolder(record, issuer) && path[0].notBefore <= record.path[0].notBefore;
  return isSame || yields ? record.path : path;
}
