import { createHash } from "node:crypto";
import { Counter } from "prom-client";
import { Certificate, secretOf } from "../../api/cert-manager/certificate.js";
import { CERTIFICATE_REVOKED, needsNewKey, newKeyPatch } from "../../api/certloom/new-key.js";
import { Secret } from "../../api/kubernetes/core.js";
import { keyOf, type ObjectRef } from "../../api/object.js";
import { followRevocations } from "../../authority/revocation/index.js";
import type { Outcome } from "../../runtime/controller.js";
import type { Runtime } from "../../runtime/runtime.js";
import { watch } from "../../runtime/watch.js";
import { later } from "../../time/clock.js";
import { leafIn } from "../held-certificate.js";
import { CertificatesInUse, type Checkable } from "./in-use.js";
import type { RevocationStatus, StatusClient } from "./status-client.js";

/** How certificates are checked. */
export interface NoticeOptions {
  readonly clusterResourceNamespace: string;
  /** The milliseconds between two checks of one certificate. */
  readonly interval: number;
  /** Whether the first checks are spread over one interval. A process that soon ends checks at once. */
  readonly spread: boolean;
}

/** A number from 0 to 1 that is always the same for one Certificate. */
function shareOf(ref: ObjectRef): number {
  return createHash("sha256").update(keyOf(ref)).digest().readUInt32BE() / 2 ** 32;
}

/** Adds the controller that asks each certificate's CA whether it has revoked it, and if so has it replaced. */
export function addRevocationChecks(
  runtime: Runtime,
  { clusterResourceNamespace, interval, spread }: NoticeOptions,
): void {
  const { store, clock, events, log } = runtime;
  const certificates = runtime.cache(Certificate);
  const inUse = new CertificatesInUse(runtime);
  const revoked = followRevocations(runtime, clusterResourceNamespace);
  const started = clock.now();
  const lastChecks = new Map<string, Date>();
  const checks = new Counter({
    name: "certloom_revocation_checks_total",
    help: "Questions to CRLs and OCSP responders about certificates in use, by their result.",
    labelNames: ["result"],
    registers: [runtime.metrics],
  });
  let client: Promise<StatusClient> | undefined;

  /** Nothing that a tenant writes brings a check sooner. A certificate that was just issued needs none. */
  function dueAt({ metadata, status }: Certificate): Date {
    const last = lastChecks.get(keyOf(metadata));
    const next = last ? later(last, interval) : later(started, spread ? shareOf(metadata) * interval : 0);
    const isOldEnoughAt = later(new Date(status?.notBefore ?? 0), interval);
    return new Date(Math.max(next.getTime(), isOldEnoughAt.getTime()));
  }

  async function find(
    { serial, key, caKey, question }: Checkable,
    signal: AbortSignal,
  ): Promise<RevocationStatus> {
    if (revoked.revocations.isCompromised(key))
      return { state: "revoked", reason: "keyCompromise", source: "the list of compromised keys" };
    const entry = caKey && revoked.revocations.find(caKey, serial);
    if (entry) return { state: "revoked", reason: entry.reason, source: "its CA issuer" };
    if (!question) return { state: "good" };

    client ??= import("./status-client.js").then(({ StatusClient }) => new StatusClient(clock, interval / 2));
    const finding = await (await client).ask(question, signal);
    checks.inc({ result: finding.state });
    return finding;
  }

  async function reconcile(ref: ObjectRef, signal: AbortSignal): Promise<Outcome> {
    const certificate = certificates.get(ref);
    if (!certificate) return void lastChecks.delete(keyOf(ref));
    if (!certificate.status?.notAfter || certificate.metadata.deletionTimestamp) return undefined;
    const due = dueAt(certificate);
    if (clock.now() < due) return { againAt: due };

    const held = needsNewKey(certificate) ? undefined : await inUse.of(certificate);
    const finding = held && (await find(held, signal));
    if (finding?.state === "unknown")
      log.info({ object: keyOf(ref), cause: finding.why }, "cannot tell whether a certificate is revoked");
    if (finding?.state === "revoked") await report(ref, held, finding);
    lastChecks.set(keyOf(ref), clock.now());
    return { againAt: later(clock.now(), interval) };
  }

  async function report(
    ref: ObjectRef,
    checked: Checkable | undefined,
    { reason, source }: RevocationStatus & { state: "revoked" },
  ): Promise<void> {
    // The answer took time, in which the certificate may have been renewed.
    const certificate = certificates.get(ref);
    if (
      !certificate ||
      leafIn(await store.get(Secret, secretOf(certificate)))?.serialNumber !== checked?.serial
    )
      return;
    const message = `The certificate is revoked (${reason}), according to ${source}`;
    const patch = newKeyPatch(certificate, CERTIFICATE_REVOKED, { reason, message }, clock.now());
    await store.patch(Certificate, ref, patch, { subresource: "status" });
    events.warning(certificate, CERTIFICATE_REVOKED, message);
  }

  const when = (before: Certificate, after: Certificate): boolean =>
    before.status?.notBefore !== after.status?.notBefore;
  runtime.controller({
    name: "revocation-checks",
    concurrency: 8,
    watches: [
      watch(certificates, undefined, { when }),
      ...inUse.watches,
      watch(revoked.cache, () => [], { optional: true }),
    ],
    reconcile,
  });
}
