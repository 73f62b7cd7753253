import type { Certificate } from "../api/cert-manager/certificate.js";
import type { Runtime } from "../runtime/runtime.js";
import { assess } from "./assessment.js";
import type { Cause } from "./cause.js";
import { observe } from "./controller.js";
import { NextKeys } from "./next-keys.js";
import { refusalOf } from "./refusals.js";
import { Allowances } from "./reissue-limit.js";
import { RelatedObjects } from "./surroundings.js";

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
  const around = new RelatedObjects(runtime, clusterResourceNamespace);
  const keys = new NextKeys(runtime.store, runtime.clock, around.secrets);
  const allowances = new Allowances();
  await Promise.all(around.watches().map((watch) => watch.loaded()));

  async function forecast(certificate: Certificate): Promise<Forecast> {
    const refusal = refusalOf(around.standingOf(certificate));
    if (refusal) return { certificate, refusal };
    const seen = await observe({ runtime, around, keys, allowances }, certificate);
    return { certificate, cause: assess(seen, runtime.clock.now()).cause };
  }

  const waiting = around.certificates.list().filter(({ metadata }) => !metadata.deletionTimestamp);
  while (waiting.length > 0) yield* await Promise.all(waiting.splice(0, AT_ONCE).map(forecast));
}
