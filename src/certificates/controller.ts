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
import { assess } from "./assessment.js";
import { FirstPass } from "./first-pass.js";
import { deviceOf, withDeviceLogin } from "./key-device.js";
import { certificateMetrics } from "./metrics.js";
import { NextKeys } from "./next-keys.js";
import { nextStep } from "./next-step.js";
import type { Observed } from "./observed.js";
import { refusalOf } from "./refusals.js";
import { Allowances } from "./reissue-limit.js";
import { isCloseToExpiry } from "./renewal-time.js";
import { reportRefusal } from "./reporter.js";
import { nextRevision, readRequest, revisionOf } from "./request.js";
import { SecretWriter } from "./secret-writer.js";
import { type StepDependencies, Steps } from "./steps.js";
import { RelatedObjects } from "./surroundings.js";
import { wantedBy } from "./wanted.js";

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
  const around = new RelatedObjects(runtime, options.clusterResourceNamespace);
  const passwords = runtime.reader(Secret, (secret) => secret);
  const means: StepDependencies = {
    runtime,
    around,
    keys: new NextKeys(runtime.store, runtime.clock, around.secrets, options.devices),
    writer: new SecretWriter(runtime.store, passwords, options.ownSecrets),
    allowances: new Allowances(),
    copiedAnnotationPrefixes: options.copiedAnnotationPrefixes,
  };

  const firstPass = new FirstPass(runtime, around);

  runtime.controller({
    name: "certificates",
    concurrency: 32,
    watches: [means.keys.jobs, firstPass, ...around.watches()],
    isExpiring(ref) {
      const certificate = around.certificates.get(ref);
      return certificate !== undefined && isCloseToExpiry(certificate, runtime.clock.now());
    },
    reconcile: (ref, signal) => firstPass.admit(ref, () => reconcile(means, options.backoff, ref, signal)),
  });
  sampledGauge(runtime.metrics, "certloom_keys_pending", "RSA keys that wait or are being made.", () => [
    { labels: {}, value: means.keys.jobs.size },
  ]);
  certificateMetrics(runtime.metrics, around.certificates, around.issuers.caches, around.secrets.cache);
}

async function reconcile(
  means: StepDependencies,
  backoff: Backoff,
  ref: ObjectRef,
  signal: AbortSignal,
): Promise<Outcome> {
  const { runtime, around, keys, allowances } = means;
  const certificate = around.certificates.get(ref);
  if (!certificate || certificate.metadata.deletionTimestamp) {
    keys.forget(ref);
    allowances.forget(ref);
    return undefined;
  }

  const refusal = refusalOf(around.standingOf(certificate));
  if (refusal) {
    await keys.release(certificate);
    await reportRefusal(runtime, certificate, refusal);
    return undefined;
  }

  const seen = await observe(means, certificate);
  const now = runtime.clock.now();
  const assessment = assess(seen, now);
  const step = nextStep(seen, assessment.cause, backoff, now);
  const outcome = await new Steps(means, seen, assessment, signal).take(step);

  const coming = [assessment.renewal?.time, seen.secret?.pair?.firstToExpire.notAfter].filter(
    (time) => time && time > now,
  );
  const againAt = earliest([outcome?.againAt, ...coming]);
  return againAt && { againAt, busy: outcome?.busy };
}

/** Gathers all that a decision on a Certificate rests on. */
export async function observe(
  { runtime, around, keys, allowances }: Pick<StepDependencies, "runtime" | "around" | "keys" | "allowances">,
  certificate: Certificate,
): Promise<Observed> {
  const requests = around.requestsOf(certificate);
  const [current, next] = [nextRevision(certificate) - 1, nextRevision(certificate)].map((revision) => {
    const request = requests.find((each) => revisionOf(each) === revision);
    return request && readRequest(request);
  });
  const device = await deviceOf(certificate, around.devices);
  const secret = withDeviceLogin(await around.secrets.read(secretOf(certificate)), device);

  return {
    certificate,
    wanted: wantedBy(certificate),
    secret,
    device,
    issuer: await around.issuers.stateFor(certificate),
    current,
    next,
    nextKey: next && (await keys.find(certificate, next, secret)),
    isCompromised: (key) => around.revoked.revocations.isCompromised(publicKeySha256(key)),
    allowanceUsedUntil: allowances.usedUntil(
      certificate.metadata,
      current?.allowanceUsedUntil,
      runtime.clock.now(),
    ),
  };
}
