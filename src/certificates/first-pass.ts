import { labels } from "../api/cert-manager/annotations.js";
import { type Certificate, secretOf } from "../api/cert-manager/certificate.js";
import { conditionOf } from "../api/condition.js";
import { keyOf, type ObjectRef, refOf } from "../api/object.js";
import { sharedAbortController, unlessAborted } from "../runtime/abort.js";
import type { Runtime } from "../runtime/runtime.js";
import type { Wake, Watch } from "../runtime/watch.js";
import { later, MINUTE } from "../time/clock.js";
import type { RelatedObjects } from "./related-objects.js";

/** Fewer Secrets are fetched one by one. */
const FEWEST = 50;
/** A Certificate that is due sooner than this does not wait for its page. */
const DUE_SOON = 30 * MINUTE;
const OUR_SECRETS = { [labels.managed]: "true" };

/** One term's first pass. */
interface Pass {
  /** The Certificates that wait for their Secret's page, with the versions that both had at the start. */
  readonly waiting: Map<string, string>;
  /** The Certificates of the present page that have not been reconciled yet. */
  readonly open: Set<string>;
  pageDone?: () => void;
}

/**
 * A term starts with a look at every Secret. For the Certificates that seem to be at rest, the Secrets are
 * read in pages, and each page's Certificates are reconciled before the next is read. All other work goes on meanwhile.
 */
export class FirstPass implements Watch {
  readonly #runtime: Runtime;
  readonly #related: RelatedObjects;
  #pass: Pass | undefined;

  constructor(runtime: Runtime, related: RelatedObjects) {
    this.#runtime = runtime;
    this.#related = related;
  }

  async loaded(): Promise<void> {}

  follow(wake: Wake): () => void {
    const resting = this.#related.certificates.list().filter((each) => this.#seemsAtRest(each));
    if (resting.length < FEWEST || !this.#related.secrets.hasPages) return () => {};

    const waiting = new Map(resting.map((each) => [keyOf(each.metadata), this.#versionsOf(each)]));
    const stop = sharedAbortController();
    this.#pass = { waiting, open: new Set() };
    void this.#run(this.#pass, wake, stop.signal);
    return () => {
      this.#pass = undefined;
      stop.abort();
    };
  }

  /** Runs a Certificate's reconcile, unless that is left until its Secret's page has come. */
  async admit<T>(ref: ObjectRef, reconcile: () => Promise<T>): Promise<T | undefined> {
    const pass = this.#pass;
    if (!pass) return await reconcile();
    const key = keyOf(ref);
    const certificate = this.#related.certificates.get(ref);
    if (certificate && pass.waiting.get(key) === this.#versionsOf(certificate)) return undefined;

    pass.waiting.delete(key);
    try {
      return await reconcile();
    } finally {
      if (pass.open.delete(key) && pass.open.size === 0) pass.pageDone?.();
    }
  }

  async #run(pass: Pass, wake: Wake, signal: AbortSignal): Promise<void> {
    try {
      for await (const secrets of this.#related.secrets.pages(OUR_SECRETS)) {
        if (signal.aborted) return;
        for (const ref of secrets.flatMap((secret) => this.#related.claimantsOf(secret))) {
          if (!pass.waiting.delete(keyOf(ref))) continue;
          pass.open.add(keyOf(ref));
          wake(ref, true);
        }
        if (pass.open.size > 0)
          await unlessAborted(signal, new Promise<void>((done) => (pass.pageDone = done)));
        if (pass.waiting.size === 0 || signal.aborted) break;
      }
    } catch (err) {
      this.#runtime.log.warn({ err }, "cannot read Secrets in pages; reading the rest one by one");
    }

    if (this.#pass !== pass) return;
    this.#pass = undefined;
    for (const key of pass.waiting.keys()) wake(refOf(key));
  }

  #seemsAtRest(certificate: Certificate): boolean {
    const ready = conditionOf(certificate, "Ready");
    const dueAt = Date.parse(certificate.status?.renewalTime ?? "");
    return (
      ready?.status === "True" &&
      ready.observedGeneration === certificate.metadata.generation &&
      !conditionOf(certificate, "Issuing") &&
      dueAt > later(this.#runtime.clock.now(), DUE_SOON).getTime() &&
      this.#secretOf(certificate)?.labels?.[labels.managed] === "true"
    );
  }

  #versionsOf(certificate: Certificate): string {
    return `${certificate.metadata.resourceVersion} ${this.#secretOf(certificate)?.resourceVersion}`;
  }

  /** Somebody else's CRD may let a Certificate go without a spec. */
  #secretOf(certificate: Certificate) {
    return certificate.spec && this.#related.secrets.cache.get(secretOf(certificate))?.metadata;
  }
}
