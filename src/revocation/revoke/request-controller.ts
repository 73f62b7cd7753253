import { Certificate } from "../../api/cert-manager/certificate.js";
import { CERT_MANAGER_GROUP, fullIssuerRef } from "../../api/cert-manager/issuer-ref.js";
import { CertificateRevocation } from "../../api/certloom/certificate-revocation.js";
import {
  answerOf,
  isAnswered,
  isDue,
  REPLACED,
  RevocationRequest,
  revokedCondition,
} from "../../api/certloom/revocation-request.js";
import { alreadySays, type Condition, conditionOf, conditionPatch, isTrue } from "../../api/condition.js";
import { keyOf, type ObjectRef } from "../../api/object.js";
import type { Outcome } from "../../runtime/controller.js";
import { watch } from "../../runtime/watch.js";
import { DAY, earliest, later, SECOND } from "../../time/clock.js";
import type { Dependencies } from "./dependencies.js";
import { readyOf, revocationId } from "./progress.js";
import { awaitsNewKey, replace } from "./replacement.js";

/** An external issuer that can revoke says within moments that it has begun. */
const ANSWER_WITHIN = 15 * SECOND;

/** When the issuer was first free to revoke. */
function dueSince(request: RevocationRequest): Date {
  const { metadata, spec } = request;
  const replacedAt = isTrue(request, REPLACED)
    ? conditionOf(request, REPLACED)?.lastTransitionTime
    : undefined;
  return new Date((spec.immediate ? metadata.creationTimestamp : replacedAt) ?? spec.waitUntil);
}

/** A tenant may cause requests that no issuer ever answers, in a namespace whose quota is not its own. */
const ORPHAN_LIFETIME = 7 * DAY;

/** When a request goes that no revocation waits for. A failure on deletion stays, as nothing else shows it. */
function endOfOrphan(request: RevocationRequest): Date {
  const { spec } = request;
  const hasEnded =
    isTrue(request, REPLACED) && (spec.revocation ? isAnswered(request) : isTrue(request, "Revoked"));
  if (hasEnded) return new Date(0);
  const last = Date.parse(spec.waitUntil) + ORPHAN_LIFETIME;
  return new Date(Math.min(Date.parse(spec.notAfter), last));
}

/**
 * Adds the operator's part of a RevocationRequest: it bars the key, has the certificate replaced, and
 * revokes what a CA of ours recorded. Any other certificate is left to its issuer's controller.
 */
