import { annotations } from "../api/cert-manager/annotations.js";
import type { Certificate } from "../api/cert-manager/certificate.js";
import { CertificateRequest } from "../api/cert-manager/certificate-request.js";
import { Secret } from "../api/kubernetes/core.js";
import { keyOf, type ObjectRef } from "../api/object.js";
import { createRequest } from "../pki/index.js";
import type { Outcome } from "../runtime/controller.js";
import type { Runtime } from "../runtime/runtime.js";
import { failedWith } from "../store/store-error.js";
import type { Backoff } from "../time/backoff.js";
import { later, MINUTE, SECOND } from "../time/clock.js";
import { type Assessment, assess } from "./assessment.js";
import type { Cause } from "./cause.js";
import { NextKeys, nextKeySecretName } from "./next-keys.js";
import { nextStep, type Step } from "./next-step.js";
import type { Observed } from "./observed.js";
import { refusalOf } from "./refusals.js";
import { afterReissue } from "./reissue-limit.js";
import {
  draftRequest,
  nextRevision,
  type ReadRequest,
  readRequest,
  requestName,
  revisionOf,
} from "./request.js";
import { SecretWriter } from "./secret-writer.js";
import { namesGranted } from "./spec-changes.js";
import { type Progress, type Report, refusedStatus, statusOf } from "./status.js";
import { writeStatus } from "./status-writer.js";
import type { KeyPair } from "./stored-secret.js";
import { type Surroundings, secretOf } from "./surroundings.js";
import { temporaryPair } from "./temporary-certificate.js";
import { wantedBy } from "./wanted.js";

/** How Certificates are issued. */
export interface IssuanceOptions {
  /** The waits between failed attempts. */
  readonly backoff: Backoff;
  /** Whether a Secret is deleted with its Certificate. */
  readonly ownSecrets: boolean;
  readonly copiedAnnotationPrefixes: readonly string[];
}

/**
 * An issuer in this process answers within milliseconds. For this long, such an issuance is
 * not announced in the status, and a CA's key stays in memory: that saves three writes in nine.
 */
const QUIET_PERIOD = 3 * SECOND;

/** Nothing tells us when a quota or a policy lets a write through again. */
const RETRY_REFUSED_WRITE = MINUTE;

/** Looks at one Certificate, has `nextStep` decide, and takes that step. */
export class CertificateReconciler {
  readonly #runtime: Runtime;
  readonly #around: Surroundings;
  readonly #options: IssuanceOptions;
  readonly #keys: NextKeys;
  readonly #writer: SecretWriter;
  readonly #allowanceUsedUntil = new Map<string, Date>();

