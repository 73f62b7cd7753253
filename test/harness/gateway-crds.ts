import type { Kind } from "../../src/api/kind.js";
import { resourceName } from "../../src/api/kind.js";
import { BackendTLSPolicy, Gateway, GatewayClass, ListenerSet } from "../../src/api/kubernetes/gateway.js";
import { GRPCRoute, HTTPRoute, TCPRoute, TLSRoute } from "../../src/api/kubernetes/gateway-routes.js";
import { ReferenceGrant } from "../../src/api/kubernetes/reference-grant.js";
import type { CustomResourceDefinition } from "../../src/api/schema/crd.js";

const kinds = [
  GatewayClass,
  Gateway,
  ListenerSet,
  HTTPRoute,
  GRPCRoute,
  TLSRoute,
  TCPRoute,
  ReferenceGrant,
  BackendTLSPolicy,
];

/** A CRD that serves `kind` at `versions`, takes any content and fills in no defaults. */
function gatewayCrd(kind: Kind, versions: readonly string[] = kind.versions): CustomResourceDefinition {
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    // The API server demands this annotation of every CRD in a k8s.io group.
    metadata: {
      name: resourceName(kind),
      annotations: { "api-approved.kubernetes.io": "unapproved, for tests" },
    },
    spec: {
      group: kind.group,
      scope: kind.namespaced ? "Namespaced" : "Cluster",
      names: {
        kind: kind.kind,
        listKind: `${kind.kind}List`,
        plural: kind.plural,
        singular: kind.kind.toLowerCase(),
      },
      versions: versions.map((name, index) => ({
        name,
        served: true,
        storage: index === 0,
        subresources: { status: {} },
        schema: { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } },
      })),
    },
  };
}

/** Stand-ins for the Gateway API's CRDs, at every version that we know. */
export function gatewayCrds(): CustomResourceDefinition[] {
  return kinds.map((kind) => gatewayCrd(kind));
}