export function addRequestController({ runtime, revoked, requests }: Dependencies): void {
  const { store, clock, log } = runtime;
  const certificates = runtime.cache(Certificate);
  const revocations = runtime.cache(CertificateRevocation, { mayBeForbidden: true });
  const waitingFor = requests.index((request) =>
    isTrue(request, REPLACED) ? [] : (request.spec.replace ?? []).map(keyOf),
  );
  const askedBy = requests.index(({ spec }) => (spec.revocation ? [spec.revocation.id] : []));
  const forKey = requests.index(({ spec }) => [`${spec.revocation?.id} ${spec.publicKeySha256}`]);

  /** The revocation that asked for a request, unless it was deleted or changed. */
  function askerOf({ spec }: RevocationRequest): CertificateRevocation | undefined {
    const found = spec.revocation && revocations.get(spec.revocation);
    return found && revocationId(found) === spec.revocation?.id ? found : undefined;
  }

  async function record(request: RevocationRequest, condition: Condition): Promise<RevocationRequest> {
    if (alreadySays(request, condition)) return request;
    const patch = conditionPatch(request, condition, clock.now());
    return await store.patch(RevocationRequest, request.metadata, patch, { subresource: "status" });
  }

  async function revokeIfDue(request: RevocationRequest): Promise<RevocationRequest> {
    const { serial, reason, notAfter, caPublicKeySha256, pem, issuerRef } = request.spec;
    const now = clock.now();
    if (isAnswered(request) || !isDue(request, now)) return request;

    const { kind, group, name } = fullIssuerRef(issuerRef);
    if (caPublicKeySha256) {
      await revoked.revocations.revoke(caPublicKeySha256, [
        { serial, reason, revokedAt: now, notAfter: new Date(notAfter) },
      ]);
      log.info(
        { serial, reason, namespace: request.spec.namespace, issuer: `${kind}/${name}` },
        "certificate revoked",
      );
      return await record(request, revokedCondition("Revoked", `Revoked by ${kind} ${name}`));
    }
    if (!pem) {
      const message = "A self-signed certificate cannot be revoked; take it out of the clients that trust it";
      return await record(request, revokedCondition("Unsupported", message));
    }
    if (answerOf(request) || now < later(dueSince(request), ANSWER_WITHIN)) return request;
    const message = `The controller of ${kind}.${group} has not taken it up, and may be unable to revoke; revoke it at the CA itself`;
    return group === CERT_MANAGER_GROUP && runtime.enabled(RevocationRequest.plural)
      ? request
      : await record(request, revokedCondition("NotAnswered", message));
  }

  async function advanceReplacement(request: RevocationRequest): Promise<RevocationRequest> {
    if (isTrue(request, REPLACED)) return request;
    const users = (request.spec.replace ?? [])
      .flatMap((ref) => certificates.get(ref) ?? [])
      .filter(({ metadata }) => !metadata.deletionTimestamp);
    const isBeingReplaced = (caKey: string): boolean =>
      forKey(`${request.spec.revocation?.id} ${caKey}`).some(awaitsNewKey);
    const isRevoked = isTrue(request, "Revoked");
    return await record(request, await replace(runtime, request, users, isRevoked, isBeingReplaced));
  }

  /** The requests that may be waiting for this one, because it replaces a CA. */
  function behind({ spec }: RevocationRequest): RevocationRequest[] {
    const isOfCa = spec.replace?.some((ref) => certificates.get(ref)?.spec?.isCA);
    return isOfCa && spec.revocation ? askedBy(spec.revocation.id).filter(awaitsNewKey) : [];
  }

  async function reconcile(ref: ObjectRef): Promise<Outcome> {
    let request = requests.get(ref);
    if (!request) return undefined;
    const { spec, metadata } = request;
    const asker = askerOf(request);
    if (asker && !readyOf(asker)) return undefined;

    if (spec.barsKey && !revoked.revocations.isCompromised(spec.publicKeySha256))
      await revoked.revocations.markCompromised([spec.publicKeySha256], clock.now());
    request = await advanceReplacement(await revokeIfDue(request));

    const now = clock.now();
    const isDone = isTrue(request, "Revoked") && isTrue(request, REPLACED);
    const expiry = asker ? new Date(spec.notAfter) : endOfOrphan(request);
    if (now >= expiry) {
      if (!isTrue(request, "Revoked") && now < new Date(spec.notAfter))
        log.warn(
          { serial: spec.serial, namespace: spec.namespace, cause: answerOf(request)?.message },
          "gave up a revocation",
        );
      await store.delete(RevocationRequest, ref, { uid: metadata.uid });
      return undefined;
    }
    const coming = isDone ? [] : [new Date(spec.waitUntil), later(dueSince(request), ANSWER_WITHIN)];
    const againAt = earliest([expiry, ...coming.filter((time) => time > now)]) ?? expiry;
    // `certloom local --once` sees the wait for servers through.
    return { againAt, busy: conditionOf(request, REPLACED)?.reason === "NotServed" };
  }

  const refs = (found: readonly RevocationRequest[]): ObjectRef[] => found.map(({ metadata }) => metadata);
  runtime.controller({
    name: "revocationrequests-replacement",
    // Those that are at work together share their writes to the lists of what is revoked.
    concurrency: 64,
    watches: [
      watch(requests),
      watch(requests, (request) => refs(behind(request)), {
        when: (before, after) => awaitsNewKey(before) !== awaitsNewKey(after),
      }),
      watch(certificates, ({ metadata }) => refs(waitingFor(keyOf(metadata)))),
      watch(revocations, (revocation) => refs(askedBy(revocationId(revocation))), {
        when: (before, after) => revocationId(before) !== revocationId(after) || !readyOf(before),
      }),
      watch(revoked.cache, () => []),
    ],
    reconcile,
  });
}
