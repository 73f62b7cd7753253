import type { GatewayObjectRef } from "../../api/kubernetes/gateway.js";
import { type KubeObject, keyOf } from "../../api/object.js";
import { usableAuthority } from "../inputs/certificates.js";
import type { View } from "../inputs/source.js";
import type { TrustedCas } from "../model/material.js";
import type { Fault } from "./conditions.js";
import { follow } from "./references.js";

/** What a list of `caCertificateRefs` gives. */
export interface Authorities {
  /** Missing if none of them can be used. */
  readonly authority: TrustedCas | undefined;
  readonly faults: readonly Fault[];
}

/**
 * Reads CAs from ConfigMaps and Secrets. If `ca.crt` is damaged, its last good CAs stay in use. If it is
 * empty, none do.
 */
export function readAuthorities(
  holder: KubeObject,
  refs: readonly GatewayObjectRef[],
  otherKind: string,
  view: View,
): Authorities {
  const faults: Fault[] = [];
  const found: TrustedCas[] = [];
  for (const ref of refs) {
    const kind = ref.kind === "Secret" ? "Secret" : "ConfigMap";
    const target = follow(holder, ref, { kind, otherKind }, view);
    if ("reason" in target) {
      faults.push(target);
      continue;
    }
    const contents = kind === "Secret" ? view.secret(target) : view.configMap(target);
    const { value, problem } = usableAuthority(contents);
    if (value && contents?.data.get("ca.crt")?.trim()) found.push(value);
    const message = `the ${kind} ${keyOf(target)} cannot be used: ${problem}`;
    if (problem) faults.push({ reason: "InvalidCACertificateRef", message });
  }

  const certificates = found.map((each) => each.certificates).join("");
  const revocations = found.map((each) => each.revocations ?? "").join("") || undefined;
  return { authority: certificates ? { certificates, revocations } : undefined, faults };
}
