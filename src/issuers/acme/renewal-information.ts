import { AcmeError } from "../../acme/acme-error.js";
import type { AcmeClient } from "../../acme/client.js";
import { Certificate } from "../../api/cert-manager/certificate.js";
import { sameIssuer } from "../../api/cert-manager/issuer-ref.js";
import { Secret } from "../../api/kubernetes/core.js";
import { keyOf, type ObjectRef } from "../../api/object.js";
import type { Outcome } from "../../runtime/controller.js";
import { messageOf } from "../../runtime/log.js";
import type { Runtime } from "../../runtime/runtime.js";
import { perTerm } from "../../runtime/term.js";
import { watch } from "../../runtime/watch.js";
import { type Backoff, backoffDelay } from "../../time/backoff.js";
import { DAY, HOUR, later, MINUTE, SECOND, timestamp } from "../../time/clock.js";
import type { Accounts } from "./accounts.js";
import { issuedCertificate } from "./issued-certificate.js";

type Advice = NonNullable<NonNullable<NonNullable<Certificate["status"]>["acme"]>["ari"]>;

/** RFC 9773 §4.3: how long to wait when the server does not say, and the bounds on what it does say. */
const USUAL_INTERVAL = 6 * HOUR;
const SHORTEST_INTERVAL = 10 * SECOND;
const LONGEST_INTERVAL = DAY;
const PASSING_FAILURES: Backoff = { first: MINUTE, longest: USUAL_INTERVAL };

/** Keeps `status.acme.ari` of each Certificate at what its CA suggests. The Certificate's reconciler acts on it. */
export function addRenewalInformation(runtime: Runtime, accounts: Accounts): void {
  const { clock, store } = runtime;
  const certificates = runtime.cache(Certificate);
  const secrets = runtime.reader(Secret, issuedCertificate);
  const failuresOf = perTerm(() => new Map<string, number>());

  async function reconcile(ref: ObjectRef, signal: AbortSignal): Promise<Outcome> {
    const failures = failuresOf(signal);
    const certificate = certificates.get(ref);
    const now = clock.now();
    const notAfter = new Date(certificate?.status?.notAfter ?? 0);
    if (!certificate || notAfter < now || !accounts.issuer(certificate)) {
      failures.delete(keyOf(ref));
      return undefined;
    }

    const known = certificate.status?.acme?.ari;
    const due = new Date(known?.nextCheck ?? 0);
    if (due > now) return { againAt: due };

    const client = await clientWithAdvice(certificate);
    if (!client) return { againAt: later(now, HOUR) };

    // Advice on one certificate must never be shown beside the dates of another.
    const issued = await secrets.read({ namespace: ref.namespace, name: certificate.spec.secretName });
    const isCurrent = issued?.notAfter.getTime() === notAfter.getTime();
    if (!issued || !isCurrent || !sameIssuer(issued.issuerRef, certificate.spec.issuerRef)) return undefined;

    const ari = await ask(client, issued.id, keyOf(ref), known, failures);
    const latest = certificates.get(ref);
    if (!latest || !isSameIssuance(latest, certificate)) return undefined;
    await store.apply(
      Certificate,
      ref,
      { metadata: { resourceVersion: latest.metadata.resourceVersion }, status: { acme: { ari } } },
      { fieldOwner: "certloom-acme-renewal", subresource: "status" },
    );
    return { againAt: new Date(ari.nextCheck ?? 0) };
  }

  /** Returns nothing while the issuer or its server has a problem, which is reported elsewhere. */
  async function clientWithAdvice(certificate: Certificate): Promise<AcmeClient | undefined> {
    try {
      const { client } = await accounts.of(certificate);
      return (await client.directory()).renewalInfo ? client : undefined;
    } catch (err) {
      runtime.log.debug({ object: keyOf(certificate.metadata), err }, "no renewal information for now");
      return undefined;
    }
  }

  async function ask(
    client: AcmeClient,
    id: string,
    key: string,
    known: Advice | undefined,
    failures: Map<string, number>,
  ): Promise<Advice> {
    try {
      const info = await client.renewalInfo(id);
      failures.delete(key);
      const window = info?.suggestedWindow;
      return {
        suggestedWindow: window && {
          start: timestamp(new Date(window.start)),
          end: timestamp(new Date(window.end)),
        },
        explanationURL: info?.explanationURL,
        ...schedule(info?.retryAt, USUAL_INTERVAL, clock.now()),
      };
    } catch (error) {
      const count = (failures.get(key) ?? 0) + 1;
      failures.set(key, count);
      const refusal = error instanceof AcmeError ? error : undefined;
      const interval = refusal?.isFinal ? USUAL_INTERVAL : backoffDelay(PASSING_FAILURES, count);
      return { ...known, lastError: messageOf(error), ...schedule(refusal?.retryAt, interval, clock.now()) };
    }
  }

  const when = (before: Certificate, after: Certificate): boolean =>
    !isSameIssuance(before, after) ||
    before.status?.acme?.ari?.nextCheck !== after.status?.acme?.ari?.nextCheck;
  const ours = (certificate: Certificate) => (accounts.issuer(certificate) ? [certificate.metadata] : []);
  runtime.controller({
    name: "acme-renewal-information",
    watches: [watch(certificates, ours, { when }), ...accounts.watches(certificates, () => true)],
    reconcile,
    longRunning: true,
  });
}

function schedule(asked: Date | undefined, usual: number, now: Date): Advice {
  const wanted = asked ? asked.getTime() - now.getTime() : usual;
  const interval = Math.min(LONGEST_INTERVAL, Math.max(SHORTEST_INTERVAL, wanted));
  return { lastChecked: timestamp(now), nextCheck: timestamp(later(now, interval + SECOND - 1)) };
}

function isSameIssuance({ status: one }: Certificate, { status: other }: Certificate): boolean {
  return (
    one?.revision === other?.revision &&
    one?.notAfter === other?.notAfter &&
    one?.notBefore === other?.notBefore
  );
}
