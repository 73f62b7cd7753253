import { type Certificates, distinct, type ParsedCertificate } from "./certificate.js";
import { memo } from "./memo.js";
import { PkiError } from "./pki-error.js";
import { keyMatches } from "./public-key.js";
import { isSignedBy } from "./signature.js";
import { sameName } from "./subject.js";

/** A set of certificates, divided as a Secret holds them. */
export interface SplitChain {
  /** `tls.crt`: the leaf, then each issuer. A root is left out, unless it is the leaf. */
  readonly chain: Certificates;
  /** `ca.crt`: the root, or else the topmost CA. Empty for a lone leaf. */
  readonly ca: ParsedCertificate[];
  /** What is not on the chosen path: other roots, the other half of a cross-signed pair. */
  readonly unused: ParsedCertificate[];
}

/** Ordering compares every pair. Real chains have two to five certificates; some come with a whole trust bundle. */
const maxCertificates = 300;
/** Many CAs of one name would otherwise cost a signature check for every pair. */
const maxSignatureChecks = 200;

function namesAsIssuer(certificate: ParsedCertificate, issuer: ParsedCertificate): boolean {
  return sameName(certificate.issuer, issuer.subject);
}

/** Whether `issuer` has the name that the certificate gives, and its key made the signature. */
export function isIssuedBy(certificate: ParsedCertificate, issuer: ParsedCertificate): boolean {
  return namesAsIssuer(certificate, issuer) && isSignedBy(certificate.der, issuer.spki);
}

const signedItself = memo(
  ({ fingerprint }: ParsedCertificate) => fingerprint,
  ({ der, spki }) => isSignedBy(der, spki),
);

/** Whether a certificate is its own issuer. */
export function isSelfSigned(certificate: ParsedCertificate): boolean {
  return namesAsIssuer(certificate, certificate) && signedItself(certificate);
}

/** When the first of these certificates expires. */
export function earliestExpiry(certificates: readonly ParsedCertificate[]): Date {
  return new Date(
    certificates.reduce((soonest, { notAfter }) => Math.min(soonest, notAfter.getTime()), Infinity),
  );
}

/** Whether `now` lies between a certificate's dates. */
export function isValidAt({ notBefore, notAfter }: ParsedCertificate, now: Date): boolean {
  return notBefore <= now && now <= notAfter;
}

function findLeaf(certificates: readonly ParsedCertificate[], spki: Buffer | undefined): ParsedCertificate {
  const issuesNothing = (candidate: ParsedCertificate) =>
    certificates.every((other) => keyMatches(other, candidate) || !namesAsIssuer(other, candidate));
  const leaf = spki
    ? certificates.find((candidate) => keyMatches(candidate, { spki }))
    : (certificates.find(({ isCA }) => !isCA) ?? certificates.find(issuesNothing) ?? certificates[0]);
  if (!leaf) throw new PkiError(spki ? "no certificate matches the key" : "there is no certificate");
  return leaf;
}

interface Path {
  readonly certificates: Certificates;
  readonly top: ParsedCertificate;
  readonly rooted: boolean;
}

/** Breadth first, so the first path to reach a root is the shortest. Without a root, the longest wins. */
function findPath(leaf: ParsedCertificate, candidates: readonly ParsedCertificate[]): Path {
  let checks = 0;
  const isLink = (certificate: ParsedCertificate, issuer: ParsedCertificate) => {
    if (!namesAsIssuer(certificate, issuer)) return false;
    checks += 1;
    if (checks > maxSignatureChecks)
      throw new PkiError("the chain has too many certificates of one name to be ordered");
    return isSignedBy(certificate.der, issuer.spki);
  };

  const unvisited = new Set(candidates);
  let best: Path = { certificates: [leaf], top: leaf, rooted: isSelfSigned(leaf) };
  const queue = [best];
  for (const path of queue) {
    if (path.rooted) return path;
    if (path.certificates.length > best.certificates.length) best = path;

    for (const issuer of unvisited) {
      const isLoop = path.certificates.some(
        (each) => keyMatches(each, issuer) && sameName(each.subject, issuer.subject),
      );
      if (isLoop || !isLink(path.top, issuer)) continue;
      unvisited.delete(issuer);
      queue.push({
        certificates: [...path.certificates, issuer],
        top: issuer,
        rooted: isSelfSigned(issuer),
      });
    }
  }
  return best;
}

/**
 * Finds one chain in certificates of any order, repeats and cross-signed pairs included.
 * The leaf is the one with the key `spki`, if given. With `now`, issuers that are valid then are preferred.
 */
export function splitChain(
  certificates: readonly ParsedCertificate[],
  { spki, now }: { readonly spki?: Buffer; readonly now?: Date } = {},
): SplitChain {
  const all = distinct(certificates);
  if (all.length > maxCertificates) {
    throw new PkiError(`the chain has ${all.length} certificates, over the limit of ${maxCertificates}`);
  }

  const leaf = findLeaf(all, spki);
  const others = all
    .filter((each) => each !== leaf)
    .sort(
      (a, b) => b.notAfter.getTime() - a.notAfter.getTime() || a.fingerprint.localeCompare(b.fingerprint),
    );
  const current = now ? others.filter((each) => isValidAt(each, now)) : others;

  let path = findPath(leaf, current);
  // An expired issuer with no replacement stays in the chain, so that its expiry is seen.
  if (!path.rooted && current.length < others.length) {
    const above = findPath(
      path.top,
      others.filter((each) => !path.certificates.includes(each)),
    );
    path = { ...above, certificates: [...path.certificates, ...above.certificates.slice(1)] };
  }

  const issuers = path.certificates.slice(1, path.rooted ? -1 : undefined);
  return {
    chain: [leaf, ...issuers],
    ca: path.rooted || path.top !== leaf ? [path.top] : [],
    unused: others.filter((each) => !path.certificates.includes(each)),
  };
}
