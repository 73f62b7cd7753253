import { fullIssuerRef } from "../api/cert-manager/issuer-ref.js";
import {
  answerOf,
  isAnswered,
  isDue,
  RevocationRequest,
  type RevokedReason,
  revokedCondition,
} from "../api/certloom/revocation-request.js";
import { alreadySays, conditionPatch } from "../api/condition.js";
import { resourceName } from "../api/kind.js";
import { keyOf, type ObjectRef } from "../api/object.js";
import { reasonCode } from "../pki/revocation.js";
import type { Outcome } from "../runtime/controller.js";
import { watch } from "../runtime/watch.js";
import { type Backoff, backoffDelay } from "../time/backoff.js";
import { later, MINUTE, SECOND } from "../time/clock.js";
import { Calls, type Result } from "./calls.js";
import { causeOf, errorDetails, PermanentError } from "./errors.js";
import { type IssuerController, subjectOf } from "./issuer-controller.js";
import { checkedSpec } from "./issuer-kinds.js";
import { SecretReads } from "./secret-reads.js";
import type { Setup } from "./setup.js";

/** A temporary error never ends the retries, because the certificate would stay valid. */
const RETRY: Backoff = { first: SECOND, longest: 5 * MINUTE };

/** Adds the controller that answers the RevocationRequests in `namespace` by the issuer's `revoke`. */
export function addRevocationController(
  setup: Setup,
  issuers: readonly IssuerController[],
  namespace: string,
): void {
  const { runtime, options } = setup;
  const { store, clock, log } = runtime;
  const requests = runtime.cache(RevocationRequest, { namespace, mayBeForbidden: true });
  const calls = new Calls<void>(clock, setup.timeout);
  const secrets = new SecretReads(runtime, setup.secrets);
  const failures = new Map<string, number>();

  /** The issuer of a request that is ours and still open. */
  function addressOf(request: RevocationRequest) {
    const { spec } = request;
    if (isAnswered(request) || !spec.pem) return undefined;
    const { group, kind, name } = fullIssuerRef(spec.issuerRef);
    const ofKind = issuers.find((each) => each.kind.group === group && each.kind.kind === kind);
    if (!ofKind) return undefined;
    const ref = { name, namespace: ofKind.kind.namespaced ? spec.namespace : undefined };
    return {
      ofKind,
      ref,
      key: `${resourceName(ofKind.kind)}/${keyOf(ref)}`,
      label: `${kind} ${name}`,
      pem: spec.pem,
    };
  }

  async function answer(
    request: RevocationRequest,
    reason: RevokedReason,
    message: string,
  ): Promise<undefined> {
    const condition = revokedCondition(reason, message);
    if (alreadySays(request, condition)) return;
    await store.patch(RevocationRequest, request.metadata, conditionPatch(request, condition, clock.now()), {
      subresource: "status",
    });
  }

  async function follow(request: RevocationRequest, issuer: string, result: Result<void>): Promise<Outcome> {
    const { metadata, spec } = request;
    const about = { serial: spec.serial, reason: spec.reason, namespace: spec.namespace, issuer };
    if ("value" in result) {
      await answer(request, "Revoked", `Revoked by ${issuer}`);
      log.info(about, "certificate revoked");
      return forget(metadata);
    }
    const { error } = result;
    const message = `${issuer} did not revoke it: ${causeOf(error)}`;
    log.warn(about, message);
    if (error instanceof PermanentError) {
      await answer(request, error.details.reason === "Unsupported" ? "Unsupported" : "Failed", message);
      return forget(metadata);
    }
    await answer(request, "Pending", message);
    const count = (failures.get(keyOf(metadata)) ?? 0) + 1;
    failures.set(keyOf(metadata), count);
    calls.settle(metadata);
    return { againAt: later(clock.now(), errorDetails(error).retryAfter ?? backoffDelay(RETRY, count)) };
  }

  function forget(ref: ObjectRef): undefined {
    calls.drop(ref);
    secrets.forget(ref);
    failures.delete(keyOf(ref));
  }

  async function reconcile(ref: ObjectRef): Promise<Outcome> {
    const request = requests.get(ref);
    const address = request && addressOf(request);
    if (!request || !address) return forget(ref);
    const { spec, metadata } = request;
    if (!isDue(request, clock.now())) return { againAt: new Date(spec.waitUntil) };

    const { ofKind, label, pem } = address;
    const issuer = ofKind.cache.get(address.ref);
    if (!issuer)
      return await answer(request, "Pending", `${label} was not found; create it again, and it will revoke`);
    if (await options.ignoreIssuer?.(issuer)) return forget(ref);

    const subject = `${metadata.uid}/${subjectOf(issuer)}`;
    const progress = calls.progress(ref, subject);
    if (progress === "running") return calls.underWay;
    if (progress) return await follow(request, label, progress);

    const obstacle = ofKind.obstacle(issuer);
    if (obstacle) return await answer(request, "Pending", `${label} is not Ready: ${obstacle}`);
    if (!answerOf(request)) await answer(request, "Pending", `${label} is revoking it`);

    const revocation = {
      certificate: pem,
      serial: spec.serial,
      reason: spec.reason,
      reasonCode: reasonCode(spec.reason),
    };
    const run = async (signal: AbortSignal): Promise<void> => {
      const context = secrets.context(ref, setup.namespaceOf(issuer), signal);
      await options.revoke?.(revocation, checkedSpec(ofKind.kind, issuer), context);
    };
    calls.start(ref, { subject, lane: address.key, run });
    return calls.underWay;
  }

  const waitingFor = requests.index((request) => [addressOf(request)?.key ?? []].flat());
  // Our own reports must not wake a request, or they would undo its backoff.
  const when = (before: RevocationRequest, after: RevocationRequest): boolean =>
    isDue(before, clock.now()) !== isDue(after, clock.now());
  const issuerWatches = issuers.map(({ kind, cache }) =>
    watch(
      cache,
      (issuer) =>
        waitingFor(`${resourceName(kind)}/${keyOf(issuer.metadata)}`).map(({ metadata }) => metadata),
      { optional: true },
    ),
  );
  runtime.controller({
    name: RevocationRequest.plural,
    watches: [calls, secrets.watch, watch(requests, undefined, { when }), ...issuerWatches],
    reconcile,
  });
}
