import type { Certificate, CertificateSpec } from "../../api/cert-manager/certificate.js";
import { DAY, MINUTE, SECOND } from "../../time/clock.js";
import { parseDuration } from "../../time/duration.js";
import { wasAnsweredWith } from "../request.js";
import type { KeyPair } from "../secret/stored-secret.js";
import type { Observed } from "./observed.js";
import { fitToWindows } from "./renewal-windows.js";

/** When to renew. */
export interface Renewal {
  readonly time: Date;
  /** No window of `spec.renewal` is open in time, so `time` is outside them. */
  readonly missesWindows?: boolean;
}

/** However early the spec asks for renewal, a certificate lasts this long, or a tenth of its life. */
const SHORTEST_USE = 5 * MINUTE;

/** The stretch in which a certificate is of use, in milliseconds since the epoch. */
interface Life {
  readonly notBefore: number;
  /** Later than `notBefore` if the issuer backdates. */
  readonly issuedAt: number;
  /** The earliest expiry in the chain. */
  readonly expiry: number;
}

/** When a key pair should be replaced; never, if renewal is disabled. */
export function renewalOf(seen: Observed, pair: KeyPair, now: Date): Renewal | undefined {
  const { spec } = seen.certificate;
  if (spec.renewal?.policy === "Disabled") return undefined;

  const life = lifeOf(seen, pair);
  const ours = timeBySpec(spec, life, seen.wanted.duration);
  const suggested = suggestedTime(seen, pair, life);
  const isExplicit = spec.renewBefore !== undefined || spec.renewBeforePercentage !== undefined;
  const cutShort = pair.firstToExpire !== pair.leaf;
  const chosen =
    suggested === undefined ? ours : isExplicit || cutShort ? Math.min(ours, suggested) : suggested;

  // We cannot see whether an external issuer has a newer CA. Renewing again and again as the old CA nears its end
  // would be a loop.
  const caExpiryIsUnknown = cutShort && !seen.issuer.caExpiry;
  const shortestUse = caExpiryIsUnknown
    ? SHORTEST_USE
    : Math.min(SHORTEST_USE, (life.expiry - life.issuedAt) / 10);
  const due = Math.min(life.expiry, Math.max(chosen, life.issuedAt + Math.max(SECOND, shortestUse)));

  const windows = spec.renewal?.windows ?? [];
  if (windows.length === 0) return { time: wholeSeconds(due) };
  const fitted = fitToWindows(
    windows,
    { earliest: (life.issuedAt + due) / 2, due, expiry: life.expiry },
    now.getTime(),
  );
  return { time: wholeSeconds(fitted ?? due), missesWindows: fitted === undefined };
}

function lifeOf({ current }: Observed, { leaf, firstToExpire }: KeyPair): Life {
  const notBefore = leaf.notBefore.getTime();
  const answer = current?.answer;
  const answeredAt = answer?.kind === "issued" && wasAnsweredWith(current, leaf) ? answer.at : undefined;
  return {
    notBefore,
    issuedAt: Math.max(notBefore, answeredAt?.getTime() ?? 0),
    expiry: firstToExpire.notAfter.getTime(),
  };
}

function timeBySpec(spec: CertificateSpec, { notBefore, issuedAt, expiry }: Life, askedFor: number): number {
  const lifetime = expiry - notBefore;
  const usable = expiry - issuedAt;
  const share = spec.renewBeforePercentage ? (lifetime * spec.renewBeforePercentage) / 100 : lifetime / 3;
  const before = spec.renewBefore ? parseDuration(spec.renewBefore) : share;

  // `renewBefore` was chosen for the requested lifetime. If the CA gave a shorter one, `renewBefore` may be longer
  // than all of it.
  const gotLess = usable < askedFor * 0.99;
  const leavesTooLittle =
    before >= usable || (gotLess && spec.renewBefore !== undefined && before > usable * 0.9);
  return expiry - (leavesTooLittle ? usable / 3 : before);
}

/** A moment in the window that the ACME server suggests (RFC 9773, 4.2): random, yet the same after a restart. */
function suggestedTime({ certificate }: Observed, { leaf }: KeyPair, life: Life): number | undefined {
  const { suggestedWindow, lastChecked } = certificate.status?.acme?.ari ?? {};
  const isOfEarlierCertificate = lastChecked !== undefined && Date.parse(lastChecked) < life.issuedAt;
  if (!suggestedWindow || isOfEarlierCertificate) return undefined;

  const start = Date.parse(suggestedWindow.start);
  const end = Math.min(Date.parse(suggestedWindow.end), life.expiry);
  const chance = Number.parseInt(leaf.fingerprint.slice(0, 8), 16) / 2 ** 32;
  return start < end ? start + (end - start) * chance : undefined;
}

function wholeSeconds(time: number): Date {
  return new Date(Math.floor(time / SECOND) * SECOND);
}

/** Whether the certificate in the status has less than a day, or a tenth of its life, left. Its renewal then goes first. */
export function isCloseToExpiry({ status }: Certificate, now: Date): boolean {
  const notAfter = Date.parse(status?.notAfter ?? "");
  const life = notAfter - Date.parse(status?.notBefore ?? "");
  return notAfter - now.getTime() < Math.max(DAY, life / 10);
}
