import type { RotatingReason } from "../../../api/certloom/rotation.js";
import type { CaPath, RotationRecord } from "../../../api/certloom/rotation-record.js";
import { certificateLabel } from "../../../pki/index.js";
import { later, timestamp } from "../../../time/clock.js";
import { trustDeadline } from "./advance.js";
import type { Settings } from "./settings.js";
import type { Survey } from "./survey.js";

/** What `Rotating`, or an Event, says. */
export interface Verdict {
  readonly reason: RotatingReason;
  readonly message: string;
}

/** How the message ends while the issuer's Secret still holds a stolen CA. */
export const DISTRUSTED = "is distrusted; put a new key pair there";

/** An old and a new CA often have one name, so the start of the fingerprint goes with it. */
export function caLabel([signer]: CaPath): string {
  return `${certificateLabel(signer)} (SHA-256 ${signer.fingerprint.slice(0, 8)})`;
}

/** What a step is about. */
export function aimOf({ step, active, next = active }: RotationRecord): Verdict {
  switch (step) {
    case "Idle":
      return { reason: "Idle", message: `Signing with ${caLabel(active)}` };
    case "Trust":
      return { reason: "Trust", message: `Adding ${caLabel(next)} beside the CA that signs` };
    case "Reissue":
      return { reason: "Reissue", message: `Re-issuing with ${caLabel(active)}` };
    case "Retire":
      return { reason: "Retire", message: "Letting the old certificates go out of use" };
    case "Remove":
      return { reason: "Retire", message: "Removing the old CA" };
  }
}

/** The aim of a step, how far it has come, and what it waits for. */
export function progressOf(
  record: RotationRecord,
  { total, waitingFor }: Survey,
  { soak }: Settings,
): Verdict {
  const { reason, message } = aimOf(record);
  const parts = [`${message}: ${Math.max(0, total - waitingFor.length)} of ${total} done`];

  const [first, ...others] = waitingFor;
  if (first) parts.push(`waiting for ${first}${others.length > 0 ? ` and ${others.length} more` : ""}`);
  if (record.soakingSince) {
    const end = later(record.soakingSince, soak);
    const isCutShort = record.next && trustDeadline(record) < end;
    const until = isCutShort
      ? `${timestamp(trustDeadline(record))}, as the old CA expires soon`
      : timestamp(end);
    parts.push(`soaking until ${until}`);
  }
  return { reason, message: parts.join("; ") };
}
