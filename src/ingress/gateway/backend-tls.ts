import { BackendTLSPolicy } from "../../api/kubernetes/gateway.js";
import { keyOf, type ObjectRef } from "../../api/object.js";
import { usableAuthority } from "../inputs/certificates.js";
import type { Lookup, View } from "../inputs/source.js";
import type { BackendTls } from "../model/backend.js";
import { byAge } from "../model/precedence.js";
import type { Fault } from "./conditions.js";
import { isHostname } from "./hostnames.js";

/** A Service, or one port of it, that a policy is for. */
export interface PolicyTarget extends ObjectRef {
  readonly sectionName?: string;
}

/** What a policy comes to. With a refusal, its Services get no traffic. */
export interface PolicyState {
  readonly tls?: BackendTls;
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

const policiesByTarget: Lookup<BackendTLSPolicy> = {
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
  ({ validation: { subjectAltNames, hostname } }) =>
    subjectAltNames?.length && !subjectAltNames.some((name) => name.hostname === hostname)
      ? "a backend is verified by validation.hostname, so subjectAltNames must hold that name"
      : undefined,
  ({ options }) => Object.keys(options ?? {}).length > 0 && "spec.options are not supported; remove them",
];

function readAuthorities({ metadata, spec }: BackendTLSPolicy, view: View): { pem: string; faults: Fault[] } {
  const faults: Fault[] = [];
  let pem = "";
  for (const { group, kind, name } of spec.validation.caCertificateRefs ?? []) {
    if (group || (kind !== "ConfigMap" && kind !== "Secret")) {
      faults.push({ reason: "InvalidKind", message: `${name} is a ${kind}; use a ConfigMap or a Secret` });
      continue;
    }
    const ref = { namespace: metadata.namespace, name };
    const contents = kind === "Secret" ? view.secret(ref) : view.configMap(ref);
    const { value, problem } = contents
      ? usableAuthority(contents)
      : { value: undefined, problem: "it does not exist" };
    pem += value?.certificates ?? "";
    const message = `the ${kind} ${keyOf(ref)} cannot be used: ${problem}`;
    if (problem) faults.push({ reason: "InvalidCACertificateRef", message });
  }
  return { pem, faults };
}

/** How a policy has the proxy speak to its Services. */
export function describePolicy(policy: BackendTLSPolicy, view: View): PolicyState {
  for (const check of unsupported) {
    const message = check(policy.spec);
    if (message) return { refusal: { reason: "Invalid", message }, unresolved: [] };
  }

  const { hostname, wellKnownCACertificates } = policy.spec.validation;
  const { pem, faults: unresolved } = readAuthorities(policy, view);
  if (!pem && !wellKnownCACertificates) {
    const message = "none of caCertificateRefs holds a certificate";
    return { refusal: { reason: "NoValidCACertificate", message }, unresolved };
  }
  const authority = pem ? { certificates: pem } : "system";
  return { tls: { serverName: { fixed: hostname }, verifyName: hostname, authority }, unresolved };
}
