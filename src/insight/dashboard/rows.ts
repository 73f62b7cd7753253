import { builtInIssuerOf, type Certificate } from "../../api/cert-manager/certificate.js";
import { fullIssuerRef } from "../../api/cert-manager/issuer-ref.js";
import { SERVED } from "../../api/certloom/served.js";
import { isTrue } from "../../api/condition.js";
import { keyOf } from "../../api/object.js";
import { describePlace, type ManifestProblem } from "../../store/folder/manifests/problem.js";
import { type Verdict, verdictJson } from "../health/judge.js";
import type { Health, Reason } from "../health/reasons.js";

/** One line of the page: a Certificate, or an error in a folder's manifests. */
export interface Row {
  readonly key: string;
  /** An error in a manifest has none, and so no chain. Its name is the file and the line. */
  readonly namespace?: string;
  readonly name: string;
  readonly names: readonly string[];
  readonly secret?: string;
  readonly issuer?: string;
  /** The key of a built-in issuer. */
  readonly issuerKey?: string;
  readonly health: Health;
  readonly reason?: Reason | "InvalidManifest";
  /** The reason, or that all is well, in a few words. */
  readonly title: string;
  readonly message?: string;
  readonly expires?: string;
  readonly renewalTime?: string;
}

/** For the reasons that say little by themselves. */
const TITLES: Partial<Record<Reason, string>> = {
  Stale: "Stale on the wire",
  CAChanged: "Signed by a former CA",
};

/** What the page shows of a Certificate. */
export function certificateRow(certificate: Certificate, verdict: Verdict): Row {
  const { metadata, spec, status } = certificate;
  const {
    health,
    expires,
    findings: [first],
  } = verdictJson(verdict);
  const issuer = spec?.issuerRef && fullIssuerRef(spec.issuerRef);
  const builtIn = builtInIssuerOf(certificate);
  const names = [spec?.dnsNames, spec?.ipAddresses, spec?.uris, spec?.emailAddresses, spec?.commonName];
  const allIsWell = isTrue(certificate, SERVED) ? "Ready and served" : "Ready";
  return {
    key: keyOf(metadata),
    namespace: metadata.namespace,
    name: metadata.name,
    names: [...new Set(names.flatMap((each) => each || []))],
    secret: spec?.secretName,
    issuer: issuer && `${issuer.kind}/${issuer.name}`,
    issuerKey: builtIn && keyOf(builtIn),
    health,
    reason: first?.reason,
    title: first ? (TITLES[first.reason] ?? first.reason) : allIsWell,
    message: first?.message,
    expires,
    renewalTime: status?.renewalTime,
  };
}

/** What the page shows of an error in a manifest. */
export function manifestRow(problem: ManifestProblem): Row {
  const { object, message } = problem;
  const name = describePlace(problem);
  const reason = "InvalidManifest";
  return {
    key: `${name} ${message}`,
    name,
    names: object ? [object] : [],
    health: "problem",
    reason,
    title: reason,
    message,
  };
}
