import { annotations } from "../../api/cert-manager/annotations.js";
import { CertificateRequest } from "../../api/cert-manager/certificate-request.js";
import { ClusterIssuer, Issuer } from "../../api/cert-manager/issuer.js";
import { fullIssuerRef } from "../../api/cert-manager/issuer-ref.js";
import type { WithConditions } from "../../api/condition.js";
import { resourceName } from "../../api/kind.js";
import type {
  CertificateSigningRequest,
  PodCertificateRequest,
} from "../../api/kubernetes/signing-requests.js";
import type { KubeObject } from "../../api/object.js";
import { decisionOn, describeDecider } from "../../api/policy/approval.js";
import type { Origin } from "./entry.js";

/** A message is somebody else's text, and may be as long as the object allows. */
const LONGEST_MESSAGE = 2000;

function requestOf({ kind, metadata: { name, uid = "" } }: KubeObject): Origin["request"] {
  return { kind, name, uid };
}

/** Both kinds of request keep the decision in the same conditions. */
function decisionOf(request: WithConditions): Origin["decision"] {
  const decision = decisionOn(request as CertificateRequest);
  return decision && { by: describeDecider(decision), message: decision.message.slice(0, LONGEST_MESSAGE) };
}

/** The issuer behind a signer name such as `issuers.cert-manager.io/shop.ca`. */
function issuerOfSigner(signerName: string): Pick<Origin, "issuer" | "namespace"> {
  const [resource, path = ""] = signerName.split("/");
  const kind = [Issuer, ClusterIssuer].find((each) => resourceName(each) === resource);
  if (!kind) return { issuer: { group: "certificates.k8s.io", kind: "Signer", name: signerName } };

  const type = { group: kind.group, kind: kind.kind };
  if (!kind.namespaced) return { issuer: { ...type, name: path } };
  const [namespace, ...name] = path.split(".");
  return { namespace, issuer: { ...type, name: name.join(".") } };
}

/** The origin of a CertificateRequest or a CertificateSigningRequest. */
export function originOf(object: KubeObject): Origin {
  const request = object as CertificateRequest | CertificateSigningRequest;
  const { metadata, spec } = request;
  const common = {
    request: requestOf(request),
    requester: spec.username || undefined,
    decision: decisionOf(request),
  };
  if (request.kind !== CertificateRequest.kind) {
    return { ...issuerOfSigner((request as CertificateSigningRequest).spec.signerName), ...common };
  }
  return {
    namespace: metadata.namespace,
    certificate: metadata.annotations?.[annotations.certificateName],
    issuer: fullIssuerRef((request as CertificateRequest).spec.issuerRef),
    ...common,
  };
}

/** The origin of a pod's request. Nobody approves one: the API server has checked the pod and its node. */
export function originOfPod(request: PodCertificateRequest, issuerName: string): Origin {
  const { metadata, spec } = request;
  return {
    namespace: metadata.namespace,
    request: requestOf(request),
    requester: `system:serviceaccount:${metadata.namespace}:${spec.serviceAccountName}`,
    issuer: { group: ClusterIssuer.group, kind: ClusterIssuer.kind, name: issuerName },
    decision: { by: "kube-apiserver", message: `Requested for Pod ${spec.podName}` },
  };
}
