import { annotations } from "../api/cert-manager/annotations.js";
import type { Certificate } from "../api/cert-manager/certificate.js";
import { secretOf } from "../api/cert-manager/certificate.js";
import { CertificateRequest } from "../api/cert-manager/certificate-request.js";
import { withoutNewKeyConditions } from "../api/certloom/new-key.js";
import { conditionOf, isTrue } from "../api/condition.js";
import { Secret } from "../api/kubernetes/core.js";
import { APPROVER, policyWaitOf } from "../api/policy/approval.js";
import { DeviceError, RETRY_DEVICE } from "../authority/keys/device-driver.js";
import { createRequestWith, describeKey, isSlowKey } from "../pki/index.js";
import type { Outcome } from "../runtime/controller.js";
import type { Runtime } from "../runtime/runtime.js";
import { failedWith } from "../store/store-error.js";
import { HOUR, later, MINUTE, SECOND } from "../time/clock.js";
import { type Assessment, assess } from "./decide/assessment.js";
import type { Cause } from "./decide/cause.js";
import type { Step } from "./decide/next-step.js";
import type { Observed } from "./decide/observed.js";
import { type Allowances, usedAfter } from "./decide/reissue-limit.js";
import { changesSinceRequest, namesGranted } from "./decide/spec-changes.js";
import { withTrust } from "./issuer-ca.js";
import type { PendingKey } from "./keys/key-jobs.js";
import { type NextKeys, nextKeySecretName } from "./keys/next-keys.js";
import type { RelatedObjects } from "./related-objects.js";
import { report } from "./reporter.js";
import {
  draftRequest,
  nextRevision,
  type ReadRequest,
  readRequest,
  requestName,
  revisionOf,
} from "./request.js";
import type { SecretWriter } from "./secret/secret-writer.js";
import type { KeyPair } from "./secret/stored-secret.js";
import { temporaryPair } from "./secret/temporary-certificate.js";
import type { IssuanceProgress } from "./status.js";

/** What steps are taken with. */
export interface StepDependencies {
  readonly runtime: Runtime;
  readonly related: RelatedObjects;
  readonly keys: NextKeys;
  readonly writer: SecretWriter;
  readonly allowances: Allowances;
  readonly copiedAnnotationPrefixes: readonly string[];
}

/**
 * A CA in this process answers within milliseconds, and an ACME issuer within seconds. For this long, the issuance
 * is not shown in the status, and a key for our own CA is kept only in memory. That saves API writes.
 */
const QUIET_PERIOD = 20 * SECOND;

/** Nothing tells us when a quota or a policy lets a write through again. */
const RETRY_REFUSED_WRITE = MINUTE;

/** The writes of one reconcile of one Certificate. */
export class Steps {
  readonly #dependencies: StepDependencies;
  readonly #seen: Observed;
  readonly #certificate: Certificate;
  readonly #assessment: Assessment;
  readonly #signal: AbortSignal;
  /** What the Secret lacks, apart from its key pair. */
  #problem: Cause | undefined;

  constructor(dependencies: StepDependencies, seen: Observed, assessment: Assessment, signal: AbortSignal) {
    this.#dependencies = dependencies;
    this.#seen = seen;
    this.#certificate = seen.certificate;
    this.#assessment = assessment;
    this.#signal = signal;
  }

