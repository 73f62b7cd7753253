import { annotations as known } from "../../api/cert-manager/annotations.js";
import type { Gateway, ListenerSet } from "../../api/kubernetes/gateway.js";
import { certificateRefsOf, parentOf } from "../../api/kubernetes/gateway.js";
import type { Ingress } from "../../api/kubernetes/networking.js";
import type { KubeObject, ObjectRef } from "../../api/object.js";
import { commaList } from "../../api/text-values.js";
import { type Annotations, isOn, issuerAnnotations, namesIssuer } from "./issuer.js";

/** One Secret that an object serves TLS from, and the hosts that it is for. */
export interface TlsEntry {
  /** Where it is in the object, such as `spec.tls[0]`. */
  readonly field: string;
  readonly secretName?: string;
  readonly hosts: readonly string[];
  /** Why it can have no certificate. */
  readonly fault?: string;
}

/** What an Ingress, a Gateway or a ListenerSet asks for. */
export interface AnnotatedSource {
  readonly object: KubeObject;
  /** Whether it asks for Certificates at all. That is unknown for a ListenerSet whose Gateway is missing. */
  readonly asks: boolean | undefined;
  readonly annotations: Annotations;
  readonly entries: readonly TlsEntry[];
  /** The annotations that tell an ACME issuer how to reach its hosts. */
  readonly solverHints: Readonly<Record<string, string | undefined>>;
}

const HTTP01 = "acme.cert-manager.io/http01-";
const IGNORED_LISTENERS = "cert-manager.io/ignore-tls-listeners";

/** An Ingress asks by naming an issuer, or by one of the `automatic` annotations. */
export function annotatedIngress(ingress: Ingress, automatic: readonly string[]): AnnotatedSource {
  const { name, annotations = {} } = ingress.metadata;
  const inPlace = isOn(annotations[`${HTTP01}edit-in-place`]);

  const entries = (ingress.spec?.tls ?? []).map(({ secretName, hosts = [] }, index): TlsEntry => {
    const missing = secretName ? hosts.length === 0 && "hosts" : "secretName";
    return {
      field: `spec.tls[${index}]`,
      secretName,
      hosts,
      fault: missing ? `it has no ${missing}` : undefined,
    };
  });
  return {
    object: ingress,
    asks: namesIssuer(annotations) || automatic.some((annotation) => isOn(annotations[annotation])),
    annotations,
    entries,
    solverHints: {
      [known.issueTemporaryCertificate]: inPlace ? "true" : annotations[known.issueTemporaryCertificate],
      [`${HTTP01}override-ingress-name`]: inPlace ? name : undefined,
      [`${HTTP01}override-ingress-class`]: annotations[`${HTTP01}ingress-class`],
      [`${HTTP01}override-ingress-ingressclassname`]: annotations[`${HTTP01}ingress-ingressclassname`],
    },
  };
}

/** A Gateway asks for its listeners of `protocols` that end TLS. */
export function gatewaySource(gateway: Gateway, protocols: readonly string[]): AnnotatedSource {
  const { name, annotations = {} } = gateway.metadata;
  return {
    object: gateway,
    asks: namesIssuer(annotations),
    annotations,
    entries: listenerEntries(gateway, protocols),
    solverHints: parentHints("Gateway", { name }, annotations),
  };
}

/** A ListenerSet that names no issuer has its Gateway's. */
export function listenerSetSource(
  set: ListenerSet,
  gateway: Gateway | undefined,
  protocols: readonly string[],
): AnnotatedSource {
  const { name, annotations: own = {} } = set.metadata;
  const offered = Object.entries(namesIssuer(own) ? {} : (gateway?.metadata.annotations ?? {}));
  const inherited = offered.filter(([annotation]) => issuerAnnotations.includes(annotation));
  const annotations = { ...Object.fromEntries(inherited), ...own };
  return {
    object: set,
    asks: namesIssuer(annotations) || (gateway ? false : undefined),
    annotations,
    entries: listenerEntries(set, protocols),
    solverHints: isOn(own[`${HTTP01}parentreffallback`])
      ? parentHints("Gateway", parentOf(set), own)
      : parentHints("ListenerSet", { name }, own),
  };
}

function parentHints(
  kind: string,
  parent: ObjectRef,
  annotations: Annotations,
): AnnotatedSource["solverHints"] {
  return {
    [known.issueTemporaryCertificate]: annotations[known.issueTemporaryCertificate],
    [`${HTTP01}parentrefkind`]: kind,
    [`${HTTP01}parentrefname`]: parent.name,
    [`${HTTP01}parentrefnamespace`]: parent.namespace,
  };
}

function listenerEntries(holder: Gateway | ListenerSet, protocols: readonly string[]): TlsEntry[] {
  const { metadata, spec } = holder;
  const ignored = commaList(metadata.annotations?.[IGNORED_LISTENERS] ?? "");

  return (spec?.listeners ?? []).flatMap((listener, index) => {
    const { name, protocol, hostname, tls } = listener;
    if (!protocols.includes(protocol) || tls?.mode === "Passthrough" || ignored.includes(name)) return [];
    const field = `spec.listeners[${index}]`;
    const hosts = hostname ? [hostname] : [];
    const refs = certificateRefsOf(holder, listener);
    if (refs.length === 0) return [{ field, hosts, fault: "it has no tls.certificateRefs" }];

    return refs.map(({ ref, secret }): TlsEntry => {
      if (!secret) return { field, hosts, fault: `its certificateRef ${ref.name} is not a Secret` };
      if (secret.namespace !== (metadata.namespace ?? ""))
        return { field, hosts, fault: `its Secret is in another namespace (${secret.namespace})` };
      return { field, hosts, secretName: secret.name, fault: hostname ? undefined : "it has no hostname" };
    });
  });
}
