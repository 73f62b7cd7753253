import { timestamp } from "../time/clock.js";
import type { ParsedCertificate } from "./certificate.js";
import { isIssuedBy } from "./chain.js";
import { forbiddenName, type Named } from "./name-constraints.js";
import { listNames } from "./names.js";
import { refusedAlgorithm } from "./signature.js";
import { sameName } from "./subject.js";
import { subjectText } from "./subject-text.js";
import { allowsCertificateSigning } from "./usages.js";

/** A certificate in a message: its subject, or else its first name, in quotes. */
export function certificateLabel({ subject, names }: ParsedCertificate): string {
  return `"${subjectText(subject) || listNames(names)[0] || "(no name)"}"`;
}

/** Why a certificate is not valid at `now`, if it is not. */
export function validityProblem(certificate: ParsedCertificate, now: Date): string | undefined {
  if (now > certificate.notAfter)
    return `${certificateLabel(certificate)} expired at ${timestamp(certificate.notAfter)}`;
  if (now < certificate.notBefore)
    return `${certificateLabel(certificate)} is not valid until ${timestamp(certificate.notBefore)}`;
  return undefined;
}

/** Why a certificate may not sign others, if it may not. */
export function authorityProblem(certificate: ParsedCertificate): string | undefined {
  if (!certificate.isCA)
    return `${certificateLabel(certificate)} is not a CA (its basic constraints lack CA:TRUE)`;
  if (!allowsCertificateSigning(certificate.usages))
    return `${certificateLabel(certificate)} lacks the usage "cert sign"`;
  return undefined;
}

/** Why these CAs, the direct issuer first, may not issue `holder`: name constraints or path length. */
export function constraintViolation(holder: Named, cas: readonly ParsedCertificate[]): string | undefined {
  let casBelow = holder.isCA ? 1 : 0;
  for (const ca of cas) {
    const forbidden = ca.nameConstraints && forbiddenName(holder, ca.nameConstraints);
    if (forbidden) return `${forbidden} by the name constraints of ${certificateLabel(ca)}`;
    if (casBelow > (ca.maxPathLength ?? Infinity)) {
      return `${certificateLabel(ca)} allows ${ca.maxPathLength} CAs below it (its path length), and this makes ${casBelow}`;
    }
    // RFC 5280, 6.1.4 (l): a CA's certificate for its own new key does not count.
    if (!sameName(ca.subject, ca.issuer)) casBelow += 1;
  }
  return undefined;
}

function linkProblem(
  certificate: ParsedCertificate,
  issuer: ParsedCertificate | undefined,
): string | undefined {
  if (!issuer) return undefined;
  if (isIssuedBy(certificate, issuer)) return authorityProblem(issuer);
  const algorithm = refusedAlgorithm(certificate.der);
  if (algorithm) return `${certificateLabel(certificate)} is signed with ${algorithm}, which is not accepted`;
  return `${certificateLabel(certificate)} was not issued by ${certificateLabel(issuer)}, which follows it`;
}

/** The first reason for a client to refuse an ordered chain, leaf first, whose top it trusts. */
export function chainProblem(chain: readonly ParsedCertificate[], now: Date): string | undefined {
  for (const [index, certificate] of chain.entries()) {
    const issuers = chain.slice(index + 1);
    const problem =
      validityProblem(certificate, now) ??
      linkProblem(certificate, issuers[0]) ??
      constraintViolation(certificate, issuers);
    if (problem) return problem;
  }
  return undefined;
}
