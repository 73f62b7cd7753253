import { builtInIssuerOf } from "../../api/cert-manager/certificate.js";
import type { Issuer } from "../../api/cert-manager/issuer.js";
import { keyOf } from "../../api/object.js";
import { timestamp } from "../../time/clock.js";
import { issuerStatus } from "../explain/issuer.js";
import type { LinkStatus } from "../explain/link.js";
import { groupBy } from "../group-by.js";
import { isNear } from "../health/expiry.js";
import type { SigningCaFacts } from "../health/facts.js";
import type { Overview } from "../health/overview.js";
import { type RotationSummary, rotationOf } from "../rotations.js";
import { forEachInSlices } from "../slices.js";

/** An issuer, with what hangs on it. */
export interface IssuerNode extends LinkStatus {
  readonly kind: string;
  readonly key: string;
  readonly ca?: {
    readonly subject: string;
    readonly secret: string;
    readonly expires: string;
    readonly renewal: SigningCaFacts["renewal"];
    /** It is near its end, and nothing will renew it. */
    readonly isEnding: boolean;
  };
  readonly rotation?: RotationSummary;
  readonly certificates: number;
  readonly problems: number;
  /** The issuers whose CA it has signed. */
  readonly children: readonly IssuerNode[];
}

/** The issuers, each below the one that signed its CA. */
export async function issuerTree(overview: Overview, now: Date): Promise<IssuerNode[]> {
  const counts = new Map<string, { certificates: number; problems: number }>();
  await forEachInSlices(overview.certificates(), (certificate) => {
    const key = keyOf(builtInIssuerOf(certificate) ?? { name: "" });
    const { certificates, problems } = counts.get(key) ?? { certificates: 0, problems: 0 };
    const isProblem = overview.verdictOf(certificate, now).health === "problem";
    counts.set(key, { certificates: certificates + 1, problems: problems + Number(isProblem) });
  });

  const issuers = overview.issuers.toSorted((a, b) => keyOf(a.metadata).localeCompare(keyOf(b.metadata)));
  const below = groupBy(issuers, (issuer) => parentOf(overview, issuer, now));
  const placed = new Set<Issuer>();
  const nodesOf = (issuer: Issuer): IssuerNode[] => {
    if (placed.has(issuer)) return [];
    placed.add(issuer);
    const key = keyOf(issuer.metadata);
    const children = (below.get(key) ?? []).flatMap(nodesOf);
    const own = { kind: issuer.kind, key, ca: caOf(overview, issuer, now), rotation: rotationOf(issuer) };
    return [{ ...issuerStatus(issuer), ...own, certificates: 0, problems: 0, ...counts.get(key), children }];
  };
  // An issuer whose parent is missing, or that is part of a circle, stands at the top too.
  return [...(below.get("") ?? []), ...issuers].flatMap(nodesOf);
}

/** The key of the issuer above, or "". A CA that came as a Secret is placed by the name of its signer. */
function parentOf(overview: Overview, issuer: Issuer, now: Date): string {
  const ca = overview.caOf(issuer, now);
  if (!ca) return "";
  const owner = overview.certificateOf(ca.secret);
  if (owner) return keyOf(builtInIssuerOf(owner) ?? { name: "" });
  if (ca.leaf.isSelfIssued) return "";
  const signer = overview.issuers.find((each) => overview.caOf(each, now)?.leaf.subject === ca.leaf.issuer);
  return signer ? keyOf(signer.metadata) : "";
}

function caOf(overview: Overview, issuer: Issuer, now: Date): IssuerNode["ca"] {
  const ca = overview.caOf(issuer, now);
  if (!ca) return undefined;
  const { leaf, secret, firstToExpire, renewal } = ca;
  const isEnding = renewal !== "automatic" && isNear(firstToExpire.notAfter, now);
  return {
    subject: leaf.subject,
    secret: keyOf(secret),
    expires: timestamp(firstToExpire.notAfter),
    renewal,
    isEnding,
  };
}
