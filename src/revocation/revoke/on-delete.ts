import { Certificate } from "../../api/cert-manager/certificate.js";
import { REVOKE_ON_DELETE } from "../../api/certloom/certificate-revocation.js";
import type { ObjectRef } from "../../api/object.js";
import { watch } from "../../runtime/watch.js";
import { timestamp } from "../../time/clock.js";
import { createRequests, type Dependencies, scopeOf } from "./dependencies.js";
import { planDeletion } from "./plan.js";

const isWanted = ({ metadata }: Certificate): boolean => metadata.annotations?.[REVOKE_ON_DELETE] === "true";
const isHeld = ({ metadata }: Certificate): boolean =>
  metadata.finalizers?.includes(REVOKE_ON_DELETE) ?? false;

/** Adds the controller that holds an annotated Certificate until the revocation of its certificates is asked for. */
export function addRevocationOnDelete(dependencies: Dependencies): void {
  const { runtime, requests } = dependencies;
  const certificates = runtime.cache(Certificate);

  async function hold({ metadata }: Certificate, isToHold: boolean): Promise<void> {
    const others = (metadata.finalizers ?? []).filter((name) => name !== REVOKE_ON_DELETE);
    const finalizers = isToHold ? [...others, REVOKE_ON_DELETE] : others;
    await runtime.store.patch(Certificate, metadata, {
      metadata: { resourceVersion: metadata.resourceVersion, finalizers },
    });
  }

  async function reconcile(ref: ObjectRef): Promise<void> {
    const certificate = certificates.get(ref);
    if (!certificate) return;
    const { deletionTimestamp, namespace, uid = "" } = certificate.metadata;
    const isToHold = isWanted(certificate) && !deletionTimestamp;
    if (isToHold === isHeld(certificate)) return;

    if (isWanted(certificate) && deletionTimestamp) {
      const targets = await planDeletion(scopeOf(dependencies, namespace), certificate);
      const waitUntil = timestamp(runtime.clock.now());
      await createRequests(dependencies, uid, targets, {
        reason: "cessationOfOperation",
        immediate: true,
        waitUntil,
      });
    }
    await hold(certificate, isToHold);
  }

  runtime.controller({
    name: "revoke-on-delete",
    // Those that are at work together share one reading of the history.
    concurrency: 64,
    longRunning: true,
    watches: [
      watch(certificates, (each) => (isWanted(each) || isHeld(each) ? [each.metadata] : [])),
      watch(requests, () => []),
    ],
    reconcile,
  });
}
