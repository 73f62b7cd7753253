import type { Certificate } from "../../api/cert-manager/certificate.js";
import { fullIssuerRef } from "../../api/cert-manager/issuer-ref.js";
import { CA_CHANGED } from "../../api/certloom/rotation.js";
import { SERVED } from "../../api/certloom/served.js";
import { conditionOf } from "../../api/condition.js";
import { HOUR } from "../../time/clock.js";
import { type Trouble, troubleOf } from "../standing.js";

/** One line of the page. */
export interface Row {
  readonly namespace: string;
  readonly name: string;
  readonly names: readonly string[];
  readonly secret: string;
  readonly issuer: string;
  readonly state: "ok" | Trouble["state"];
  readonly reason: string;
  readonly message?: string;
  readonly notBefore?: string;
  readonly notAfter?: string;
  readonly renewalTime?: string;
}

/** An issuance that has waited for this long is shown among the problems. */
const PATIENCE = HOUR / 4;

/** What the page shows of a Certificate. */
export function rowOf(certificate: Certificate, now: Date): Row {
  const { metadata, spec, status } = certificate;
  const issuer = spec?.issuerRef && fullIssuerRef(spec.issuerRef);
  const names = [spec?.dnsNames, spec?.ipAddresses, spec?.uris, spec?.emailAddresses, spec?.commonName];
  return {
    namespace: metadata.namespace ?? "",
    name: metadata.name,
    names: [...new Set(names.flatMap((each) => each || []))],
    secret: spec?.secretName ?? "",
    issuer: issuer ? `${issuer.kind}/${issuer.name}` : "",
    ...health(certificate, now),
    notBefore: status?.notBefore,
    notAfter: status?.notAfter,
    renewalTime: status?.renewalTime,
  };
}

function health(certificate: Certificate, now: Date): Pick<Row, "state" | "reason" | "message"> {
  const trouble = troubleOf(certificate, now);
  if (trouble?.state === "broken") {
    // A line has room for a few words, and the missing Secret is only the symptom.
    return { ...trouble, message: trouble.message.replace(/^Secret \S+ does not exist\. /, "") };
  }

  const served = conditionOf(certificate, SERVED);
  if (served?.status === "False")
    return { state: "broken", reason: "Stale on the wire", message: served.message };
  if (trouble) {
    const since = conditionOf(certificate, "Issuing")?.lastTransitionTime;
    if (!since) return trouble;
    const isStuck = now.getTime() - Date.parse(since) > PATIENCE;
    return isStuck
      ? { ...trouble, state: "broken", reason: "Issuance is stuck" }
      : { ...trouble, reason: "Issuing" };
  }
  const caChanged = conditionOf(certificate, CA_CHANGED);
  if (caChanged?.status === "True")
    return { state: "broken", reason: "Signed by a former CA", message: caChanged.message };
  if (served?.status === "Unknown")
    return { state: "waiting", reason: served.reason ?? "", message: served.message };
  return { state: "ok", reason: served ? "Ready and served" : "Ready" };
}
