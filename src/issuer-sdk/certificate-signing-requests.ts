import { alreadySays, type Condition, isTrue, transition } from "../api/condition.js";
import { resourceName } from "../api/kind.js";
import { base64 } from "../api/kubernetes/core.js";
import { CertificateSigningRequest } from "../api/kubernetes/signing-requests.js";
import type { Store } from "../store/store.js";
import { SECOND, timestamp } from "../time/clock.js";
import { PermanentError } from "./errors.js";
import type { IssuerAddress, RequestResource } from "./request-resource.js";
import { requestedDuration } from "./requested-duration.js";

const DURATION = "experimental.cert-manager.io/request-duration";
const IS_CA = "experimental.cert-manager.io/request-is-ca";
const PRIVATE_KEY_SECRET = "experimental.cert-manager.io/private-key-secret-name";

/** Kubernetes' CertificateSigningRequests, as the request controller sees them. */
export function certificateSigningRequests(store: Store): RequestResource<CertificateSigningRequest> {
  return {
    kind: CertificateSigningRequest,
    // kubectl shows such a request as Pending already.
    approvalGrace: Number.POSITIVE_INFINITY,

    issuerOf({ spec: { signerName } }, kinds) {
      const kind = kinds.find((each) => signerName.startsWith(`${resourceName(each)}/`));
      if (!kind) return undefined;
      const path = signerName.slice(signerName.indexOf("/") + 1);
      // A namespace has no dots, but a name may.
      const [namespace, ...name] = path.split(".");
      return { kind, ref: kind.namespaced ? { namespace, name: name.join(".") } : { name: path } };
    },

    isFinished: (request) =>
      Boolean(request.status?.certificate) || isTrue(request, "Failed") || isTrue(request, "Denied"),

    async admit(request, issuer, signal) {
      if (issuer.kind.namespaced) await requireReference(store, request, issuer, signal);

      const { spec, metadata } = request;
      const annotations = { ...metadata.annotations };
      const keySecret = annotations[PRIVATE_KEY_SECRET];
      if (keySecret) annotations["cert-manager.io/private-key-secret-name"] = keySecret;
      return {
        csr: Buffer.from(spec.request, "base64").toString(),
        duration: spec.expirationSeconds
          ? spec.expirationSeconds * SECOND
          : requestedDuration(`the annotation ${DURATION}`, annotations[DURATION]),
        isCA: annotations[IS_CA] === "true",
        usages: spec.usages ?? [],
        annotations,
        object: request,
      };
    },

    record(request, verdict, now) {
      if (verdict.state === "Issued") return { status: { certificate: base64(verdict.signed.chain) } };

      const { state, message, condition } = verdict;
      const failed: Condition = { type: "Failed", status: "True", reason: "SigningFailed", message };
      const conditions = [...(state === "Pending" ? [] : [failed]), ...(condition ? [condition] : [])];
      if (conditions.every((each) => alreadySays(request, each))) return undefined;
      const dated = (each: Condition): Condition & { lastUpdateTime: string } => ({
        ...transition(request, each, now),
        lastUpdateTime: timestamp(now),
      });
      return { status: { conditions: conditions.map(dated) } };
    },
  };
}

/**
 * The request has no namespace. To use a namespaced issuer, the requester needs permission in that namespace.
 */
async function requireReference(
  store: Store,
  { spec }: CertificateSigningRequest,
  { kind, ref }: IssuerAddress,
  signal: AbortSignal,
): Promise<void> {
  const { username: user, uid, groups, extra } = spec;
  const signers = { group: kind.group, resource: "signers", verb: "reference", namespace: ref.namespace };

  for (const name of [ref.name, "*"]) {
    const review = {
      apiVersion: "authorization.k8s.io/v1",
      kind: "SubjectAccessReview",
      spec: { user, uid, groups, extra, resourceAttributes: { ...signers, version: "*", name } },
    };
    const answer = await store.call("/apis/authorization.k8s.io/v1/subjectaccessreviews", review, signal);
    if ((answer as { status?: { allowed?: boolean } }).status?.allowed) return;
  }
  throw new PermanentError(
    `${user} may not use ${kind.kind} "${ref.name}": that takes the verb reference on the resource ` +
      `signers.${kind.group} named ${ref.name}, in namespace ${ref.namespace}`,
  );
}
