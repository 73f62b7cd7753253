import { SERVED, type ServedReason, servedReasons, servedSuffix } from "../../api/certloom/served.js";
import type { Condition } from "../../api/condition.js";
import { certificateLabel, type ParsedCertificate } from "../../pki/index.js";
import { earliest, timestamp } from "../../time/clock.js";
import { type Gap, type Place, placeLabel } from "./places.js";
import type { Sighting } from "./probe.js";

/** What was seen at one place. */
export interface Finding {
  readonly place: Place;
  readonly sighting: Sighting;
}

const MOST_NAMED = 5;

/** The `Served` condition. A stale place outweighs those of which nothing is known. */
export function servedCondition(
  current: ParsedCertificate,
  findings: readonly Finding[],
  gaps: readonly Gap[],
): Condition {
  const condition = (reason: ServedReason, message: string): Condition => ({
    type: SERVED,
    status: servedReasons[reason],
    reason,
    message: message + servedSuffix(current.serialNumber),
  });

  const stale = findings.flatMap(({ place, sighting }) =>
    "leaf" in sighting && sighting.leaf.fingerprint !== current.fingerprint
      ? `${placeLabel(place)} presents ${describe(sighting.leaf)}`
      : [],
  );
  const unreachable = findings.flatMap(({ place, sighting }) =>
    "failure" in sighting ? `${placeLabel(place)} cannot be checked: ${sighting.failure}` : [],
  );
  const unknown = [...gaps.map(({ message }) => message), ...unreachable];

  if (stale.length > 0) return condition("Stale", listed(stale));
  if (unknown.length > 0) return condition(gaps[0]?.reason ?? "Unreachable", listed(unknown));
  // No count and no addresses, or every Pod that comes or goes would cost a write.
  return condition("Current", "Every place presents the current certificate");
}

/** When the first of the presented certificates expires, if any was seen. */
export function servedExpiry(findings: readonly Finding[]): Date | undefined {
  const times = findings.flatMap(({ sighting }) => ("leaf" in sighting ? sighting.leaf.notAfter : []));
  return earliest(times);
}

/** The server chooses these words, so their length is capped. */
function describe(leaf: ParsedCertificate): string {
  const label = certificateLabel(leaf).slice(0, 120);
  return `${label} with serial ${leaf.serialNumber.slice(0, 42)}, which expires at ${timestamp(leaf.notAfter)}`;
}

function listed(lines: readonly string[]): string {
  const more = lines.length > MOST_NAMED ? [`and ${lines.length - MOST_NAMED} more`] : [];
  return [...lines.slice(0, MOST_NAMED), ...more].join("; ");
}
