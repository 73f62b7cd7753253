import type { Certificate } from "../api/cert-manager/certificate.js";
import { secretOf } from "../api/cert-manager/certificate.js";
import { Secret } from "../api/kubernetes/core.js";
import type { ObjectRef } from "../api/object.js";
import { publicKeySha256 } from "../authority/history/entry.js";
import type { KeyDevices } from "../authority/keys/devices.js";
import type { Outcome } from "../runtime/controller.js";
import { sampledGauge } from "../runtime/metrics.js";
import type { Runtime } from "../runtime/runtime.js";
import type { Backoff } from "../time/backoff.js";
import { earliest } from "../time/clock.js";
import { assess } from "./decide/assessment.js";
import { nextStep } from "./decide/next-step.js";
import type { Observed } from "./decide/observed.js";
import { refusalOf } from "./decide/refusals.js";
import { Allowances } from "./decide/reissue-limit.js";
import { isCloseToExpiry } from "./decide/renewal-time.js";
import { wantedBy } from "./decide/wanted.js";
import { FirstPass } from "./first-pass.js";
import { deviceOf, withDeviceLogin } from "./keys/key-device.js";
import { NextKeys } from "./keys/next-keys.js";
import { certificateMetrics } from "./metrics.js";
import { RelatedObjects } from "./related-objects.js";
import { reportRefusal } from "./reporter.js";
import { nextRevision, readRequest, revisionOf } from "./request.js";
import { SecretWriter } from "./secret/secret-writer.js";
import { type StepDependencies, Steps } from "./steps.js";

/** How Certificates are issued. */
export interface CertificateOptions {
  readonly clusterResourceNamespace: string;
  /** Where the keys of CAs are made that ask for it. */
  readonly devices: KeyDevices;
  /** The waits between failed attempts. */
  readonly backoff: Backoff;
  /** Whether a Secret is deleted with its Certificate. */
  readonly ownSecrets: boolean;
  readonly copiedAnnotationPrefixes: readonly string[];
}

/** Adds the controller that keeps each Certificate's Secret valid. */
export function addCertificateController(runtime: Runtime, options: CertificateOptions): void {
  const related = new RelatedObjects(runtime, options.clusterResourceNamespace);
  const passwords = runtime.reader(Secret, (secret) => secret);
  const dependencies: StepDependencies = {
    runtime,
    related,
    keys: new NextKeys(runtime.store, runtime.clock, related.secrets, options.devices),
    writer: new SecretWriter(runtime.store, passwords, options.ownSecrets),
    allowances: new Allowances(),
    copiedAnnotationPrefixes: options.copiedAnnotationPrefixes,
  };

  const firstPass = new FirstPass(runtime, related);

  runtime.controller({
    name: "certificates",
    concurrency: 32,
    watches: [dependencies.keys.jobs, firstPass, ...related.watches()],
    isExpiring(ref) {
      const certificate = related.certificates.get(ref);
      return certificate !== undefined && isCloseToExpiry(certificate, runtime.clock.now());
    },
    reconcile: (ref, signal) =>
      firstPass.admit(ref, () => reconcile(dependencies, options.backoff, ref, signal)),
  });
  sampledGauge(runtime.metrics, "certloom_keys_pending", "RSA keys that wait or are being made.", () => [
    { labels: {}, value: dependencies.keys.jobs.size },
  ]);
  certificateMetrics(runtime.metrics, related.certificates, related.issuers.caches, related.secrets.cache);
}

async function reconcile(
  dependencies: StepDependencies,
  backoff: Backoff,
  ref: ObjectRef,
  signal: AbortSignal,
): Promise<Outcome> {
  const { runtime, related, keys, allowances } = dependencies;
  const certificate = related.certificates.get(ref);
  if (!certificate || certificate.metadata.deletionTimestamp) {
    keys.forget(ref);
    allowances.forget(ref);
    return undefined;
  }

  const refusal = refusalOf(related.refusalFactsOf(certificate));
  if (refusal) {
    await keys.release(certificate);
    await reportRefusal(runtime, certificate, refusal);
    return undefined;
  }

  const seen = await observe(dependencies, certificate);
  const now = runtime.clock.now();
  const assessment = assess(seen, now);
  const step = nextStep(seen, assessment.cause, backoff, now);
  const outcome = await new Steps(dependencies, seen, assessment, signal).take(step);

  const coming = [assessment.renewal?.time, seen.secret?.pair?.firstToExpire.notAfter].filter(
    (time) => time && time > now,
  );
  const againAt = earliest([outcome?.againAt, ...coming]);
  return againAt && { againAt, busy: outcome?.busy };
}

/** Gathers all that a decision on a Certificate rests on. */
export async function observe(
  {
    runtime,
    related,
    keys,
    allowances,
  }: Pick<StepDependencies, "runtime" | "related" | "keys" | "allowances">,
  certificate: Certificate,
): Promise<Observed> {
  const requests = related.requestsOf(certificate);
  const [current, next] = [nextRevision(certificate) - 1, nextRevision(certificate)].map((revision) => {
    const request = requests.find((each) => revisionOf(each) === revision);
    return request && readRequest(request);
  });
  const device = await deviceOf(certificate, related.devices);
  const secret = withDeviceLogin(await related.secrets.read(secretOf(certificate)), device);

  return {
    certificate,
    wanted: wantedBy(certificate),
    secret,
    device,
    issuer: await related.issuers.stateFor(certificate),
    current,
    next,
    nextKey: next && (await keys.find(certificate, next, secret)),
    isCompromised: (key) => related.revoked.revocations.isCompromised(publicKeySha256(key)),
    allowanceUsedUntil: allowances.usedUntil(
      certificate.metadata,
      current?.allowanceUsedUntil,
      runtime.clock.now(),
    ),
  };
}
