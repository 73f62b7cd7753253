import { SERVED, type ServedCheck, type ServedReason, servedReasons } from "../../api/certloom/served.js";
import type { Condition } from "../../api/condition.js";
import { certificateLabel, type ParsedCertificate } from "../../pki/index.js";
import { earliest, timestamp } from "../../time/clock.js";
import { type CheckedServer, placeLabel, type UnknownPlace } from "./places.js";
import type { ProbeResult } from "./probe.js";

/** What was seen at one place. */
export interface Observation {
  readonly place: CheckedServer;
  readonly result: ProbeResult;
}

const MOST_NAMED = 5;

/** The result of checking a Certificate's places. */
export interface ServedReport {
  readonly condition: Condition;
  readonly details: ServedCheck;
}

/** Sums up the observations. A stale place outweighs those of which nothing is known. */
export function servedReport(
  current: ParsedCertificate,
  observations: readonly Observation[],
  unknownPlaces: readonly UnknownPlace[],
): ServedReport {
  const stale = observations.flatMap(({ place, result }) =>
    "leaf" in result && result.leaf.fingerprint !== current.fingerprint
      ? {
          source: place.source,
          message: `${placeLabel(place)} presents ${describe(result.leaf)}`,
          expires: result.leaf.notAfter,
        }
      : [],
  );
  const unreachable = observations.flatMap(({ place, result }) =>
    "failure" in result
      ? { source: place.source, message: `${placeLabel(place)} cannot be checked: ${result.failure}` }
      : [],
  );

  const report = (reason: ServedReason, faults: ServedCheck["faults"]): ServedReport => {
    // No count and no addresses while all is well, or every Pod that comes or goes would cost a write.
    const words =
      listed(faults.map(({ message }) => message)) || "Every place presents the current certificate";
    const message = `${words} (current serial ${current.serialNumber})`;
    return {
      condition: { type: SERVED, status: servedReasons[reason], reason, message },
      details: {
        serial: current.serialNumber,
        staleExpires: earliest(stale.map(({ expires }) => expires)),
        faults: faults.slice(0, MOST_NAMED).map(({ source, message }) => ({ source, message })),
      },
    };
  };

  if (stale.length > 0) return report("Stale", stale);
  if (unknownPlaces.length + unreachable.length === 0) return report("Current", []);
  const worst = unknownPlaces.find(({ reason }) => reason === "Misconfigured") ?? unknownPlaces[0];
  return report(worst?.reason ?? "Unreachable", [...unknownPlaces, ...unreachable]);
}

/** When the first of the presented certificates expires, if any was seen. */
export function servedExpiry(observations: readonly Observation[]): Date | undefined {
  const times = observations.flatMap(({ result }) => ("leaf" in result ? result.leaf.notAfter : []));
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
