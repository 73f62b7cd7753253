import { certificateRefsOf, type Gateway, type GatewayObjectRef } from "../../api/kubernetes/gateway.js";
import { type KubeObject, keyOf } from "../../api/object.js";
import { anyCovers, type NamedKeyPair, usableKeyPair } from "../inputs/certificates.js";
import type { View } from "../inputs/source.js";
import { ANY_HOST, type TlsHost } from "../model/routing.js";
import { proxySettings } from "../sources/proxy-settings.js";
import { listenerClientCas } from "./client-validation.js";
import type { Fault } from "./conditions.js";
import { isHostname, patternsOf } from "./hostnames.js";
import { endsTls, type ListenerState, owns } from "./listeners.js";
import { follow } from "./references.js";

/**
 * The key pairs in the referenced Secrets. A Secret that has become invalid gives its last good pair and a
 * fault.
 */
export interface KeyPairs {
  readonly pairs: NamedKeyPair[];
  readonly faults: Fault[];
}

function keyPairs(
  holder: KubeObject,
  refs: readonly GatewayObjectRef[],
  reason: string,
  view: View,
): KeyPairs {
  const found: KeyPairs = { pairs: [], faults: [] };
  for (const ref of refs) {
    const target = follow(holder, ref, { kind: "Secret", otherKind: reason }, view);
    if ("reason" in target) {
      found.faults.push(target);
      continue;
    }
    const secret = view.secret(target);
    const { value, problem } = secret
      ? usableKeyPair(secret)
      : { value: undefined, problem: "it does not exist" };
    if (value) found.pairs.push(value);
    const outcome = value ? "; its last good certificate stays in use" : "";
    if (problem)
      found.faults.push({
        reason,
        message: `the Secret ${keyOf(target)} cannot be used: ${problem}${outcome}`,
      });
  }
  return found;
}

/** The certificates that a listener ends TLS with. */
export function listenerCertificates({ holder, spec, mode }: ListenerState, view: View): KeyPairs {
  const reason = "InvalidCertificateRef";
  const refs = certificateRefsOf(holder, spec).map(({ ref }) => ref);
  if (!endsTls(mode)) return { pairs: [], faults: [] };
  if (refs.length === 0) return { pairs: [], faults: [{ reason, message: "tls.certificateRefs is empty" }] };
  return keyPairs(holder, refs, reason, view);
}

/** The certificate that a Gateway shows to backends, if it names one. */
export function clientCertificate(gateway: Gateway, view: View): KeyPairs {
  const ref = gateway.spec.tls?.backend?.clientCertificateRef;
  return keyPairs(gateway, ref ? [ref] : [], "InvalidClientCertificateRef", view);
}

/** How a listener ends TLS, by server name. Until it has a certificate, the default one is served. */
export function tlsHostsOf(
  listener: ListenerState,
  siblings: readonly ListenerState[],
  view: View,
): TlsHost[] {
  const { hostname, port, gateway, holder } = listener;
  if (!endsTls(listener.mode)) return [];
  const { pairs } = listenerCertificates(listener, view);
  const clientAuthority = listenerClientCas(listener, view);
  const hasRival = siblings.some(
    (other) => other !== listener && other.port === port && other.mode === "HTTPS",
  );
  const listenerId = hasRival ? `${keyOf(gateway.metadata)} ${hostname}` : undefined;
  const tlsHost = (host: string): TlsHost => {
    const fitting = pairs.filter(({ names }) => anyCovers(names, host));
    // On a shared port, use only one default certificate. HAProxy would serve the others for every name in
    // them, even for hosts that belong to someone else.
    const others = host === ANY_HOST && isShared ? pairs.slice(0, 1) : pairs;
    const certificates = fitting.length > 0 ? fitting : others;
    return { port, host, owner: holder, gateway, certificates, clientAuthority, listenerId };
  };

  // On the port that Ingresses use, only the operator may choose the default certificate.
  const isShared = view.shared(proxySettings).listeners.some((fixed) => fixed.port === port);
  const { defaultCertificate, hostSharing } = view.options;
  const isReserved = hostname === "" && isShared && (defaultCertificate !== undefined || !hostSharing);
  const own = isReserved ? [] : patternsOf(hostname);

  // Some names need an entry of their own. Among one host's certificates, the proxy chooses by key type and
  // not by name, and its wildcards match only one label.
  const needsOwnEntry = (name: string): boolean =>
    hostname === ""
      ? isReserved || (isShared && pairs.length > 1)
      : pairs.length > 1 || !anyCovers([hostname], name);
  const held = pairs
    .flatMap(({ names }) => names)
    .filter((name) => isHostname(name) && needsOwnEntry(name) && owns(listener, name, siblings));
  return [...new Set([...own, ...held])].map(tlsHost);
}
