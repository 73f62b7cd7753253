import type { RenewalWindow } from "../../api/cert-manager/certificate-renewal.js";
import { parseCron, type Span, windowsAround } from "../../time/cron.js";
import { parseDuration } from "../../time/duration.js";

/** The times that bound a renewal, in milliseconds since the epoch. */
export interface RenewalBounds {
  /** Renewing before this would waste too much of the certificate. */
  readonly earliest: number;
  /** When it would be renewed if there were no windows. */
  readonly due: number;
  readonly expiry: number;
}

/**
 * When to renew, given the renewal windows. If a window is open at the due time, renew then. Otherwise use the first
 * window after it, or failing that the last one before it. Returns nothing if no window opens in time.
 */
export function fitToWindows(
  windows: readonly RenewalWindow[],
  { earliest, due, expiry }: RenewalBounds,
  now: number,
): number | undefined {
  const atDue = related(windows, due);
  const earlier = atDue.latest
    .filter(({ end }) => +end > earliest)
    .map(({ start }) => Math.max(+start, earliest));
  const outside = atDue.nextStart < expiry || earlier.length === 0 ? atDue.nextStart : Math.max(...earlier);
  const planned = atDue.isOpen ? due : outside;

  const atNow = related(windows, now);
  const time = planned > now || atNow.isOpen ? planned : atNow.nextStart;
  return time < expiry ? time : undefined;
}

function related(
  windows: readonly RenewalWindow[],
  time: number,
): { latest: Span[]; isOpen: boolean; nextStart: number } {
  const spans = windows.map(({ cron, timezone, windowDuration }) =>
    windowsAround(parseCron(cron, timezone), parseDuration(windowDuration), new Date(time)),
  );
  const latest = spans.flatMap((span) => span.latest ?? []);
  return {
    latest,
    isOpen: latest.some(({ end }) => +end > time),
    nextStart: Math.min(...spans.map(({ next }) => next?.start.getTime() ?? Infinity)),
  };
}
