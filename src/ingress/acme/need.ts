import { annotations } from "../../api/cert-manager/annotations.js";
import { type Secret, secretText } from "../../api/kubernetes/core.js";
import { keyMatches, PkiError, parseCertificates, parsePrivateKey } from "../../pki/index.js";
import { later } from "../../time/clock.js";
import { anyCovers } from "../inputs/certificates.js";
import type { WantedSecret } from "./tracking.js";

/** What is remembered of a Secret. */
export interface Held {
  /** The name of the Certificate that manages this Secret, if there is one. */
  readonly keeper?: string;
  /** Missing unless it has a certificate and its key. */
  readonly leaf?: { readonly names: readonly string[]; readonly notAfter: Date };
}

/** Why a certificate is ordered, in the words of haproxy-ingress's metric. */
export type OrderReason = "missing" | "outdated" | "expiring";

/** Reduces a Secret to the facts that decide whether it needs a new certificate. */
export function heldIn(secret: Secret): Held {
  const keeper = secret.metadata.annotations?.[annotations.certificateName];
  try {
    const [leaf] = parseCertificates(secretText(secret, "tls.crt") ?? "");
    const usable = leaf && keyMatches(parsePrivateKey(secretText(secret, "tls.key") ?? ""), leaf);
    return { keeper, leaf: usable ? { names: leaf.names.dnsNames, notAfter: leaf.notAfter } : undefined };
  } catch (error) {
    if (error instanceof PkiError) return { keeper };
    throw error;
  }
}

/** Why a Secret needs a certificate now, or when it will. */
export function needOf(held: Held | undefined, demand: WantedSecret, now: Date): OrderReason | Date {
  if (!held?.leaf) return "missing";
  const names = held.leaf.names.map((name) => name.toLowerCase());
  if (!demand.names.every((name) => anyCovers(names, name))) return "outdated";

  const due = later(held.leaf.notAfter, -demand.renewBefore);
  return due > now ? due : "expiring";
}
