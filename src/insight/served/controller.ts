import { createHash } from "node:crypto";
import { annotations } from "../../api/cert-manager/annotations.js";
import { Certificate, secretOf } from "../../api/cert-manager/certificate.js";
import { chainExpiryOf } from "../../api/certloom/issuance.js";
import { SERVED, SERVED_CHECK_ANNOTATION } from "../../api/certloom/served.js";
import { conditionOf, transition } from "../../api/condition.js";
import { Secret } from "../../api/kubernetes/core.js";
import { keyOf, type ObjectRef } from "../../api/object.js";
import { inParallel } from "../../concurrency/in-parallel.js";
import { type ParsedCertificate, parseCertificate } from "../../pki/index.js";
import type { Outcome } from "../../runtime/controller.js";
import type { Runtime } from "../../runtime/runtime.js";
import { perTerm } from "../../runtime/term.js";
import { watch } from "../../runtime/watch.js";
import { backoffDelay } from "../../time/backoff.js";
import { earliest, later, MINUTE, SECOND } from "../../time/clock.js";
import { chainIn } from "../secret-chain.js";
import { servedMetrics } from "./metrics.js";
import { type CheckedServer, type FrontOptions, Places } from "./places.js";
import { Prober } from "./probe.js";
import { type Observation, type ServedReport, servedExpiry, servedReport } from "./report.js";

/** How served certificates are checked. */
export interface ServedOptions extends FrontOptions {
  /** The time between checks while all is well. */
  readonly interval: number;
}

/** The last check of one Certificate. */
interface Check extends ServedReport {
  /** A digest of the certificate and the places that it was for. */
  readonly subject: string;
  readonly expiry: Date | undefined;
  /** How many checks in a row were not True. */
  readonly misses: number;
  readonly nextAt: Date;
}

const NAME = "served";
const CERTIFICATES_AT_ONCE = 8;
const PLACES_AT_ONCE = 8;
const FIRST_RETRY = SECOND / 2;
const LONGEST_RETRY = 5 * MINUTE;
/** A proxy needs a moment to load a new certificate, and one lost packet is no news. */
const MISSES_UNREPORTED = 2;

/** Adds the controller that keeps each Certificate's `Served` condition. */
export function addServedController(runtime: Runtime, options: ServedOptions): void {
  const certificates = runtime.cache(Certificate);
  const leaves = runtime.reader(Secret, leafOf);
  const allPlaces = new Places(runtime, options);
  const prober = new Prober();
  /** The checks of the latest term, for the metrics. */
  let latestChecks = new Map<string, Check>();
  const checksOf = perTerm(() => {
    latestChecks = new Map();
    return latestChecks;
  });

  async function reconcile(ref: ObjectRef, signal: AbortSignal): Promise<Outcome> {
    const checks = checksOf(signal);
    const certificate = certificates.get(ref);
    const current = certificate && (await currentLeaf(certificate));
    const found = certificate && current && (await allPlaces.of(certificate, current.names.dnsNames));
    if (!certificate || !current || !found || found.places.length + found.unknownPlaces.length === 0) {
      checks.delete(keyOf(ref));
      if (certificate) await withdraw(runtime, certificate);
      return undefined;
    }

    const subject = createHash("sha256").update(current.der).update(JSON.stringify(found)).digest("base64");
    let check = checks.get(keyOf(ref));
    if (check?.subject !== subject || check.nextAt <= runtime.clock.now()) {
      const observations = await visit(prober, found.places, current, signal);
      signal.throwIfAborted();
      const { condition, details } = servedReport(current, observations, found.unknownPlaces);
      // Endpoints that keep changing must not keep a stale one from being reported.
      const missedBefore = check?.details.serial === details.serial ? check.misses : 0;
      const misses = condition.status === "True" ? 0 : missedBefore + 1;
      const nextAt = later(runtime.clock.now(), pause(misses, options.interval));
      check = { subject, condition, details, expiry: servedExpiry(observations), misses, nextAt };
      checks.set(keyOf(ref), check);
    }

    const isUnsure = check.misses > 0 && check.misses <= MISSES_UNREPORTED;
    if (!isUnsure) await publish(runtime, certificates.get(ref), check);
    return { againAt: check.nextAt, busy: isUnsure };
  }

  /** Nothing for a Certificate without a place, or whose Secret is empty or another's. */
  async function currentLeaf(certificate: Certificate): Promise<ParsedCertificate | undefined> {
    if (!allPlaces.concerns(certificate) || certificate.metadata.deletionTimestamp) return undefined;
    const secret = secretOf(certificate);
    const owner = leaves.cache.get(secret)?.metadata.annotations?.[annotations.certificateName];
    const der = owner && owner !== certificate.metadata.name ? undefined : await leaves.read(secret);
    return der ? parseCertificate(Buffer.from(der, "latin1")) : undefined;
  }

  runtime.controller({
    name: NAME,
    concurrency: CERTIFICATES_AT_ONCE,
    longRunning: true,
    watches: [
      ...allPlaces.watches,
      watch(leaves.cache, ({ metadata }) => allPlaces.writersOf(keyOf(metadata)), { urgent: true }),
    ],
    reconcile,
  });
  servedMetrics(runtime.metrics, certificates, (certificate) => {
    const seen = runtime.leading ? latestChecks.get(keyOf(certificate.metadata))?.expiry : undefined;
    return seen && earliest([seen, chainExpiryOf(leaves.cache.get(secretOf(certificate)))]);
  });
}

