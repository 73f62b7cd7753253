import type { ConfigMap } from "../../api/kubernetes/core.js";
import { isRevocationReason, type RevocationReason, type RevokedCertificate } from "../../pki/revocation.js";
import { SECOND } from "../../time/clock.js";
import { linesOf } from "./append-only-list.js";

/** A revoked certificate of one of our CAs. */
export interface RevocationEntry extends RevokedCertificate {
  /** When the certificate expires. Without this, it stays on the CRL for ever. */
  readonly notAfter?: Date;
}

/** Whether a reason says that a private key is in the wrong hands. */
export function isCompromise(reason: RevocationReason): boolean {
  return reason === "keyCompromise" || reason === "cACompromise";
}

const seconds = (time: Date): number => Math.floor(time.getTime() / SECOND);

/** `SERIAL REVOKED REASON [EXPIRES]`, with the times in Unix time. */
export function formatEntry({ serial, revokedAt, reason, notAfter }: RevocationEntry): string {
  return [serial, seconds(revokedAt), reason, ...(notAfter ? [seconds(notAfter)] : [])].join(" ");
}

/** The entry on a line, or nothing if the line is damaged. */
export function parseEntry(line: string): RevocationEntry | undefined {
  const [, serial, revoked, reason = "", expires] =
    /^((?:[0-9a-f]{2}){1,65}) (\d{1,11}) (\w+)(?: (\d{1,12}))?$/.exec(line) ?? [];
  if (!serial || !isRevocationReason(reason)) return undefined;
  const notAfter = expires === undefined ? undefined : new Date(Number(expires) * SECOND);
  return { serial, revokedAt: new Date(Number(revoked) * SECOND), reason, notAfter };
}

/** Stored objects are never changed, so what was worked out for one holds for as long as it is in use. */
const indexes = new WeakMap<ConfigMap, ReadonlyMap<string, string>>();

function indexOf(part: ConfigMap): ReadonlyMap<string, string> {
  const index =
    indexes.get(part) ?? new Map(linesOf(part).map((line) => [line.split(" ", 1)[0] ?? "", line]));
  indexes.set(part, index);
  return index;
}

/** The latest line of a list that starts with this word. */
export function findLine(parts: readonly ConfigMap[], word: string): string | undefined {
  const part = parts.findLast((each) => indexOf(each).has(word));
  return part && indexOf(part).get(word);
}
