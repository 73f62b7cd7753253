import { Challenge } from "../../../api/acme/challenge.js";
import type { Outcome } from "../../../runtime/controller.js";
import { messageOf } from "../../../runtime/log.js";
import type { Store } from "../../../store/store.js";
import { failedWith } from "../../../store/store-error.js";
import { HOUR, later } from "../../../time/clock.js";
import { ProviderSetupError, ThrottledError } from "../dns01/provider.js";
import { FINALIZERS, hasFailed, isHeld } from "../states.js";
import { writeStatus } from "../write-status.js";
import type { ChallengeDependencies } from "./dependencies.js";

/** How long a deleted Challenge is held for a service that fails. */
const PATIENCE = HOUR;

/** Cleans up after a Challenge and removes its finalizer. It needs neither the issuer nor the Order. */
export async function release(
  { runtime, solver, latest, inTurn }: ChallengeDependencies,
  signal: AbortSignal,
): Promise<Outcome> {
  const { clock, events, store } = runtime;
  try {
    await inTurn(() => solver.cleanUp(latest(), signal));
  } catch (error) {
    signal.throwIfAborted();
    const challenge = latest();
    const givingUp = isHopeless(challenge, error, clock.now());
    const { type, dnsName } = challenge.spec;
    const outcome = givingUp ? "may be left behind" : "could not be removed yet";
    events.warning(
      challenge,
      "CleanUpError",
      `The ${type} answer for ${dnsName} ${outcome}: ${messageOf(error)}`,
    );

    if (!givingUp && error instanceof ThrottledError) return { againAt: error.retryAt };
    if (!givingUp) throw error;
  }

  // A failed Challenge stays to be looked at. Any other is about to be deleted.
  if (hasFailed(latest()))
    await writeStatus(store, Challenge, latest(), { presented: false, processing: false });

  await removeFinalizer(store, latest());
  return undefined;
}

/** The Order deletes a Challenge at about this time. That conflict is no reason to clean up again. */
async function removeFinalizer(store: Store, { metadata }: Challenge): Promise<void> {
  const { resourceVersion, uid } = metadata;
  const finalizers = metadata.finalizers?.filter((finalizer) => !FINALIZERS.includes(finalizer));
  try {
    await store.patch(Challenge, metadata, { metadata: { resourceVersion, finalizers } });
  } catch (error) {
    if (!failedWith(error, "Conflict", "NotFound")) throw error;
    const current = await store.get(Challenge, metadata);
    if (current && current.metadata.uid === uid && isHeld(current)) await removeFinalizer(store, current);
  }
}

/** Whether the clean-up can never succeed, so that keeping the finalizer is of no use. */
function isHopeless(
  { metadata: { deletionTimestamp }, status }: Challenge,
  error: unknown,
  now: Date,
): boolean {
  if (error instanceof ProviderSetupError) return true;
  if (!deletionTimestamp) return false;
  return !status?.presented || later(new Date(deletionTimestamp), PATIENCE) < now;
}