  async take(step: Step): Promise<Outcome> {
    if (step.kind === "store")
      return await this.#store(step.request, withTrust(step.pair, this.#seen.issuer.trust));
    const updated = await this.#updateSecret();
    if (updated && "pendingSince" in updated) return await this.#awaitKey(updated);
    this.#problem = updated;
    const outcome = await this.#advance(step);
    return outcome ?? (this.#problem?.reason === "SecretRefused" ? this.#tryLater() : undefined);
  }

  async #advance(step: Exclude<Step, { kind: "store" }>): Promise<Outcome> {
    const { keys, related } = this.#dependencies;
    switch (step.kind) {
      case "rest":
        await keys.release(this.#certificate);
        await this.#pruneHistory();
        await this.#report({ kind: "none" });
        related.secrets.forget(secretOf(this.#certificate));
        return undefined;
      case "hold":
        await this.#report({ kind: "held", obstacle: step.obstacle });
        return step.until && { againAt: step.until };
      case "backOff":
        await keys.release(this.#certificate);
        await this.#report({ kind: "unchanged" });
        return { againAt: step.until };
      case "request":
        return await this.#request().catch((error: unknown) => this.#awaitDevice(error));
      case "await":
        return await this.#await(step.request, step.message);
      case "discard":
        await keys.release(this.#certificate);
        await this.#deleteRequest(step.request.object);
        return undefined;
      case "fail":
        await this.#report({ kind: "failed", failure: step.failure, attempts: step.request.attempt });
        return undefined;
    }
  }

  async #request(): Promise<Outcome> {
    const { runtime, related, keys, copiedAnnotationPrefixes } = this.#dependencies;
    const { certificate, wanted, issuer } = this.#seen;
    if (await this.#secretIsOnItsWay()) return undefined;

    const key = await keys.obtain(this.#seen, this.#signal);
    if ("pendingSince" in key) return await this.#awaitKey(key);

    const { cause } = this.#assessment;
    const isReissue = cause && nextRevision(certificate) > 1;
    const keySecretName = nextKeySecretName(certificate);
    const draft = draftRequest(certificate, {
      name: requestName(certificate, (name) => related.isRequestNameTaken(certificate, name)),
      csr: await createRequestWith(wanted.profile, keys.signerOf(key), {
        encodeUsages: certificate.spec.encodeUsagesInRequest,
      }),
      keySecretName,
      requester: await related.identity.get(),
      copiedAnnotationPrefixes,
      allowanceUsedUntil: isReissue
        ? usedAfter(this.#seen.allowanceUsedUntil, cause, runtime.clock.now())
        : undefined,
    });

    try {
      // A second signature from our own CA costs nothing. Any other issuer is asked only for a key that survives a crash.
      if (!issuer.isFreeToRepeat) await keys.store(certificate, key, keySecretName);
      await this.#failIfAltered(await runtime.store.create(CertificateRequest, draft));
      return undefined;
    } catch (error) {
      if (!failedWith(error, "Invalid", "Forbidden")) throw error;
      related.identity.forget();
      const message = `The CertificateRequest cannot be made: ${error.message}`;
      await this.#report({ kind: "held", obstacle: { reason: "RequestRefused", message } });
      return this.#tryLater();
    }
  }

  /** A long wait is shown in the status. A burst of new Certificates with ordinary keys is spared that write. */
  async #awaitKey({ pendingSince }: PendingKey): Promise<Outcome> {
    const now = this.#dependencies.runtime.clock.now();
    const { key } = this.#seen.wanted;
    const quietUntil = later(pendingSince, QUIET_PERIOD);
    if (now < quietUntil) return { againAt: quietUntil, busy: true };

    const seemsReady = this.#assessment.defect && isTrue(this.#certificate, "Ready");
    if (seemsReady || isSlowKey(key)) {
      await this.#report({ kind: "requested", message: `Its ${describeKey(key)} key is being made` });
    }
    return { againAt: later(now, HOUR), busy: true };
  }

  async #awaitDevice(error: unknown): Promise<Outcome> {
    if (!(error instanceof DeviceError)) throw error;
    const message = `The key's device cannot be used: ${error.message}`;
    await this.#report({ kind: "held", obstacle: { reason: "KeyUnavailable", message } });
    return { againAt: later(this.#dependencies.runtime.clock.now(), RETRY_DEVICE) };
  }

  /** A request that differs from the spec is replaced at once, which is a loop if each one is altered on its way in. */
  async #failIfAltered(created: CertificateRequest): Promise<void> {
    const request = readRequest(created);
    const fields = changesSinceRequest(this.#certificate.spec, this.#seen.wanted, request);
    if (fields.length === 0) return;

    const message = `CertificateRequest ${created.metadata.name} was stored with another ${fields.join(", ")} than the Certificate has; make the Certificate agree with the admission policy or webhook that changes requests`;
    await this.#report({ kind: "failed", failure: { reason: "Failed", message }, attempts: request.attempt });
  }

  async #await(request: ReadRequest, message: string): Promise<Outcome> {
    const { runtime, keys } = this.#dependencies;
    const { certificate, issuer, nextKey } = this.#seen;
    const obstacle =
      issuer.obstacle ?? (policyWaitOf(request.object) && { reason: "AwaitingPolicy", message });
    const isOnlyQueued =
      issuer.isQuickToAnswer &&
      !obstacle &&
      runtime.enabled(APPROVER) &&
      !conditionOf(request.object, "Ready");
    const since = isOnlyQueued ? keys.heldSince(certificate) : undefined;
    const quietUntil = since && later(since, QUIET_PERIOD);
    if (quietUntil && runtime.clock.now() < quietUntil) return { againAt: quietUntil, busy: true };

    const keySecretName = request.object.metadata.annotations?.[annotations.privateKeySecretName];
    if (nextKey && keySecretName) await keys.store(certificate, nextKey, keySecretName);
    await this.#report({ kind: "requested", keySecretName, obstacle, message: obstacle?.message ?? message });
    return undefined;
  }

  async #store(request: ReadRequest, pair: KeyPair): Promise<Outcome> {
    const { runtime, related, keys, writer, allowances } = this.#dependencies;
    const certificate = this.#certificate;
    // Stop the reader from parsing the Secret that we are about to write: importing a key costs more than making it.
    related.secrets.forget(secretOf(certificate));
    const written = await writer.replace(certificate, pair, this.#seen.secret?.object);
    if (!written.secret) {
      await this.#report({ kind: "held", obstacle: written.problem });
      return this.#tryLater();
    }

    const secret = { object: written.secret, key: pair.key, pair };
    if (written.intact) related.secrets.remember(written.secret, secret);

    const now = runtime.clock.now();
    const revision = nextRevision(certificate);
    const after = assess(
      {
        ...this.#seen,
        certificate: withoutNewKeyConditions(certificate),
        secret,
        current: request,
        next: undefined,
      },
      now,
    );
    await report(runtime, certificate, {
      ...after,
      pair,
      problem: written.problem,
      progress: { kind: "none", revision },
    });

    const { cause } = this.#assessment;
    allowances.remember(certificate.metadata, request.allowanceUsedUntil);
    const why = cause ? ` (${cause.reason}): ${cause.message}` : "";
    runtime.events.routine(certificate, "Issuing", `Issued revision ${revision}${why}`);

    const { missing } = namesGranted(this.#seen.wanted.profile.names, pair.leaf);
    if (missing.length > 0)
      runtime.events.warning(certificate, "NamesMissing", `The issuer left out ${missing.join(", ")}`);

    // Delete it now: deleting it later would trigger one more reconcile, which would fetch the Secret again.
    await keys.release(certificate);
    return undefined;
  }

  /**
   * Makes the changes to the Secret that need no issuer. Resolves to what it still lacks, or to the key that it
   * waits for.
   */
  async #updateSecret(): Promise<Cause | PendingKey | undefined> {
    const { runtime, keys, writer } = this.#dependencies;
    const { certificate, secret, wanted, nextKey, issuer } = this.#seen;
    if (secret?.pair) {
      return this.#assessment.defect || issuer.isTrustUnknown
        ? undefined
        : (await writer.update(certificate, withTrust(secret.pair, issuer.trust), secret.object)).problem;
    }

    const wantsStandIn = certificate.metadata.annotations?.[annotations.issueTemporaryCertificate] === "true";
    if (!wantsStandIn || (await this.#secretIsOnItsWay())) return undefined;
    const key = nextKey ?? (await keys.obtain(this.#seen, this.#signal));
    if ("pendingSince" in key) return key;
    const standIn = await temporaryPair(wanted, key, runtime.clock.now());
    return (await writer.replace(certificate, standIn, secret?.object)).problem;
  }

  /** After a restore, the Secret may exist before our watch has seen it. The watch will then wake us. */
  async #secretIsOnItsWay(): Promise<boolean> {
    if (this.#seen.secret || this.#dependencies.related.secrets.cache.isPast(this.#certificate)) return false;
    return (await this.#dependencies.runtime.store.get(Secret, secretOf(this.#certificate))) !== undefined;
  }

  async #pruneHistory(): Promise<void> {
    const newestFirst = this.#dependencies.related
      .requestsOf(this.#certificate)
      .sort((a, b) => revisionOf(b) - revisionOf(a));
    for (const request of newestFirst.slice(this.#certificate.spec.revisionHistoryLimit ?? 1))
      await this.#deleteRequest(request);
  }

  async #deleteRequest({ metadata }: CertificateRequest): Promise<void> {
    await this.#dependencies.runtime.store.delete(CertificateRequest, metadata, { uid: metadata.uid });
  }

  #report(progress: IssuanceProgress): Promise<void> {
    const found = { ...this.#assessment, pair: this.#seen.secret?.pair, problem: this.#problem, progress };
    return report(this.#dependencies.runtime, this.#certificate, found);
  }

  #tryLater(): Outcome {
    return { againAt: later(this.#dependencies.runtime.clock.now(), RETRY_REFUSED_WRITE) };
  }
}
