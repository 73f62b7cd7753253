import { ClusterIssuer } from "../../api/cert-manager/issuer.js";
import { type KubeObject, type ObjectRef, refOf } from "../../api/object.js";
import { SIGNER_ANNOTATION, signerNameOf } from "../../api/trust/links.js";
import type { Runtime } from "../../runtime/runtime.js";
import { watch } from "../../runtime/watch.js";
import type { BundleRoots } from "../roots/bundle-roots.js";
import type { TimedRoots } from "../roots/roots.js";
import { SourceError } from "../roots/source-error.js";
import type { StoredRoots } from "../roots/stored-roots.js";
import type { Feed } from "./publisher.js";
import { signerNameProblem } from "./signer.js";

/** Where the roots of annotated objects are found. */
export interface AnnotatedSources {
  readonly stored: StoredRoots;
  readonly bundleRoots: BundleRoots;
  readonly clusterResourceNamespace: string;
}

function signersOf(object: KubeObject): string[] {
  const signerName = signerNameOf(object);
  return signerName === undefined || signerNameProblem(signerName) ? [] : [signerName];
}

function byName(one: KubeObject, other: KubeObject): number {
  return one.metadata.name < other.metadata.name ? -1 : 1;
}

/** Feeds signers from the CA ClusterIssuers and the Bundles that name them in an annotation. */
export function annotatedFeed(runtime: Runtime, sources: AnnotatedSources): Feed {
  const { stored, bundleRoots, clusterResourceNamespace } = sources;
  const issuers = runtime.cache(ClusterIssuer);
  const issuersOf = issuers.index(signersOf);
  const bundlesOf = bundleRoots.bundles.index(signersOf);
  const issuersWithSecret = issuers.index(({ spec }) => (spec?.ca ? [spec.ca.secretName] : []));

  const signerRefs = (objects: readonly KubeObject[]): ObjectRef[] => objects.flatMap(signersOf).map(refOf);

  function checkedSigner(object: KubeObject): ObjectRef[] {
    const signerName = signerNameOf(object);
    const problem = signerName === undefined ? undefined : signerNameProblem(signerName);
    if (problem) runtime.events.warning(object, "InvalidSignerName", `${SIGNER_ANNOTATION}: ${problem}`);
    return signerRefs([object]);
  }

  function secretReaders(secret: KubeObject): KubeObject[] {
    const { namespace, name } = stored.sourceOf(secret).metadata;
    const signing = namespace === clusterResourceNamespace ? issuersWithSecret(name) : [];
    return [...signing, ...bundleRoots.readersOf("secret", secret)];
  }

  async function issuerRoots({ metadata, spec }: ClusterIssuer): Promise<TimedRoots> {
    if (!spec?.ca) {
      const message = `ClusterIssuer ${metadata.name} has no spec.ca, so its roots are unknown; annotate a Bundle of them instead`;
      throw new SourceError("SourceRefused", message);
    }
    return { roots: await stored.ofCa({ namespace: clusterResourceNamespace, name: spec.ca.secretName }) };
  }

  return {
    watches: [
      watch(issuers, checkedSigner, { optional: true }),
      watch(bundleRoots.bundles, checkedSigner, { optional: true }),
      watch(stored.cache("secret"), (secret) => signerRefs(secretReaders(secret))),
      watch(stored.cache("configMap"), (map) => signerRefs(bundleRoots.readersOf("configMap", map))),
    ],
    sourcesOf: (signerName) => [
      ...issuersOf(signerName)
        .sort(byName)
        .map((object) => ({ object, roots: () => issuerRoots(object) })),
      ...bundlesOf(signerName)
        .sort(byName)
        .map((object) => ({ object, roots: () => bundleRoots.of(object) })),
    ],
  };
}
