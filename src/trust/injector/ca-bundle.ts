import { base64 } from "../../api/kubernetes/core.js";
import { distinct, encodeCertificates, PkiError, parseCertificates } from "../../pki/index.js";
import { earliest } from "../../time/clock.js";
import type { Injected } from "../roots/injected-roots.js";
import { firstExpiredAt, type Roots } from "../roots/roots.js";

/** What a `caBundle` field should hold, and when a former CA in it expires. */
export interface CaBundle {
  readonly value: string;
  readonly changeAt?: Date;
}

/** Manifests often come with a placeholder, such as `Cg==`, which counts as nothing. */
function certificatesIn(field: string): Roots {
  try {
    return parseCertificates(Buffer.from(field, "base64"));
  } catch (error) {
    if (error instanceof PkiError) return [];
    throw error;
  }
}

/**
 * The current roots, followed by the field's earlier roots that have not expired. A server keeps its old certificate
 * for a while after its CA has changed. A staged rotation knows when that time is over, and retires the root. A
 * field that already has these roots is returned unchanged.
 */
export function mergeCaBundle(field: string, { roots, retired }: Injected, now: Date): CaBundle {
  const held = certificatesIn(field);
  const current = new Set(roots.map(({ fingerprint }) => fingerprint));
  const former = held.filter(
    (root) =>
      !current.has(root.fingerprint) && !retired.includes(root.fingerprint) && firstExpiredAt(root) > now,
  );
  const wanted = distinct([...roots, ...former]);

  const present = new Set(held.map(({ fingerprint }) => fingerprint));
  const isSo = held.length === wanted.length && wanted.every(({ fingerprint }) => present.has(fingerprint));
  return {
    value: isSo ? field : base64(encodeCertificates(wanted)),
    changeAt: earliest(former.map(firstExpiredAt)),
  };
}
