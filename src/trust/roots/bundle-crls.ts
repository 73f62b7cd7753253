import { CRL_KEY_ANNOTATION, crlKeyOf } from "../../api/certloom/crl.js";
import type { Bundle } from "../../api/trust/bundle.js";
import {
  type CrlRecord,
  caIdOf,
  crlOfRecord,
  lossMessage,
  readCrlRecord,
} from "../../authority/revocation/crl-record.js";
import type { FollowedRevocations } from "../../authority/revocation/index.js";
import { encodeCrls } from "../../pki/crl.js";
import { isIssuedBy, type ParsedCertificate } from "../../pki/index.js";
import type { Roots } from "./roots.js";
import { SourceError } from "./source-error.js";

/** The CRLs that go beside a Bundle's roots. */
export interface BundleCrls {
  /** The entry that gets them. */
  readonly key: string;
  readonly pem: string;
}

/** What is wrong with a Bundle's annotation for CRLs, if anything. */
export function crlKeyProblem(bundle: Bundle): string | undefined {
  const key = crlKeyOf(bundle);
  if (key === undefined) return undefined;
  if (!/^(?!\.\.|\.$)[-._a-zA-Z0-9]{1,253}$/.test(key)) {
    return `the annotation ${CRL_KEY_ANNOTATION} must be the name of an entry, such as ca.crl`;
  }
  const { configMap, secret, additionalFormats } = bundle.spec.target ?? {};
  const others = [configMap, secret, additionalFormats?.jks, additionalFormats?.pkcs12];
  if (!others.some((other) => other?.key === key)) return undefined;
  return `the annotation ${CRL_KEY_ANNOTATION} names ${key}, which spec.target uses; choose another, such as ca.crl`;
}

/** The records of the CAs that a client with these roots would trust: the roots themselves, and all below them. */
function recordsBelow(roots: Roots, records: readonly CrlRecord[]): CrlRecord[] {
  const trusted = new Set(roots.map(caIdOf));
  let candidates = records.flatMap(({ path }) => path);

  // Only signatures count, since any tenant can give its own CA the name of another.
  for (let level: readonly ParsedCertificate[] = roots; level.length > 0; ) {
    const issuers = level;
    candidates = candidates.filter((ca) => !trusted.has(caIdOf(ca)));
    level = candidates.filter((ca) => issuers.some((issuer) => isIssuedBy(ca, issuer)));
    for (const ca of level) trusted.add(caIdOf(ca));
  }
  return records.filter(({ path }) => trusted.has(caIdOf(path[0])));
}

/** The CRLs of our CAs at and below a Bundle's roots, if the Bundle asks for them. */
export function crlsOfBundle(
  bundle: Bundle,
  roots: Roots,
  stored: FollowedRevocations,
): BundleCrls | undefined {
  const key = crlKeyOf(bundle);
  if (!key) return undefined;

  const records = stored.cache
    .list()
    .toSorted((one, other) => (one.metadata.name < other.metadata.name ? -1 : 1))
    .flatMap((configMap) => readCrlRecord(configMap) ?? []);
  const crls = recordsBelow(roots, records).map((record) => {
    const der = crlOfRecord(record, stored.revocations);
    if (!der) throw new SourceError("SourceBuildError", lossMessage(record, stored.namespace));
    return { der };
  });
  // An empty entry would tell some programs to check nothing.
  if (crls.length === 0) {
    const message = `${CRL_KEY_ANNOTATION} asks for CRLs, but no CA issuer has a CA at or below these roots`;
    throw new SourceError("SourceNotFound", message);
  }
  return { key, pem: encodeCrls(crls) };
}
