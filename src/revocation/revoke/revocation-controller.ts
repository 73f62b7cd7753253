import { isDeepStrictEqual } from "node:util";
import {
  CertificateRevocation,
  type CertificateRevocationStatus,
  DEFAULT_MAX_WAIT,
  WORKING,
} from "../../api/certloom/certificate-revocation.js";
import { alreadySays, type Condition, conditionPatch } from "../../api/condition.js";
import { keyOf, type ObjectRef } from "../../api/object.js";
import type { Outcome } from "../../runtime/controller.js";
import { watch } from "../../runtime/watch.js";
import { DAY, later, SECOND, timestamp } from "../../time/clock.js";
import { parseDuration } from "../../time/duration.js";
import { createRequests, type Dependencies, scopeOf } from "./dependencies.js";
import {
  certificatesOfKeys,
  coversWholeKey,
  planRevocation,
  RevocationRefusal,
  withReplacements,
} from "./plan.js";
import { readyOf, revocationId, revocationProgress } from "./progress.js";
import type { RevocationTarget } from "./target.js";

const LONGEST_WAIT = DAY;

/** Hundreds of requests may change within moments, and not each change is worth a write. */
const REPORT_EVERY = 2 * SECOND;

type Report = Omit<CertificateRevocationStatus, "conditions"> & { readonly ready: Condition };

/** Adds the controller that turns a CertificateRevocation into RevocationRequests, and reports on them. */
export function addCertificateRevocationController(dependencies: Dependencies): void {
  const { runtime, requests } = dependencies;
  const { store, clock, events } = runtime;
  const revocations = runtime.cache(CertificateRevocation, { mayBeForbidden: true });
  const requestsOf = requests.index(({ spec }) => (spec.revocation ? [spec.revocation.id] : []));

  const reportedAt = new Map<string, Date>();

  function request(revocation: CertificateRevocation, targets: readonly RevocationTarget[]): Promise<number> {
    const { namespace, name } = revocation.metadata;
    const { reason, immediate, maxWait = DEFAULT_MAX_WAIT } = revocation.spec;
    const id = revocationId(revocation);
    const waitUntil = timestamp(later(clock.now(), Math.min(parseDuration(maxWait), LONGEST_WAIT)));
    return createRequests(dependencies, id, targets, {
      reason,
      immediate,
      waitUntil,
      revocation: { namespace, name, id },
    });
  }

  async function report(revocation: CertificateRevocation, { ready, ...fields }: Report): Promise<undefined> {
    const { metadata, status } = revocation;
    const condition = { ...ready, observedGeneration: metadata.generation };
    if (alreadySays(revocation, condition) && isDeepStrictEqual(status?.certificates, fields.certificates))
      return;

    const patch = conditionPatch(revocation, condition, clock.now());
    await store.patch(
      CertificateRevocation,
      metadata,
      { ...patch, status: { ...patch.status, ...fields } },
      { subresource: "status" },
    );
    const { reason = "", message = "" } = ready;
    if (ready.status === "True") events.normal(revocation, reason, message);
    else if (reason !== WORKING) events.warning(revocation, reason, message);
  }

  /** No key is replaced until the status is written, so after a crash the same keys are chosen again. */
  async function begin(revocation: CertificateRevocation): Promise<Report> {
    try {
      const problems = CertificateRevocation.validateSpec(revocation).map(({ message }) => message);
      if (problems.length > 0) throw new RevocationRefusal("InvalidSpec", problems.join("; "));
      const plan = await planRevocation(
        scopeOf(dependencies, revocation.metadata.namespace),
        revocation.spec,
      );
      await request(revocation, plan.targets);
      return {
        ...revocationProgress(requestsOf(revocationId(revocation))),
        withoutHistory: !plan.historyWasRead,
      };
    } catch (error) {
      if (!(error instanceof RevocationRefusal)) throw error;
      const ready: Condition = {
        type: "Ready",
        status: "False",
        reason: error.reason,
        message: error.message,
      };
      return { ready, total: 0, revoked: 0, certificates: [] };
    }
  }

  /** An issuance that was under way at the start may have certified an old key once more. */
  async function requestLatecomers(revocation: CertificateRevocation): Promise<number> {
    if (!coversWholeKey(revocation.spec)) return 0;
    const scope = scopeOf(dependencies, revocation.metadata.namespace);
    const known = requestsOf(revocationId(revocation)).map(({ spec }) => spec);
    const serials = new Set(known.map(({ serial }) => serial));
    const found = await certificatesOfKeys(
      scope,
      known.map((spec) => spec.publicKeySha256),
    );
    return await request(
      revocation,
      await withReplacements(
        scope,
        found.filter(({ serial }) => !serials.has(serial)),
      ),
    );
  }

  async function reconcile(ref: ObjectRef): Promise<Outcome> {
    const revocation = revocations.get(ref);
    if (!revocation) return void reportedAt.delete(keyOf(ref));
    const ready = readyOf(revocation);
    if (!ready) return await report(revocation, await begin(revocation));

    const own = requestsOf(revocationId(revocation));
    // Requests go when their certificates expire. The outcome stays as it was.
    if (ready.status === "True" || (own.length === 0 && ready.reason !== WORKING)) return;
    const progress = revocationProgress(own);
    const isEnding = ready.reason === WORKING && progress.ready.reason !== WORKING;
    if (isEnding && (await requestLatecomers(revocation)) > 0) return;

    const now = clock.now();
    const againAt = later(reportedAt.get(keyOf(ref)) ?? new Date(0), REPORT_EVERY);
    if (progress.ready.reason === WORKING && now < againAt) return { againAt };
    reportedAt.set(keyOf(ref), now);
    return await report(revocation, progress);
  }

  runtime.controller({
    name: "certificaterevocations",
    longRunning: true,
    watches: [watch(revocations), watch(requests, ({ spec }) => (spec.revocation ? [spec.revocation] : []))],
    reconcile,
  });
}
