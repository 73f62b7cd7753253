/** Client certificates, by a Gateway's `spec.tls.frontend`. */
import type { View } from "../inputs/source.js";
import type { Context } from "../keys/key.js";
import { certificateHeaders } from "../keys/topics/client-certificates.js";
import type { Policy } from "../model/policies.js";
import type { TlsHost } from "../model/routing.js";
import { type Authorities, readAuthorities } from "./authorities.js";
import type { ListenerState } from "./listeners.js";

/** Whether a listener asks for client certificates, but still admits clients without a valid one. */
export function hasInsecureFallback({ validation }: ListenerState): boolean {
  return validation?.mode === "AllowInsecureFallback";
}

/** The CAs for a listener's clients, if it asks for their certificates. */
export function clientAuthorities(
  { gateway, validation }: ListenerState,
  view: View,
): Authorities | undefined {
  return (
    validation &&
    readAuthorities(gateway, validation.caCertificateRefs ?? [], "InvalidCACertificateKind", view)
  );
}

/**
 * The CAs that a listener's handshake verifies clients with. Without a CA, `clientGuards` refuses every
 * client.
 */
export function listenerClientCas(listener: ListenerState, view: View): TlsHost["clientAuthority"] {
  const authority = clientAuthorities(listener, view)?.authority;
  return authority && { authority, verify: hasInsecureFallback(listener) ? "optional" : "required" };
}

/**
 * The policies that every backend of a listener needs to enforce client certificates. The handshake is not
 * enough: its settings depend on the server name, which the client chooses.
 */
export function clientGuards(listener: ListenerState, context: Context): Policy[] {
  const { validation, hostname, mode } = listener;
  if (!validation || hasInsecureFallback(listener)) return [];
  const guard: Policy = { type: "clientCertificate", ifMissing: "close", ifInvalid: "close" };
  if (mode !== "HTTPS") return [guard];
  // Other hosts on this port may trust other CAs, so the request's host must equal the handshake's server
  // name.
  const sameName: Policy[] = /^[^*]/.test(hostname) ? [{ type: "sameServerName", allowsNone: false }] : [];
  return [guard, ...sameName, certificateHeaders(context)];
}
