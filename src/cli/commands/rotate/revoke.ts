import { CertificateRevocation } from "../../../api/certloom/certificate-revocation.js";
import { isTrue } from "../../../api/condition.js";
import { keyOf } from "../../../api/object.js";
import { type RotationPlan, revocationsFor, type StagedIssuer } from "../../../rotation/index.js";
import { messageOf } from "../../../runtime/log.js";
import type { Store } from "../../../store/store.js";
import { failedWith } from "../../../store/store-error.js";
import { MINUTE } from "../../../time/clock.js";
import { printable } from "../../output/print.js";
import { followRevocation } from "../revoke/follow.js";
import { printOutcome } from "../revoke/report.js";

const TIME_TO_REVOKE = 2 * MINUTE;

/** Asks the parent CAs to revoke a plan's compromised intermediates. Returns whether that succeeded. */
export async function revokeAtParent(
  store: Store,
  staged: StagedIssuer,
  plan: RotationPlan,
  waits: boolean,
): Promise<boolean> {
  let isWell = true;
  for (const draft of revocationsFor(staged, plan)) {
    try {
      const created = await store.create(CertificateRevocation, draft).catch(async (error: unknown) => {
        const earlier =
          failedWith(error, "AlreadyExists") && (await store.get(CertificateRevocation, draft.metadata));
        if (!earlier) throw error;
        return earlier;
      });
      process.stdout.write(
        `Revoking the old intermediate by CertificateRevocation ${keyOf(created.metadata)}\n`,
      );
      if (!waits) continue;
      const outcome = await followRevocation(store, created, TIME_TO_REVOKE);
      printOutcome(outcome);
      isWell &&= isTrue(outcome, "Ready");
    } catch (error) {
      // The rotation has already begun, so report the error and keep following it.
      process.stderr.write(`${printable(messageOf(error))}\n`);
      isWell = false;
    }
  }
  if (!isWell)
    process.stderr.write(
      "The old intermediate may still be good for all who trust its root: revoke it at its CA, or rotate the root.\n",
    );
  return isWell;
}
