import { ClusterIssuer } from "../../api/cert-manager/issuer.js";
import { signingSecretOf } from "../../api/certloom/rotation.js";
import { conditionOf, isTrue } from "../../api/condition.js";
import { Secret } from "../../api/kubernetes/core.js";
import { PodCertificateRequest } from "../../api/kubernetes/signing-requests.js";
import type { KubeObject, ObjectRef } from "../../api/object.js";
import { signerNameOf } from "../../api/trust/links.js";
import type { Authority } from "../../authority/authority.js";
import { signingCaOf } from "../../authority/keys/signing-ca.js";
import type { Runtime } from "../../runtime/runtime.js";
import { watch } from "../../runtime/watch.js";
import { outlivesShortest, type PodSigner, podStatus } from "./pod-status.js";

const TRUST_DOMAIN = "certloom.dev/trust-domain";

/** The SPIFFE ID standard, section 2.1. */
const VALID_TRUST_DOMAIN = /^[a-z0-9._-]{1,255}$/;

const isOpen = (request: PodCertificateRequest): boolean =>
  !["Issued", "Denied", "Failed"].some((type) => isTrue(request, type));

function signerNamesOf(issuer: ClusterIssuer): string[] {
  const name = signerNameOf(issuer);
  return name && issuer.spec?.ca ? [name] : [];
}

function oldestFirst({ metadata: a }: KubeObject, { metadata: b }: KubeObject): number {
  return (a.creationTimestamp ?? "").localeCompare(b.creationTimestamp ?? "") || a.name.localeCompare(b.name);
}

/** Adds the controller that answers PodCertificateRequests for CA ClusterIssuers that have a signer name. */
export function addPodCertificateSigner(
  runtime: Runtime,
  authority: Authority,
  clusterResourceNamespace: string,
): void {
  const requests = runtime.cache(PodCertificateRequest);
  const issuers = runtime.cache(ClusterIssuer);
  const cas = runtime.reader(Secret, authority.cas.load);
  const openFor = requests.index((request) => (isOpen(request) ? [request.spec.signerName] : []));
  const issuersNamed = issuers.index(signerNamesOf);
  const issuersUsing = issuers.index(({ metadata, spec }) =>
    spec?.ca ? [spec.ca.secretName, signingSecretOf(metadata, {}).name] : [],
  );

  const waitingFor = (issuer: ClusterIssuer): ObjectRef[] =>
    signerNamesOf(issuer).flatMap((name) => openFor(name).map((request) => request.metadata));
  const waitingForSecret = ({ metadata: { namespace, name } }: KubeObject): ObjectRef[] =>
    namespace === clusterResourceNamespace ? issuersUsing(name).flatMap(waitingFor) : [];

  /** The signer that an issuer makes, or why it makes none. */
  async function signerOf(issuer: ClusterIssuer): Promise<PodSigner | string> {
    const { metadata, spec } = issuer;
    const trustDomain = metadata.annotations?.[TRUST_DOMAIN]?.trim() ?? "cluster.local";
    if (!VALID_TRUST_DOMAIN.test(trustDomain)) {
      return `its annotation ${TRUST_DOMAIN} must be a lower-case name such as cluster.local`;
    }
    const ready = conditionOf(issuer, "Ready");
    if (!spec.ca || ready?.status !== "True" || ready.observedGeneration !== metadata.generation) {
      return "it is not Ready";
    }
    const caSecret = { namespace: clusterResourceNamespace, name: spec.ca.secretName };
    const now = runtime.clock.now();
    const ca = await signingCaOf(issuer, caSecret, (ref) => cas.read(ref), now);
    if ("problem" in ca) return "its Secret holds no usable CA";
    if (!outlivesShortest(ca, now)) return "its CA expires within the hour";
    return { issuerName: metadata.name, ca, urls: spec.ca, trustDomain };
  }

  async function reconcile(ref: ObjectRef): Promise<void> {
    const request = requests.get(ref);
    if (!request || !isOpen(request)) return;

    // A verdict is final and would keep the pod from starting, so a request waits out its issuer's trouble.
    for (const issuer of issuersNamed(request.spec.signerName).sort(oldestFirst)) {
      const signer = await signerOf(issuer);
      if (typeof signer === "string") {
        runtime.events.warning(
          request,
          "Pending",
          `ClusterIssuer "${issuer.metadata.name}" cannot sign: ${signer}`,
        );
        continue;
      }
      const metadata = { resourceVersion: request.metadata.resourceVersion };
      const status = await podStatus(authority, request, signer, runtime.clock.now());
      await runtime.store.patch(PodCertificateRequest, ref, { metadata, status }, { subresource: "status" });
      return;
    }
  }

  runtime.controller({
    name: "podcertificaterequests",
    watches: [watch(requests), watch(issuers, waitingFor), watch(cas.cache, waitingForSecret)],
    reconcile,
    // Enough to fill a batch of the history, which each answer waits for.
    concurrency: 32,
  });
}
