import { readFileSync } from "node:fs";

export const OWN_NAMES = readFileSync(
  new URL("../../deploy/policies/own-names.yaml", import.meta.url),
  "utf8",
);

/** A policy for every request, unless `spec` has a selector. */
export function policy(name, spec = {}, annotations = undefined) {
  return {
    apiVersion: "policy.cert-manager.io/v1alpha1",
    kind: "CertificateRequestPolicy",
    metadata: { name, annotations },
    spec: { selector: { issuerRef: {} }, ...spec },
  };
}

/** The part of a policy's spec that allows these DNS names. */
export const allowing = (...values) => ({ allowed: { dnsNames: { values } } });

/** The RBAC rule for using a policy. */
export const useOf = (name) => ({
  apiGroups: ["policy.cert-manager.io"],
  resources: ["certificaterequestpolicies"],
  resourceNames: [name],
  verbs: ["use"],
});
