import { refOf } from "../../api/object.js";
import { publicKeySha256 } from "../../authority/history/entry.js";
import { type CrlRecord, caIdOf, readCrlRecord } from "../../authority/revocation/crl-record.js";
import type { FollowedRevocations } from "../../authority/revocation/index.js";
import { type Sample, sampledGauge } from "../../runtime/metrics.js";
import type { Runtime } from "../../runtime/runtime.js";
import { SECOND } from "../../time/clock.js";
import type { RevocationSigners } from "./issuer-cas.js";

/** Registers the gauges of CRLs. The leader has a series for each CA whose key an issuer holds. */
export function addCrlMetrics(
  runtime: Runtime,
  cas: RevocationSigners,
  { cache, revocations }: FollowedRevocations,
): void {
  function* samples(value: (record: CrlRecord) => number): Iterable<Sample> {
    const records = runtime.leading ? cache.list().flatMap((each) => readCrlRecord(each) ?? []) : [];
    for (const record of records) {
      for (const [issuer, role] of Object.entries(record.issuers)) {
        const { namespace = "", name } = refOf(issuer);
        if (role === "replaced" || !cas.issuer(refOf(issuer))?.spec.ca) continue;
        yield { labels: { namespace, name, ca: caIdOf(record.path[0]) }, value: value(record) };
      }
    }
  }
  const gauge = (name: string, help: string, value: (record: CrlRecord) => number): void =>
    sampledGauge(runtime.metrics, `certloom_crl_${name}`, help, () => samples(value));

  gauge(
    "this_update_timestamp_seconds",
    "Since when the CRL of a CA is valid, in Unix time.",
    ({ thisUpdate }) => thisUpdate.getTime() / SECOND,
  );
  gauge(
    "next_update_timestamp_seconds",
    "When the CRL of a CA runs out, in Unix time.",
    ({ nextUpdate }) => nextUpdate.getTime() / SECOND,
  );
  gauge("entries", "The revocations that the CRL of a CA covers.", ({ lines }) => lines);
  gauge("unpublished_revocations", "The stored revocations of a CA that its CRL lacks.", ({ path, lines }) =>
    Math.max(0, revocations.linesOf(publicKeySha256(path[0])).length - lines),
  );
}
