import type { Certificate } from "../api/cert-manager/certificate.js";
import type { Runtime } from "../runtime/runtime.js";
import { observe } from "./controller.js";
import { assess } from "./decide/assessment.js";
import type { Cause } from "./decide/cause.js";
import { refusalOf } from "./decide/refusals.js";
import { Allowances } from "./decide/reissue-limit.js";
import { NextKeys } from "./keys/next-keys.js";
import { RelatedObjects } from "./related-objects.js";

/** What the controller would make of a Certificate. With neither field, it would leave the certificate as it is. */
export interface Forecast {
  readonly certificate: Certificate;
  readonly refusal?: Cause;
  /** Why it would want a new certificate. */
  readonly cause?: Cause;
}

const AT_ONCE = 32;

/** Judges every Certificate by the controller's own checks, and writes nothing. */
export async function* forecasts(
  runtime: Runtime,
  clusterResourceNamespace: string,
): AsyncIterable<Forecast> {
  const related = new RelatedObjects(runtime, clusterResourceNamespace);
  const keys = new NextKeys(runtime.store, runtime.clock, related.secrets);
  const allowances = new Allowances();
  await Promise.all(related.watches().map((watch) => watch.loaded()));

  async function forecast(certificate: Certificate): Promise<Forecast> {
    const refusal = refusalOf(related.refusalFactsOf(certificate));
    if (refusal) return { certificate, refusal };
    const seen = await observe({ runtime, related, keys, allowances }, certificate);
    return { certificate, cause: assess(seen, runtime.clock.now()).cause };
  }

  const waiting = related.certificates.list().filter(({ metadata }) => !metadata.deletionTimestamp);
  while (waiting.length > 0) yield* await Promise.all(waiting.splice(0, AT_ONCE).map(forecast));
}
