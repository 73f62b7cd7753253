import type { RotatingReason } from "../api/certloom/rotation.js";
import type { CaPath } from "../authority/trust/published-trust.js";
import { certificateLabel } from "../pki/index.js";
import { later, timestamp } from "../time/clock.js";
import { trustDeadline } from "./advance.js";
import type { Count, Survey } from "./progress/survey.js";
import type { RotationRecord } from "./record.js";
import type { RotationSettings } from "./settings.js";

/** What `Rotating`, or an Event, says. */
export interface RotationMessage {
  readonly reason: RotatingReason;
  readonly message: string;
}

/** An old and a new CA often have one name, so the start of the fingerprint goes with it. */
export function caLabel([signer]: CaPath): string {
  return `${certificateLabel(signer)} (SHA-256 ${signer.fingerprint.slice(0, 8)})`;
}

/** What a step is about. */
export function aimOf({ step, active, next = active }: RotationRecord): RotationMessage {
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

/** The first of some objects that are behind, and how many more there are. */
export function firstOf({ first, count }: Count): string {
  return `${first?.text}${count > 1 ? ` and ${count - 1} more` : ""}`;
}

/** The aim of a step, how far it has come, and what it waits for. `deadline` is when it passes over holdouts. */
export function progressOf(
  record: RotationRecord,
  { total, awaited, passedOver }: Survey,
  { soak }: RotationSettings,
  deadline: Date | undefined,
): RotationMessage {
  const { reason, message } = aimOf(record);
  if (record.step === "Idle") return { reason, message: `${message}; left behind: ${firstOf(passedOver)}` };

  const parts = [`${message}: ${Math.max(0, total - awaited.count - passedOver.count)} of ${total} done`];
  if (awaited.first)
    parts.push(`waiting for ${firstOf(awaited)}${deadline ? `, until ${timestamp(deadline)}` : ""}`);
  if (passedOver.first) parts.push(`passing over ${firstOf(passedOver)}`);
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
