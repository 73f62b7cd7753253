import { distinct, type ParsedCertificate } from "../../pki/index.js";
import type { KubeObject } from "../object.js";
import { type CaPath, type RotationRecord, trustedCas } from "./rotation-record.js";

/**
 * On a Certificate's Secret whose `ca.crt` a rotation governs: the fingerprints of the roots taken out.
 * It carries the rotation on to what the Secret feeds: `caBundle` fields, and an intermediate's own leaves.
 */
export const RETIRED_ROOTS_ANNOTATION = "certloom.dev/retired-roots";

/** What rotations ask of a set of trusted certificates. */
export interface TrustChange {
  readonly add: readonly ParsedCertificate[];
  /** Fingerprints. */
  readonly retired: readonly string[];
}

/** What the clients of a CA trust: its root, or else the top of its path. */
export function anchorOf(path: CaPath): ParsedCertificate {
  return path.at(-1) ?? path[0];
}

/** The roots that a rotation has taken out of a Secret's `ca.crt`; nothing if no rotation governs it. */
export function retiredRootsOf(secret: KubeObject | undefined): string[] | undefined {
  return secret?.metadata.annotations?.[RETIRED_ROOTS_ANNOTATION]?.split(",").filter(Boolean);
}

/** What the records of one CA Secret ask for. `pick` names the certificate by which a CA is trusted. */
export function changeByRecords(records: readonly RotationRecord[], pick = anchorOf): TrustChange {
  const trusted = records.flatMap(trustedCas);
  const inUse = new Set(trusted.flat().map(({ fingerprint }) => fingerprint));
  return {
    add: distinct(trusted.map(pick)),
    retired: records.flatMap(({ retired }) => retired).filter((fingerprint) => !inUse.has(fingerprint)),
  };
}

/** Both changes. `above` comes from the CA over an intermediate, and has the last word. */
export function underChange(own: TrustChange, above: TrustChange | undefined): TrustChange {
  if (!above) return own;
  const isKept = (retired: string): boolean => above.add.some(({ fingerprint }) => fingerprint === retired);
  return {
    add: changedRoots(own.add, above),
    retired: [...new Set([...own.retired.filter((each) => !isKept(each)), ...above.retired])],
  };
}

/** `roots` after a change. Those that stay keep their order. */
export function changedRoots(
  roots: readonly ParsedCertificate[],
  { add, retired }: TrustChange,
): ParsedCertificate[] {
  return distinct([...roots, ...add]).filter(({ fingerprint }) => !retired.includes(fingerprint));
}
