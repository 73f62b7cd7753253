import { fittedName } from "../api/generated-name.js";
import { keyOf, type ObjectRef } from "../api/object.js";

/** How gathered copies are named. */
export type Naming = "Unique" | "Cilium";

/** One reason for a copy to exist. */
export interface CopyClaim {
  /** The SecretSync that makes the claim, if one does. */
  readonly owner?: string;
  readonly source: ObjectRef;
  readonly copy: ObjectRef;
  /** `Same` is for a Secret that is spread under its own name. */
  readonly naming: Naming | "Same";
  /** The keys to copy, if not all. */
  readonly keys?: readonly string[];
  /** The source is named outright, so it is a fault if it is missing. */
  readonly required?: boolean;
}

const LONGEST_NAME = 253;

/** The name of a Secret's copy: `NAMESPACE.NAME`. A namespace has no dot, so no two Secrets share one. */
export function copyName({ namespace, name }: Required<ObjectRef>): string {
  return fittedName(`${namespace}.${name}`, LONGEST_NAME);
}

/** The claim for a copy of `source` in a namespace that gathers Secrets. */
export function gatherClaim(
  source: Required<ObjectRef>,
  namespace: string,
  naming: Naming = "Unique",
): CopyClaim {
  const name = naming === "Cilium" ? `${source.namespace}-${source.name}` : copyName(source);
  return { source, copy: { namespace, name }, naming };
}

const filings = {
  copy: (claim: CopyClaim) => keyOf(claim.copy),
  source: (claim: CopyClaim) => keyOf(claim.source),
  owner: (claim: CopyClaim) => claim.owner ?? "",
};
type Filing = keyof typeof filings;

/** All present claims, each under the object that makes it. */
export class CopyClaims {
  readonly #made = new Map<string, readonly CopyClaim[]>();
  readonly #filed = new Map<string, Set<CopyClaim>>();

  /** The claims with this copy, this source or this owner. */
  with(filing: Filing, key: string): CopyClaim[] {
    return [...(this.#filed.get(`${filing} ${key}`) ?? [])];
  }

  all(): CopyClaim[] {
    return [...this.#made.values()].flat();
  }

  claimants(): string[] {
    return [...this.#made.keys()];
  }

  /** Replaces the claims of one claimant. Returns the old and the new ones, unless they are the same. */
  replace(claimant: string, claims: readonly CopyClaim[]): CopyClaim[] {
    const before = this.#made.get(claimant) ?? [];
    if (JSON.stringify(before) === JSON.stringify(claims)) return [];

    for (const [filing, keyFor] of Object.entries(filings)) {
      for (const claim of before) {
        const key = `${filing} ${keyFor(claim)}`;
        this.#filed.get(key)?.delete(claim);
        if (this.#filed.get(key)?.size === 0) this.#filed.delete(key);
      }
      for (const claim of claims) {
        const key = `${filing} ${keyFor(claim)}`;
        this.#filed.set(key, (this.#filed.get(key) ?? new Set<CopyClaim>()).add(claim));
      }
    }
    if (claims.length > 0) this.#made.set(claimant, claims);
    else this.#made.delete(claimant);
    return [...before, ...claims];
  }
}
