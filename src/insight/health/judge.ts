import { timestamp } from "../../time/clock.js";
import { expiryOf } from "./expiry.js";
import type { Facts, HealthCause } from "./facts.js";
import { type Health, reasons } from "./reasons.js";
import { renewalChecks } from "./renewal-checks.js";
import { useChecks } from "./use-checks.js";

/** One thing that is amiss. */
export interface HealthFinding extends HealthCause {
  readonly health: Exclude<Health, "healthy">;
}

/** How a Certificate stands. `status`, `explain`, the page and the metrics all show this. */
export interface Verdict {
  readonly health: Health;
  /** When it stops working if nobody acts. Nothing while there is no certificate. */
  readonly expires: Date | undefined;
  /** Problems first. The first finding is the one to show. */
  readonly findings: readonly HealthFinding[];
}

/** A verdict as `-o json` and the page have it. */
export interface VerdictJson extends Omit<Verdict, "expires"> {
  readonly expires?: string;
}

/** A verdict with its time as Kubernetes writes one. */
export function verdictJson({ health, expires, findings }: Verdict): VerdictJson {
  return { health, expires: expires && timestamp(expires), findings };
}

const checks = [...renewalChecks, ...useChecks];

/** The one judge of a Certificate's health. It reads typed fields only, never a message. */
export function judge(facts: Facts, now: Date): Verdict {
  const findings: HealthFinding[] = [];
  for (const check of checks) {
    const cause = check(facts, now);
    if (!cause || findings.some(({ reason }) => reason === cause.reason)) continue;
    findings.push({ health: reasons[cause.reason].health, ...cause });
  }
  findings.sort((a, b) => Number(b.health === "problem") - Number(a.health === "problem"));
  return { health: findings[0]?.health ?? "healthy", expires: expiryOf(facts), findings };
}
