import type { SecretSync } from "../api/certloom/secret-sync.js";
import { Namespace } from "../api/kubernetes/core.js";
import { allowsListenerSet, Gateway, ListenerSet, parentOf } from "../api/kubernetes/gateway.js";
import { Ingress, IngressClass, ingressClassOf, isDefaultClass } from "../api/kubernetes/networking.js";
import { ReferenceGrant } from "../api/kubernetes/reference-grant.js";
import { matchesLabels } from "../api/label-selector.js";
import type { ObjectRef } from "../api/object.js";
import type { Cache } from "../runtime/cache.js";
import type { Runtime } from "../runtime/runtime.js";
import type { Claimer } from "./claim-tracker.js";
import { type CopyClaim, gatherClaim } from "./claims.js";
import { gatewaySecrets, ingressSecrets } from "./references.js";

/** Whether some SecretSync gathers into a namespace. The Secrets there are never sources. */
export function isTargetNamespace(syncs: Cache<SecretSync>, namespace: string): boolean {
  return syncs.list().some(({ spec }) => spec.targetNamespace === namespace);
}

/** The claims that SecretSyncs make, grouped by the kind of object that each claim depends on. */
export function resourceClaimers(runtime: Runtime, syncs: Cache<SecretSync>): Claimer[] {
  const classes = runtime.cache(IngressClass);
  const grants = runtime.cache(ReferenceGrant);

  function gather({ metadata, spec }: SecretSync, sources: readonly Required<ObjectRef>[]): CopyClaim[] {
    const { targetNamespace, naming, keys } = spec;
    if (!targetNamespace) return [];
    return sources
      .filter(({ namespace }) => !isTargetNamespace(syncs, namespace))
      .map((source) => ({ ...gatherClaim(source, targetNamespace, naming), owner: metadata.name, keys }));
  }

  function classesOf(ingress: Ingress): string[] {
    const named = ingressClassOf(ingress);
    const defaults = (): IngressClass[] => classes.list().filter(isDefaultClass);
    return named ? [named] : defaults().map(({ metadata }) => metadata.name);
  }

  const ingresses: Claimer<Ingress> = {
    cache: runtime.cache(Ingress),
    dependsOn: [syncs, classes],
    claimsOf: (ingress) =>
      syncs
        .list()
        .filter(({ spec }) => spec.ingressClassNames?.some((name) => classesOf(ingress).includes(name)))
        .flatMap((sync) => gather(sync, ingressSecrets(ingress))),
  };

  function listenerClaims(holder: Gateway | ListenerSet, gateway: Gateway): CopyClaim[] {
    return syncs
      .list()
      .filter(({ spec }) => spec.gatewayClassNames?.includes(gateway.spec.gatewayClassName))
      .flatMap((sync) => gather(sync, gatewaySecrets(holder, grants.list())));
  }

  const gateways: Claimer<Gateway> = {
    cache: runtime.cache(Gateway),
    dependsOn: [syncs, grants],
    claimsOf: (gateway) => listenerClaims(gateway, gateway),
  };

  const listenerSets: Claimer<ListenerSet> = {
    cache: runtime.cache(ListenerSet),
    dependsOn: [syncs, grants, gateways.cache, runtime.cache(Namespace)],
    claimsOf(set) {
      const gateway = gateways.cache.get(parentOf(set));
      const labelsOf = (name: string) => runtime.cache(Namespace).get({ name })?.metadata.labels;
      return gateway && allowsListenerSet(gateway, set, labelsOf) ? listenerClaims(set, gateway) : [];
    },
  };

  const defaults: Claimer<SecretSync> = {
    cache: syncs,
    dependsOn: [syncs],
    claimsOf(sync) {
      const { defaultSecret } = sync.spec;
      return gather(sync, defaultSecret ? [defaultSecret] : []).map((claim) => ({
        ...claim,
        required: true,
      }));
    },
  };

  const namespaces: Claimer<Namespace> = {
    cache: runtime.cache(Namespace),
    dependsOn: [syncs],
    claimsOf: ({ metadata: { name: namespace, labels, deletionTimestamp } }) =>
      syncs.list().flatMap(({ metadata, spec: { secret, namespaceSelector, keys } }): CopyClaim[] => {
        if (!secret || !namespaceSelector || deletionTimestamp || secret.namespace === namespace) return [];
        if (!matchesLabels(namespaceSelector, labels) || isTargetNamespace(syncs, secret.namespace))
          return [];
        const copy = { namespace, name: secret.name };
        return [{ owner: metadata.name, source: secret, copy, naming: "Same", keys, required: true }];
      }),
  };

  return [ingresses, gateways, listenerSets, defaults, namespaces] as Claimer[];
}
