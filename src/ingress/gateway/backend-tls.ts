import { BackendTLSPolicy } from "../../api/kubernetes/gateway.js";
import { keyOf, type ObjectRef } from "../../api/object.js";
import type { ObjectIndex, View } from "../inputs/source.js";
import type { BackendTls } from "../model/backend.js";
import type { EndpointNames } from "../model/policies.js";
import { byAge } from "../model/precedence.js";
import { readAuthorities } from "./authorities.js";
import type { Fault } from "./conditions.js";
import { isHostname } from "./hostnames.js";

/** A Service, or one port of it, that a policy is for. */
export interface PolicyTarget extends ObjectRef {
  readonly sectionName?: string;
}

/** The result of reading a BackendTLSPolicy. If the policy is refused, its Services get no traffic. */
export interface PolicyState {
  readonly tls?: BackendTls;
  readonly names?: EndpointNames;
  readonly refusal?: Fault;
  readonly unresolved: readonly Fault[];
}

/** The Services that a policy names. */
export function targetsOf({ metadata, spec }: BackendTLSPolicy): PolicyTarget[] {
  return (spec?.targetRefs ?? [])
    .filter(({ group, kind }) => !group && kind === "Service")
    .map(({ name, sectionName }) => ({ namespace: metadata.namespace, name, sectionName }));
}

const targetKey = (target: PolicyTarget): string => `${keyOf(target)} ${target.sectionName ?? ""}`;

const policiesByTarget: ObjectIndex<BackendTLSPolicy> = {
  kind: BackendTLSPolicy,
  keysOf: (policy) => targetsOf(policy).map(targetKey),
};

/** The oldest of the policies for exactly this target. */
export function policyOn(target: PolicyTarget, view: View): BackendTLSPolicy | undefined {
  return view.find(policiesByTarget, targetKey(target)).toSorted(byAge)[0];
}

/** What we cannot do for a policy. The first that applies is reported. */
const unsupported: readonly ((spec: BackendTLSPolicy["spec"]) => string | false | undefined)[] = [
  ({ validation }) =>
    !isHostname(validation?.hostname ?? "") || validation.hostname.startsWith("*")
      ? "validation.hostname must be a host name"
      : undefined,
  ({ validation: { caCertificateRefs, wellKnownCACertificates } }) =>
    (wellKnownCACertificates || undefined) !== (caCertificateRefs?.length ? undefined : "System") &&
    "give either caCertificateRefs or wellKnownCACertificates: System",
  ({ validation: { subjectAltNames = [] } }) =>
    subjectAltNames.some(({ type, hostname, uri }) => !(type === "URI" ? uri : hostname)) &&
    "each of subjectAltNames needs the field of its type",
  ({ options }) => Object.keys(options ?? {}).length > 0 && "spec.options are not supported; remove them",
];

/**
 * The names to check separately. None if `hostname` is among them, since the handshake already verifies it.
 */
function namesOf({
  hostname,
  subjectAltNames = [],
}: BackendTLSPolicy["spec"]["validation"]): EndpointNames | undefined {
  const names = subjectAltNames.map(({ type, hostname = "", uri = "" }) =>
    type === "URI" ? ({ type: "uri", value: uri } as const) : ({ type: "dns", value: hostname } as const),
  );
  const isVerified = names.some(({ type, value }) => type === "dns" && value === hostname);
  return names.length === 0 || isVerified ? undefined : { type: "endpointNames", names };
}

/** Reads a policy into the TLS settings that the proxy uses for the policy's Services. */
export function describePolicy(policy: BackendTLSPolicy, view: View): PolicyState {
  for (const check of unsupported) {
    const message = check(policy.spec);
    if (message) return { refusal: { reason: "Invalid", message }, unresolved: [] };
  }

  const { validation } = policy.spec;
  const { hostname, wellKnownCACertificates, caCertificateRefs = [] } = validation;
  const { authority: read, faults: unresolved } = readAuthorities(
    policy,
    caCertificateRefs,
    "InvalidKind",
    view,
  );
  if (!read && !wellKnownCACertificates) {
    const message = "none of caCertificateRefs holds a certificate";
    return { refusal: { reason: "NoValidCACertificate", message }, unresolved };
  }
  const authority = read ? { certificates: read.certificates } : "system";
  const tls = { serverName: { fixed: hostname }, verifyName: hostname, authority } as const;
  return { tls, names: namesOf(validation), unresolved };
}