  constructor(runtime: Runtime, around: Surroundings, options: IssuanceOptions) {
    this.#runtime = runtime;
    this.#around = around;
    this.#options = options;
    this.#keys = new NextKeys(runtime.store, around.secrets);
    this.#writer = new SecretWriter(
      runtime.store,
      runtime.reader(Secret, (secret) => secret),
      options.ownSecrets,
    );
  }

  async reconcile(ref: ObjectRef, signal: AbortSignal): Promise<Outcome> {
    const certificate = this.#around.certificates.get(ref);
    if (!certificate || certificate.metadata.deletionTimestamp) {
      this.#keys.forget(ref);
      this.#allowanceUsedUntil.delete(keyOf(ref));
      return undefined;
    }

    const refusal = refusalOf(this.#around.standingOf(certificate));
    if (refusal) return await this.#refuse(certificate, refusal);

    const seen = await this.#observe(certificate);
    const now = this.#runtime.clock.now();
    const assessment = assess(seen, now);
    const step = nextStep(seen, assessment.cause, this.#options.backoff, now);

    const problem = step.kind === "store" ? undefined : await this.#tendSecret(seen, assessment, signal);
    const outcome = await this.#take(step, seen, { ...assessment, pair: seen.secret?.pair, problem }, signal);
    const times = [outcome?.againAt, assessment.renewal?.time, seen.secret?.pair?.firstToExpire.notAfter];
    if (problem?.reason === "SecretRefused") times.push(later(now, RETRY_REFUSED_WRITE));
    const [againAt] = times.flatMap((time) => (time && time > now ? [time] : [])).sort((a, b) => +a - +b);
    return againAt && { againAt, busy: outcome?.busy };
  }

  async #observe(certificate: Certificate): Promise<Observed> {
    const requests = this.#around.requestsOf(certificate);
    const [current, next] = [nextRevision(certificate) - 1, nextRevision(certificate)].map((revision) => {
      const request = requests.find((each) => revisionOf(each) === revision);
      return request && readRequest(request);
    });
    const secret = await this.#around.secrets.read(secretOf(certificate));
    return {
      certificate,
      wanted: wantedBy(certificate.spec),
      secret,
      issuer: await this.#around.issuers.stateFor(certificate),
      current,
      next,
      nextKey: next && (await this.#keys.find(certificate, next, secret)),
      allowanceUsedUntil: this.#allowanceUsedUntil.get(keyOf(certificate.metadata)),
    };
  }

  async #take(
    step: Step,
    seen: Observed,
    found: Omit<Report, "progress">,
    signal: AbortSignal,
  ): Promise<Outcome> {
    const { certificate } = seen;
    const report = (progress: Progress): Promise<boolean> =>
      this.#report(certificate, { ...found, progress });

    switch (step.kind) {
      case "rest":
        await this.#keys.release(certificate);
        await this.#pruneHistory(certificate);
        await report({ kind: "none" });
        this.#around.secrets.forget(secretOf(certificate));
        return undefined;
      case "hold":
        if (await report({ kind: "held", obstacle: step.obstacle })) this.#warn(certificate, step.obstacle);
        return step.until && { againAt: step.until };
      case "backOff":
        await this.#keys.release(certificate);
        await report({ kind: "unchanged" });
        return { againAt: step.until };
      case "request":
        return await this.#request(seen, report, signal);
      case "await":
        return await this.#await(seen, step.request, step.message, report);
      case "discard":
        await this.#keys.release(certificate);
        await this.#deleteRequest(step.request.object);
        return undefined;
      case "fail":
        await report({ kind: "failed", failure: step.failure, attempts: step.request.attempt });
        this.#warn(certificate, step.failure);
        return undefined;
      case "store":
        return await this.#store(seen, step.request, step.pair, found.cause, report);
    }
  }

  async #request(
    seen: Observed,
    report: (progress: Progress) => Promise<boolean>,
    signal: AbortSignal,
  ): Promise<Outcome> {
    const { store, clock } = this.#runtime;
    const { certificate, wanted, issuer } = seen;
    const { namespace } = certificate.metadata;

    // The Secret may be there, and its watch behind: it will wake us.
    if (!seen.secret && (await store.get(Secret, secretOf(certificate)))) return undefined;

    const key = await this.#keys.obtain(seen, () => clock.now(), signal);
    const keySecretName = nextKeySecretName(certificate);
    const draft = draftRequest(certificate, {
      name: requestName(certificate, (name) => this.#isOthersRequest(certificate, { namespace, name })),
      csr: createRequest(wanted.profile, key, { encodeUsages: certificate.spec.encodeUsagesInRequest }),
      keySecretName,
      copiedAnnotationPrefixes: this.#options.copiedAnnotationPrefixes,
    });

    try {
      // A second signature from our own CA costs nothing. Any other issuer is asked only for a key that survives a crash.
      if (issuer.localType !== "ca") await this.#keys.store(certificate, key, keySecretName);
      await store.create(CertificateRequest, draft);
      return undefined;
    } catch (error) {
      if (!failedWith(error, "Invalid", "Forbidden")) throw error;
      const obstacle = {
        reason: "RequestRefused",
        message: `The CertificateRequest cannot be made: ${error.message}`,
      };
      if (await report({ kind: "held", obstacle })) this.#warn(certificate, obstacle);
      return { againAt: later(clock.now(), RETRY_REFUSED_WRITE) };
    }
  }

  async #await(
    seen: Observed,
    request: ReadRequest,
    message: string,
    report: (progress: Progress) => Promise<boolean>,
  ): Promise<Outcome> {
    const { certificate, issuer, nextKey } = seen;
    const since = issuer.localType && !issuer.obstacle ? this.#keys.heldSince(certificate) : undefined;
    const quietUntil = since && later(since, QUIET_PERIOD);
    if (quietUntil && this.#runtime.clock.now() < quietUntil) return { againAt: quietUntil, busy: true };

    const keySecretName = request.object.metadata.annotations?.[annotations.privateKeySecretName];
    if (nextKey && keySecretName) await this.#keys.store(certificate, nextKey, keySecretName);

    const { obstacle } = issuer;
    const changed = await report({ kind: "requested", keySecretName, message: obstacle?.message ?? message });
    if (changed && obstacle) this.#warn(certificate, obstacle);
    return undefined;
  }

  async #store(
    seen: Observed,
    request: ReadRequest,
    pair: KeyPair,
    cause: Cause | undefined,
    report: (progress: Progress) => Promise<boolean>,
  ): Promise<Outcome> {
    const { certificate, wanted } = seen;
    const { clock, events } = this.#runtime;
    const { secret, problem } = await this.#writer.replace(certificate, pair, seen.secret?.object);
    if (!secret) {
      if (problem && (await report({ kind: "held", obstacle: problem }))) this.#warn(certificate, problem);
      return { againAt: later(clock.now(), RETRY_REFUSED_WRITE) };
    }

    const revision = nextRevision(certificate);
    const after = assess(
      { ...seen, secret: { object: secret, pair }, current: request, next: undefined },
      clock.now(),
    );
    await this.#report(certificate, { ...after, pair, problem, progress: { kind: "none", revision } });
    this.#keys.forget(certificate.metadata);

    if (cause && revision > 1) {
      this.#allowanceUsedUntil.set(
        keyOf(certificate.metadata),
        afterReissue(seen.allowanceUsedUntil, cause, clock.now()),
      );
    }
    events.normal(
      certificate,
      "Issuing",
      cause
        ? `Issued revision ${revision} (${cause.reason}): ${cause.message}`
        : `Issued revision ${revision}`,
    );
    const { missing } = namesGranted(wanted.profile.names, pair.leaf);
    if (missing.length > 0)
      events.warning(certificate, "NamesMissing", `The issuer left out ${missing.join(", ")}`);
    return undefined;
  }

  /** Does for the Secret what needs no issuer. Resolves to what it lacks nonetheless. */
  async #tendSecret(seen: Observed, { defect }: Assessment, signal: AbortSignal): Promise<Cause | undefined> {
    const { certificate, secret, wanted } = seen;
    const { clock } = this.#runtime;
    if (secret?.pair)
      return defect ? undefined : (await this.#writer.tend(certificate, secret.pair, secret.object)).problem;

    const wantsStandIn = certificate.metadata.annotations?.[annotations.issueTemporaryCertificate] === "true";
    if (!wantsStandIn || (!secret && (await this.#runtime.store.get(Secret, secretOf(certificate)))))
      return undefined;
    const key = seen.nextKey ?? (await this.#keys.obtain(seen, () => clock.now(), signal));
    return (
      await this.#writer.replace(certificate, await temporaryPair(wanted, key, clock.now()), secret?.object)
    ).problem;
  }

  async #refuse(certificate: Certificate, refusal: Cause): Promise<Outcome> {
    await this.#keys.release(certificate);
    const status = refusedStatus(certificate, refusal, this.#runtime.clock.now());
    if (await writeStatus(this.#runtime.store, certificate, status)) this.#warn(certificate, refusal);
    return undefined;
  }

  async #report(certificate: Certificate, report: Report): Promise<boolean> {
    const { store, clock } = this.#runtime;
    const changed = await writeStatus(store, certificate, statusOf(certificate, report, clock.now()));
    if (changed && report.problem) this.#warn(certificate, report.problem);
    if (changed && report.renewal?.missesWindows) {
      const message =
        "No window of spec.renewal.windows is open before the certificate expires, so it will be renewed outside them";
      this.#warn(certificate, { reason: "WindowError", message });
    }
    return changed;
  }

  async #pruneHistory(certificate: Certificate): Promise<void> {
    const newestFirst = this.#around.requestsOf(certificate).sort((a, b) => revisionOf(b) - revisionOf(a));
    for (const request of newestFirst.slice(certificate.spec.revisionHistoryLimit ?? 1))
      await this.#deleteRequest(request);
  }

  async #deleteRequest({ metadata }: CertificateRequest): Promise<void> {
    await this.#runtime.store.delete(CertificateRequest, metadata, { uid: metadata.uid });
  }

  #isOthersRequest(certificate: Certificate, ref: ObjectRef): boolean {
    const request = this.#around.requests.get(ref);
    const isNext = (each: CertificateRequest): boolean =>
      each === request && revisionOf(each) === nextRevision(certificate);
    return request !== undefined && !this.#around.requestsOf(certificate).some(isNext);
  }

  #warn(certificate: Certificate, { reason, message }: Cause): void {
    this.#runtime.events.warning(certificate, reason, message);
  }
}
