import { X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import { rootCertificates } from "node:tls";
import { counted } from "../../api/text-values.js";
import {
  type Certificates,
  certificateLabel,
  chainProblem,
  clientObjection,
  describeKey,
  distinct,
  isIssuedBy,
  isSelfSigned,
  type KeySpec,
  keyMatches,
  type ParsedCertificate,
  type ParsedRequest,
  PkiError,
  type PrivateKey,
  parseCertificates,
  parsePrivateKey,
  parseRequest,
  readPem,
  refusedAlgorithm,
  splitChain,
  subjectText,
  validityProblem,
} from "../../pki/index.js";
import { timestamp } from "../../time/clock.js";
import type { Material, Part } from "./material.js";

/** One thing that was checked, in plain words. */
export interface InspectionFinding {
  readonly level: "ok" | "note" | "problem";
  readonly message: string;
}

/** What was found. It holds nothing of a private key but its kind. */
export interface Inspection {
  readonly source: string;
  readonly ok: boolean;
  readonly certificates: readonly ParsedCertificate[];
  readonly cas: readonly ParsedCertificate[];
  readonly request?: ParsedRequest;
  readonly key?: KeySpec;
  readonly findings: readonly InspectionFinding[];
}

const ok = (message: string): InspectionFinding => ({ level: "ok", message });
const note = (message: string): InspectionFinding => ({ level: "note", message });
const problem = (message: string): InspectionFinding => ({ level: "problem", message });

const same = (one: ParsedCertificate, other?: ParsedCertificate) => one.fingerprint === other?.fingerprint;
const isAmong = (list: readonly ParsedCertificate[], one: ParsedCertificate) =>
  list.some((each) => same(each, one));

function remaining(until: Date, now: Date): string {
  const minutes = Math.floor((until.getTime() - now.getTime()) / 60_000);
  if (minutes < 120) return counted(minutes, "minute");
  return minutes < 48 * 60
    ? counted(Math.floor(minutes / 60), "hour")
    : counted(Math.floor(minutes / (24 * 60)), "day");
}

function expiryFinding(certificates: readonly ParsedCertificate[], now: Date): InspectionFinding {
  const first = certificates.reduce((soonest, each) => (each.notAfter < soonest.notAfter ? each : soonest));
  const left = remaining(first.notAfter, now);
  return ok(`Valid for ${left} more: ${certificateLabel(first)} expires at ${timestamp(first.notAfter)}.`);
}

function bundleFindings(certificates: Certificates, now: Date): InspectionFinding[] {
  const problems = certificates.flatMap((each) => validityProblem(each, now) ?? []);
  return [
    note(`This is a bundle of ${certificates.length} CAs, not one chain.`),
    ...(problems.length > 0
      ? problems.map((text) => problem(`${text}.`))
      : [expiryFinding(certificates, now)]),
  ];
}

function orderFindings(held: Certificates, path: Certificates, isOrdered: boolean): InspectionFinding[] {
  const [leaf] = path;
  const onPath = distinct(held).filter((each) => isAmong(path, each));
  const expected = path.filter((each) => isAmong(held, each));
  const findings = held
    .filter((each) => !isAmong(path, each))
    .map((each) => note(`${certificateLabel(each)} is not part of the chain.`));
  if (!isOrdered) return findings;

  if (!same(leaf, held[0])) {
    findings.push(
      problem(`The leaf, ${certificateLabel(leaf)}, must come first: servers present the first certificate.`),
    );
  } else if (!onPath.every((each, index) => same(each, expected[index]))) {
    findings.push(problem("The certificates are out of order: each should be followed by its issuer."));
  }
  return findings;
}

function anchorFinding(
  path: Certificates,
  cas: readonly ParsedCertificate[],
  caName: string,
): InspectionFinding {
  const top = path.at(-1) ?? path[0];
  const issuer = `"${subjectText(top.issuer)}"`;

  const algorithm = !cas.some((ca) => same(top, ca)) && refusedAlgorithm(top.der);
  if (algorithm)
    return (cas.length > 0 ? problem : note)(
      `${certificateLabel(top)} is signed with ${algorithm}, which is not accepted, so its issuer is not checked.`,
    );

  if (cas.length > 0) {
    const anchor = cas.find((ca) => path.some((each) => same(each, ca) || isIssuedBy(each, ca)));
    if (anchor) return ok(`The chain leads to ${certificateLabel(anchor)} in ${caName}.`);
    return problem(
      `The chain leads to no CA in ${caName}: nothing there is the ${issuer} that signed ${certificateLabel(top)}.`,
    );
  }

  const publicRoot = parseCertificates(rootCertificates.join("\n")).find((root) => isIssuedBy(top, root));
  if (publicRoot) return ok(`The chain leads to the public root ${certificateLabel(publicRoot)}.`);
  if (isSelfSigned(top))
    return note(`${certificateLabel(top)} is self-signed: only clients that are given it will trust it.`);
  return note(`The issuer ${issuer} is not here and is no public root. Pass it with --ca to check the rest.`);
}

interface Held {
  readonly certificates: Certificates;
  readonly cas: readonly ParsedCertificate[];
  readonly caName: string;
  readonly key?: PrivateKey;
  /** PKCS#7 and PKCS#12 hold a set of certificates, whose order means nothing. */
  readonly isOrdered: boolean;
}

function chainFindings({ certificates, cas, caName, key, isOrdered }: Held, now: Date): InspectionFinding[] {
  const onlyCas = certificates.every(({ isCA }) => isCA);
  const mayBeBundle = onlyCas && !key && cas.length === 0;
  if (mayBeBundle && distinct(certificates).filter(isSelfSigned).length > 1)
    return bundleFindings(certificates, now);

  const leaf = certificates.find((each) => key && keyMatches(key, each)) ?? splitChain(certificates).chain[0];
  const { chain, ca, unused } = splitChain([leaf, ...certificates, ...cas], { spki: leaf.spki, now });
  if (mayBeBundle && unused.length > 0) return bundleFindings(certificates, now);

  const path: Certificates = [leaf, ...distinct([...chain, ...ca]).slice(1)];
  const fault = chainProblem(path, now);
  const objection = clientObjection([leaf, ...chain.slice(1)], ca);
  return [
    ...orderFindings(certificates, path, isOrdered),
    anchorFinding(path, cas, caName),
    ...(objection ? [note(`${objection}.`)] : []),
    fault ? problem(`Clients will refuse it: ${fault}.`) : expiryFinding(path, now),
  ];
}

function hostFinding(leaf: ParsedCertificate, host: string): InspectionFinding {
  const certificate = new X509Certificate(leaf.der);
  const isCovered = isIP(host)
    ? certificate.checkIP(host)
    : certificate.checkHost(host, { subject: "never", partialWildcards: false });
  return isCovered
    ? ok(`It is valid for ${host}.`)
    : problem(`${certificateLabel(leaf)} is not valid for ${host}.`);
}

function keyFinding(
  key: PrivateKey,
  certificates: readonly ParsedCertificate[],
  request?: ParsedRequest,
): InspectionFinding {
  const theKey = `The private key (${describeKey(key.spec)})`;
  const [first] = certificates;
  if (first) {
    const match = certificates.find((each) => keyMatches(key, each));
    return match
      ? ok(`${theKey} matches ${certificateLabel(match)}.`)
      : problem(`${theKey} does not match ${certificateLabel(first)} (${describeKey(first.key)}).`);
  }
  if (!request) return note(`${theKey} comes with no certificate.`);
  return keyMatches(key, request)
    ? ok(`${theKey} matches the request.`)
    : problem(`${theKey} does not match the request.`);
}

/** Parses and checks the material. A part that cannot be read is a finding, and hides no other. */
export function inspect({ source, main, key: keyPart, ca: caPart, host }: Material, now: Date): Inspection {
  const findings: InspectionFinding[] = [];
  function attempt<T>(part: Part | undefined, work: (pem: Buffer) => T): T | undefined {
    try {
      if (part?.failure) throw new PkiError(part.failure);
      return part && work(part.pem);
    } catch (error) {
      if (!(error instanceof PkiError)) throw error;
      findings.push(problem(`${part?.name}: ${error.message}.`));
      return undefined;
    }
  }

  const labels = attempt(main, readPem)?.map(({ label }) => label);
  const mainIfHolding = (ending: string) =>
    labels?.some((label) => label.endsWith(ending)) ? main : undefined;
  const ownKey = keyPart ? undefined : mainIfHolding("PRIVATE KEY");
  const ownRequest = mainIfHolding("CERTIFICATE REQUEST");
  const lacksAnything = labels && !ownKey && !ownRequest;

  const certificates = attempt(lacksAnything ? main : mainIfHolding("CERTIFICATE"), parseCertificates);
  const request = attempt(ownRequest, parseRequest);
  const key = attempt(keyPart ?? ownKey, parsePrivateKey);
  const cas = attempt(caPart, parseCertificates) ?? [];

  if (main.form) findings.push(note(`${main.name} is in the form ${main.form}. A Secret needs plain PEM.`));
  if (request) findings.push(ok("The request is signed by its own key."));
  if (key) findings.push(keyFinding(key, certificates ?? [], request));
  if (certificates) {
    const isOrdered = main.form !== "PKCS#7" && main.form !== "PKCS#12";
    const held = { certificates, cas, caName: caPart?.name ?? "", key, isOrdered };
    findings.push(...(attempt(main, () => chainFindings(held, now)) ?? []));
  }

  if (certificates && host) findings.push(hostFinding(certificates[0], host));

  const isOk = findings.every(({ level }) => level !== "problem");
  return { source, ok: isOk, certificates: certificates ?? [], cas, request, key: key?.spec, findings };
}
