import { distinct, type ParsedCertificate } from "../../pki/index.js";
import type { CaPath, PublishedTrust } from "./published-trust.js";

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

/** What the staged issuers of one CA Secret ask for. `pick` names the certificate by which a CA is trusted. */
export function changeBy(published: readonly PublishedTrust[], pick = anchorOf): TrustChange {
  const trusted = published.flatMap((each) => each.trusted);
  const inUse = new Set(trusted.flat().map(({ fingerprint }) => fingerprint));
  return {
    add: distinct(trusted.map(pick)),
    retired: published.flatMap(({ retired }) => retired).filter((fingerprint) => !inUse.has(fingerprint)),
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
