import { CertificateRequest } from "../api/cert-manager/certificate-request.js";
import { fullIssuerRef } from "../api/cert-manager/issuer-ref.js";
import { alreadySays, type Condition, conditionOf, isTrue, transition } from "../api/condition.js";
import { base64 } from "../api/kubernetes/core.js";
import { timestamp } from "../time/clock.js";
import type { RequestResource } from "./request-resource.js";
import { requestedDuration } from "./requested-duration.js";

/** cert-manager's CertificateRequests, as the request controller sees them. */
export function certificateRequests({
  setCA,
  approvalGrace,
}: {
  setCA: boolean;
  approvalGrace: number;
}): RequestResource<CertificateRequest> {
  return {
    kind: CertificateRequest,
    approvalGrace,

    issuerOf({ spec, metadata }, kinds) {
      // cert-manager's CRD lets a request go without a spec.
      if (!spec?.issuerRef) return undefined;
      const issuerRef = fullIssuerRef(spec.issuerRef);
      const kind = kinds.find((each) => each.group === issuerRef.group && each.kind === issuerRef.kind);
      const namespace = kind?.namespaced ? metadata.namespace : undefined;
      return kind && { kind, ref: { name: issuerRef.name, namespace } };
    },

    isFinished(request) {
      const ready = conditionOf(request, "Ready");
      const ended = ready?.status === "True" || ready?.reason === "Failed" || ready?.reason === "Denied";
      return ended || Boolean(request.status?.certificate) || isTrue(request, "InvalidRequest");
    },

    async admit(request) {
      const { spec, metadata } = request;
      return {
        csr: Buffer.from(spec.request, "base64").toString(),
        duration: requestedDuration("spec.duration", spec.duration),
        isCA: spec.isCA ?? false,
        usages: spec.usages ?? [],
        annotations: metadata.annotations ?? {},
        object: request,
      };
    },

    record(request, verdict, now) {
      if (verdict.state === "Issued") {
        const { chain, ca } = verdict.signed;
        const message = "The certificate was issued";
        const ready = transition(request, { type: "Ready", status: "True", reason: "Issued", message }, now);
        return {
          status: {
            conditions: [ready],
            certificate: base64(chain),
            ca: setCA && ca ? base64(ca) : undefined,
          },
        };
      }

      const { state, message, condition } = verdict;
      const ready: Condition = { type: "Ready", status: "False", reason: state, message };
      const conditions = condition ? [ready, condition] : [ready];
      if (conditions.every((each) => alreadySays(request, each))) return undefined;
      return {
        status: {
          conditions: conditions.map((each) => transition(request, each, now)),
          failureTime: state === "Pending" ? undefined : timestamp(now),
        },
      };
    },
  };
}
