import { Certificate } from "../../../api/cert-manager/certificate.js";
import { conditionOf } from "../../../api/condition.js";
import { type RotationPlan, rotationState, type StagedIssuer } from "../../../rotation/index.js";
import type { Store } from "../../../store/store.js";
import { later, SECOND, sleep, systemClock } from "../../../time/clock.js";
import { formatDuration } from "../../../time/duration.js";
import { printable } from "../../output/print.js";

const POLL = SECOND;

/**
 * Prints a line for each change of a rotation. Returns whether it finished in time, with no object missing a
 * deadline.
 */
export async function followRotation(
  store: Store,
  staged: StagedIssuer,
  { outgoing, renew }: RotationPlan,
  timeout: number | undefined,
): Promise<boolean> {
  const deadline = timeout === undefined ? undefined : later(systemClock.now(), timeout);
  let printed = "";
  let hasBegun = false;

  for (;;) {
    const { isIdle, signer, needsKeyPair, hasOverdue, condition } = await rotationState(store, staged);
    hasBegun ||= !isIdle || signer !== outgoing;
    if (hasBegun && isIdle && condition?.reason === "Idle") {
      const word = signer === outgoing ? "Undone" : hasOverdue ? "Ended" : "Done";
      process.stdout.write(`${word}: ${printable(condition.message ?? "")}\n`);
      return word === "Done";
    }

    const issuing =
      !hasBegun && renew ? conditionOf(await store.get(Certificate, renew.metadata), "Issuing") : undefined;
    if (issuing?.status === "False") throw new Error(`the new CA was not issued: ${issuing.message}`);
    // The new key pair that the operator asks for after `--now` is already on its way.
    const isNoNews = condition?.reason === "Idle" || (renew && needsKeyPair);
    const shown = issuing ?? (isNoNews ? undefined : condition);
    const line = shown ? `${issuing ? "New CA" : shown.reason}: ${shown.message}` : printed;
    if (line !== printed) process.stdout.write(`${printable(line)}\n`);
    printed = line;

    if (deadline && systemClock.now() >= deadline) {
      process.stderr.write(
        `The rotation is not done after ${formatDuration(timeout ?? 0)}; it goes on by itself.\n`,
      );
      return false;
    }
    await sleep(systemClock, POLL);
  }
}
