import { Challenge } from "./acme/challenge.js";
import { Order } from "./acme/order.js";
import { Certificate } from "./cert-manager/certificate.js";
import { CertificateRequest } from "./cert-manager/certificate-request.js";
import { ClusterIssuer, Issuer } from "./cert-manager/issuer.js";
import { CertificateRevocation } from "./certloom/certificate-revocation.js";
import { HistoryBatch } from "./certloom/history-batch.js";
import { historyPolicies } from "./certloom/history-policies.js";
import { RevocationRequest } from "./certloom/revocation-request.js";
import { SecretSync } from "./certloom/secret-sync.js";
import type { DefinedKind } from "./define-kind.js";
import type { KubeObject } from "./object.js";
import { CertificateRequestPolicy } from "./policy/certificate-request-policy.js";
import { requestPolicies } from "./request-policies.js";
import { Bundle } from "./trust/bundle.js";

/** The kinds that we bring a CRD for. Each gets a reference page. */
export const definedKinds: readonly DefinedKind[] = [
  Certificate,
  CertificateRequest,
  CertificateRequestPolicy,
  Issuer,
  ClusterIssuer,
  Order,
  Challenge,
  Bundle,
  SecretSync,
  HistoryBatch,
  CertificateRevocation,
  RevocationRequest,
];

/** All that a cluster needs before the operator runs. */
export function definitions(): KubeObject[] {
  return [...definedKinds.map((kind) => kind.crd()), ...requestPolicies, ...historyPolicies];
}
