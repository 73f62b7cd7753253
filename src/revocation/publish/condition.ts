import type { CrlReason } from "../../api/certloom/crl.js";
import type { Unusable } from "../../authority/keys/ca.js";
import type { SigningCa } from "../../authority/keys/signing-ca.js";
import { type CrlRecord, crlSignProblem } from "../../authority/revocation/crl-record.js";
import { crlPath } from "../../authority/revocation/urls.js";
import { certificateLabel } from "../../pki/index.js";
import { messageOf } from "../../runtime/log.js";
import { failedWith } from "../../store/store-error.js";
import { RevocationsLost } from "./crl-writer.js";

/** What `CRLPublished` should say. */
export interface CrlState {
  readonly reason: CrlReason;
  readonly message: string;
}

/** What came of one look at an issuer's CRLs. */
export interface CrlCheck {
  readonly active: SigningCa | Unusable;
  readonly errors: readonly unknown[];
  /** The CRLs of replaced CAs that lack revocations. */
  readonly incomplete: readonly CrlRecord[];
  /** Whether a CRL of the issuer is stored, however old. */
  readonly hasCrl: boolean;
}

/** Whether the store takes no CRL until an administrator acts. */
export function isCrlRefused(error: unknown): boolean {
  return failedWith(error, "Forbidden", "NotFound");
}

/** `isExpected` is whether a client may ask for the CRL. */
function verdictOnError(error: unknown, namespace: string, isExpected: boolean): CrlState {
  if (error instanceof RevocationsLost) return { reason: "RevocationsLost", message: error.message };
  const message = `Cannot publish the CRL: ${messageOf(error)}`;
  if (!isCrlRefused(error)) return { reason: "Failed", message };
  return {
    reason: isExpected ? "Failed" : "NotStored",
    message: `${message}; the namespace ${namespace} must exist, and the operator must be allowed to write ConfigMaps in it`,
  };
}

/** The worst of the findings. `namespace` is where CRLs are stored, and `url` where they are served. */
export function verdictOn(
  { active, errors, incomplete, hasCrl }: CrlCheck,
  { namespace, url }: { readonly namespace: string; readonly url?: string },
): CrlState {
  if ("problem" in active) return { reason: "Failed", message: `Cannot sign the CRL: ${active.problem}` };
  if (errors.length > 0) return verdictOnError(errors[0], namespace, hasCrl || url !== undefined);

  const [ca] = active.path;
  const unfit = crlSignProblem(ca);
  if (unfit) return { reason: "NoCRLSign", message: unfit };
  if (incomplete[0]) {
    const old = incomplete[0].path[0];
    const message =
      `A revocation cannot be published, because the key of the earlier CA ${certificateLabel(old)} ` +
      `(SHA-256 ${old.fingerprint.slice(0, 8)}) was replaced; stop trusting that CA, or give its key to an issuer`;
    return { reason: "KeyReplaced", message };
  }
  return {
    reason: "Published",
    message: url ? `The CRL is at ${url}${crlPath(ca)}` : "The CRL is up to date",
  };
}