/** In place of the checks: takes back the verdicts, which would otherwise grow old unnoticed. */
export function addServedWithdrawal(runtime: Runtime): void {
  const certificates = runtime.cache(Certificate);
  runtime.controller({
    name: NAME,
    watches: [watch(certificates, (each) => (conditionOf(each, SERVED) ? [each.metadata] : []))],
    async reconcile(ref) {
      const certificate = certificates.get(ref);
      if (certificate) await withdraw(runtime, certificate);
    },
  });
}

/** The DER as a string, which is a fraction of the parsed form and holds on to no pooled buffer. */
function leafOf(secret: Secret): string | undefined {
  const chain = chainIn(secret);
  return "problem" in chain ? undefined : chain[0].der.toString("latin1");
}

/** Checks that began together drift apart. */
function pause(misses: number, interval: number): number {
  if (misses === 0) return interval * (1 - Math.random() / 5);
  return backoffDelay({ first: FIRST_RETRY, longest: Math.min(LONGEST_RETRY, interval) }, misses);
}

async function visit(
  prober: Prober,
  places: readonly CheckedServer[],
  current: ParsedCertificate,
  signal: AbortSignal,
): Promise<Observation[]> {
  const observations: Observation[] = [];
  await inParallel(places.entries(), PLACES_AT_ONCE, async ([index, place]) => {
    if (!signal.aborted) observations[index] = { place, result: await prober.probe(place, current, signal) };
  });
  return observations;
}

/** The condition comes first: until the details name the new serial, readers take it for an earlier verdict. */
async function publish(
  runtime: Runtime,
  certificate: Certificate | undefined,
  report: ServedReport,
): Promise<void> {
  if (!certificate) return;
  await publishCondition(runtime, certificate, report);
  await annotate(runtime, certificate, JSON.stringify(report.details));
}

async function annotate(
  { store }: Runtime,
  { metadata }: Certificate,
  details: string | undefined,
): Promise<void> {
  if (metadata.annotations?.[SERVED_CHECK_ANNOTATION] === details) return;
  const annotations = { [SERVED_CHECK_ANNOTATION]: details ?? null };
  await store.patch(Certificate, metadata, { metadata: { annotations } });
}

async function publishCondition(
  runtime: Runtime,
  certificate: Certificate,
  { condition: next }: ServedReport,
): Promise<void> {
  const before = conditionOf(certificate, SERVED);
  if (before?.status === next.status && before.message === next.message) return;

  const status = { conditions: [transition(certificate, next, runtime.clock.now())] };
  const options = { fieldOwner: "certloom-served", subresource: "status" } as const;
  await runtime.store.apply(Certificate, certificate.metadata, { status }, options);
  if (next.status === "False" && before?.status !== "False") {
    runtime.events.warning(certificate, "NotServed", next.message ?? "");
  }
}

/** A patch, since after a restore from backup the condition is no longer ours to remove by an apply. */
async function withdraw(runtime: Runtime, certificate: Certificate): Promise<void> {
  if (!conditionOf(certificate, SERVED)) return;
  const { metadata, status } = certificate;
  const conditions = status?.conditions?.filter(({ type }) => type !== SERVED);
  const patch = { metadata: { resourceVersion: metadata.resourceVersion }, status: { conditions } };
  await runtime.store.patch(Certificate, metadata, patch, { subresource: "status" });
  await annotate(runtime, certificate, undefined);
}
