import { annotations } from "../../api/cert-manager/annotations.js";
import { CRL_PUBLISHED, type CrlReason } from "../../api/certloom/crl.js";
import { CA_CHANGED } from "../../api/certloom/rotation.js";
import { SERVED } from "../../api/certloom/served.js";
import { conditionOf } from "../../api/condition.js";
import { keyOf } from "../../api/object.js";
import { frontLabel, uncoveredHost } from "../fronts.js";
import { rotationOf } from "../rotations.js";
import type { Facts, HealthCause, HealthRule } from "./facts.js";

/** Does the certificate reach its users, and do they trust it? */
export const useChecks: readonly HealthRule[] = [
  referenceIsNotGranted,
  listenerIsNotAccepted,
  hostIsNotCovered,
  serversLag,
  parentCaHasChanged,
  caHasChanged,
  copyHasFailed,
  bundleIsNotSynced,
  rotationIsBlocked,
  crlIsNotPublished,
];

function referenceIsNotGranted({ fronts }: Facts): HealthCause | undefined {
  const front = fronts.find(({ isPermitted }) => !isPermitted);
  if (!front) return undefined;
  return {
    reason: "ReferenceNotGranted",
    message: `No ReferenceGrant lets ${frontLabel(front)} use Secret ${keyOf(front.secret)}`,
  };
}

/** Without a certificate, some controllers refuse the listener, which is then only a symptom. */
function listenerIsNotAccepted({ fronts, certificate }: Facts): HealthCause | undefined {
  const front = certificate.status?.notAfter ? fronts.find(({ listener }) => listener?.refusal) : undefined;
  if (!front) return undefined;
  const { reason, message } = front.listener?.refusal ?? {};
  return {
    reason: "ListenerNotAccepted",
    message: `${frontLabel(front)} is not accepted: ${message || reason}`,
  };
}

function hostIsNotCovered({ fronts, certificate, secret }: Facts): HealthCause | undefined {
  if (fronts.length === 0 || !certificate.status?.notAfter) return undefined;
  // An issuer may grant other names than the spec asks for.
  const granted =
    typeof secret === "object" ? secret.metadata.annotations?.[annotations.altNames] : undefined;
  const names = granted?.split(",").filter(Boolean) ?? certificate.spec?.dnsNames ?? [];
  for (const front of fronts) {
    const host = uncoveredHost(front, names);
    if (!host) continue;
    const message = `${frontLabel(front)} serves ${host}, but the certificate is for ${names.join(", ") || "no DNS name"}`;
    return { reason: "WrongName", message };
  }
  return undefined;
}

function serversLag({ certificate }: Facts): HealthCause | undefined {
  const served = conditionOf(certificate, SERVED);
  if (!served || served.status === "True") return undefined;
  const { status, reason, message = "" } = served;
  if (status === "False") return { reason: "Stale", message };
  return { reason: reason === "Misconfigured" ? "ServedByMisconfigured" : "ServersUnchecked", message };
}

function parentCaHasChanged({ ca }: Facts): HealthCause | undefined {
  if (!ca?.hasFormerParent) return undefined;
  return {
    reason: "ParentCAChanged",
    message: `The CA in Secret ${keyOf(ca.secret)}, or one above it, was signed by a CA that its issuer no longer has`,
  };
}

/** An issuance that is under way cures it. */
function caHasChanged({ certificate }: Facts): HealthCause | undefined {
  const changed = conditionOf(certificate, CA_CHANGED);
  if (changed?.status !== "True" || conditionOf(certificate, "Issuing")) return undefined;
  return { reason: "CAChanged", message: changed.message ?? "" };
}

function copyHasFailed({ failedCopies: [message] }: Facts): HealthCause | undefined {
  return message === undefined ? undefined : { reason: "CopyFailed", message };
}

function bundleIsNotSynced({ bundles, certificate }: Facts): HealthCause | undefined {
  const bundle = bundles.find((each) => conditionOf(each, "Synced")?.status === "False");
  if (!bundle || !certificate.status?.notAfter) return undefined;
  const { message, reason } = conditionOf(bundle, "Synced") ?? {};
  return {
    reason: "BundleNotSynced",
    message: `Bundle ${bundle.metadata.name} is not synced: ${message || reason}`,
  };
}

function rotationIsBlocked({ issuer }: Facts): HealthCause | undefined {
  const rotation = typeof issuer === "object" ? rotationOf(issuer) : undefined;
  if (rotation?.step !== "Blocked") return undefined;
  return {
    reason: "RotationBlocked",
    message: `The rotation of ${rotation.kind} ${rotation.name} is blocked: ${rotation.message}`,
  };
}

/** Most CAs have no use for a CRL, so it is no fault if they were never set up for one. */
const NOT_SET_UP: readonly string[] = ["NoCRLSign", "NotStored"] satisfies CrlReason[];

function crlIsNotPublished({ issuer }: Facts): HealthCause | undefined {
  if (typeof issuer !== "object") return undefined;
  const published = conditionOf(issuer, CRL_PUBLISHED);
  if (published?.status !== "False" || NOT_SET_UP.includes(published.reason ?? "")) return undefined;
  return {
    reason: "CRLNotPublished",
    message: `The CRL of ${issuer.kind} ${issuer.metadata.name} is not in order: ${published.message}`,
  };
}
