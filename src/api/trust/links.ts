import { matchesLabels } from "../label-selector.js";
import type { KubeObject, ObjectMeta, ObjectRef } from "../object.js";
import type { Bundle, BundleObjectSource } from "./bundle.js";

/** On a Bundle's target, which has the Bundle's name. */
export const BUNDLE_LABEL = "trust.cert-manager.io/bundle";

/** On a Bundle's target: a hash that changes whenever our entries do. */
export const BUNDLE_HASH_ANNOTATION = "trust.cert-manager.io/hash";

/** Marks the ConfigMap that records a Bundle's last good roots. Its value is a hash of them. */
export const LAST_GOOD_ANNOTATION = "certloom.dev/last-good-roots";

/** On a CA ClusterIssuer or a Bundle: publishes its roots as this signer's ClusterTrustBundle. */
export const SIGNER_ANNOTATION = "certloom.dev/signer-name";

/** The signer name in an object's annotation. It is not validated. */
export function signerNameOf({ metadata }: KubeObject): string | undefined {
  return metadata.annotations?.[SIGNER_ANNOTATION]?.trim();
}

/** The annotations that ask for an object's `caBundle` fields to be filled. */
export const injectionAnnotations = {
  certificate: "cert-manager.io/inject-ca-from",
  secret: "cert-manager.io/inject-ca-from-secret",
  apiServer: "cert-manager.io/inject-apiserver-ca",
} as const;

/** Where the `caBundle` fields of an object come from. */
export type Injection =
  | { readonly from: "certificate" | "secret"; readonly ref: ObjectRef }
  | { readonly from: "apiServer" }
  | { readonly from: "malformed"; readonly annotation: string };

/** What an object's annotations ask to have injected. Of several, the first in the list above counts. */
export function injectionOf({ metadata }: KubeObject): Injection | undefined {
  for (const from of ["certificate", "secret"] as const) {
    const annotation = injectionAnnotations[from];
    const value = metadata.annotations?.[annotation];
    if (value === undefined) continue;
    const [namespace, name, ...rest] = value.trim().split("/");
    const wellFormed = namespace && name && rest.length === 0;
    return wellFormed ? { from, ref: { namespace, name } } : { from: "malformed", annotation };
  }
  return metadata.annotations?.[injectionAnnotations.apiServer] === "true"
    ? { from: "apiServer" }
    : undefined;
}

/** Whether a Bundle's source selects this object of the trust namespace. */
export function sourceSelects({ name, selector }: BundleObjectSource, object: ObjectMeta): boolean {
  return selector ? matchesLabels(selector, object.labels) : name === object.name;
}

/** Whether a Bundle reads this Secret or ConfigMap of the trust namespace. */
export function bundleReads(bundle: Bundle, field: "secret" | "configMap", object: ObjectMeta): boolean {
  // Under somebody else's CRD, a stored object may lack its spec.
  return (bundle.spec?.sources ?? []).some((source) => source[field] && sourceSelects(source[field], object));
}
