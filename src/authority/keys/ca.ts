import { type Secret, secretBytes } from "../../api/kubernetes/core.js";
import {
  authorityProblem,
  type Certificates,
  certificateLabel,
  distinct,
  isSelfSigned,
  isValidAt,
  keyMatches,
  type ParsedCertificate,
  PkiError,
  parseCertificates,
  type SplitChain,
  splitChain,
} from "../../pki/index.js";
import { type CaKey, keyInSecret } from "./ca-key.js";
import { KeyDevices } from "./devices.js";
import { parseSecretEntry } from "./secret-entry.js";

/** A CA's place in its hierarchy. */
export interface Lineage {
  /** The signing certificate, then each issuer above it. */
  readonly path: Certificates;
  /** What follows a new certificate in `tls.crt`: the path without its root. */
  readonly intermediates: readonly ParsedCertificate[];
  /** The root, or else the top of the path. */
  readonly anchor: ParsedCertificate;
}

/** A CA Secret, parsed once and kept until it changes. */
export interface Ca {
  readonly key: CaKey;
  readonly certificates: readonly ParsedCertificate[];
  readonly lineage: Lineage;
}

/** Why a Secret cannot serve as a CA, under cert-manager's reasons. */
export interface Unusable {
  readonly reason: "ErrGetKeyPair" | "ErrInvalidKeyPair";
  readonly problem: string;
}

function toLineage({ chain, ca }: SplitChain): Lineage {
  const anchor = ca[0] ?? chain[0];
  const path: Certificates = [chain[0], ...distinct([...chain, anchor]).slice(1)];
  return { path, intermediates: isSelfSigned(anchor) ? path.slice(0, -1) : path, anchor };
}

function parseCa(secret: Secret, devices: KeyDevices): Ca | Unusable {
  const own = parseSecretEntry(secret, "tls.crt", parseCertificates);
  const key = keyInSecret(secret, devices);
  const hasRoots = Boolean(secretBytes(secret, "ca.crt")?.toString().trim());
  const certificates = hasRoots ? [...own, ...parseSecretEntry(secret, "ca.crt", parseCertificates)] : own;

  const signing = own.find((certificate) => keyMatches(key, certificate));
  if (!signing) {
    return {
      reason: "ErrInvalidKeyPair",
      problem: `${key.inDevice ? "key.pub" : "tls.key"} is not the key of ${certificateLabel(own[0])} in tls.crt`,
    };
  }
  const problem = authorityProblem(signing);
  if (problem) return { reason: "ErrInvalidKeyPair", problem };

  return { key, certificates, lineage: toLineage(splitChain(certificates, { spki: key.spki })) };
}

/** Reads `tls.crt`, the key and the optional `ca.crt` of a CA's Secret. A key in a device signs only with `devices`. */
export function readCa(secret: Secret, devices = new KeyDevices()): Ca | Unusable {
  try {
    return parseCa(secret, devices);
  } catch (error) {
    if (!(error instanceof PkiError)) throw error;
    return { reason: "ErrGetKeyPair", problem: error.message };
  }
}

/** The lineage to sign with at `now`. When a link has expired, a cross-signed one may take its place. */
export function lineageAt({ key, certificates, lineage }: Ca, now: Date): Lineage {
  if (lineage.path.every((certificate) => isValidAt(certificate, now))) return lineage;
  return toLineage(splitChain(certificates, { spki: key.spki, now }));
}
