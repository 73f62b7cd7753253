import { Certificate, secretOf } from "../../api/cert-manager/certificate.js";
import { fullIssuerRef, type IssuerRef } from "../../api/cert-manager/issuer-ref.js";
import type { CertificateRevocationSpec } from "../../api/certloom/certificate-revocation.js";
import { Secret } from "../../api/kubernetes/core.js";
import { keyOf, type ObjectRef } from "../../api/object.js";
import { type IssuedEntry, normalSerial, publicKeySha256 } from "../../authority/history/entry.js";
import { isCompromise } from "../../authority/revocation/index.js";
import { type ParsedCertificate, PkiError, parseCertificates } from "../../pki/index.js";
import type { Store } from "../../store/store.js";
import { hasKeyOf, issuerNotedOn, leafIn } from "../held-certificate.js";
import type { HistorySearch } from "./history-search.js";
import { isClusterWide, type RevocationTarget, recordedTarget, unrecordedTarget } from "./target.js";

/** Who revokes, and where to look. */
export interface RevocationScope {
  readonly store: Store;
  readonly history: HistorySearch;
  readonly namespace: string;
  /** Whether it is the cluster resource namespace, which may revoke what was issued to any. */
  readonly isAdmin: boolean;
  readonly now: Date;
}

/** What a revocation comes to. */
export interface RevocationPlan {
  readonly targets: readonly RevocationTarget[];
  /** If not, the targets are only those that Secrets or the spec show. */
  readonly historyWasRead: boolean;
}

/** Why nothing is revoked. Trying again cannot help. */
export class RevocationRefusal extends Error {
  override readonly name = "Refusal";
  readonly reason: "InvalidSpec" | "NotFound" | "NotPermitted" | "HistoryUnavailable";
  /** The history could not be read. Somebody who can read it may come to another end. */
  restsOnHistory = false;

  constructor(reason: RevocationRefusal["reason"], message: string) {
    super(message);
    this.reason = reason;
    this.restsOnHistory = reason === "HistoryUnavailable";
  }
}

/** A certificate that is at hand: in a Secret, or in the spec. */
interface Shown {
  readonly leaf: ParsedCertificate;
  readonly secret?: Secret;
  readonly issuerRef?: IssuerRef;
}

/** Whether a revocation takes in all the certificates of a key, and not just the one that it names. */
export function coversWholeKey({ serial, pem, reason }: CertificateRevocationSpec): boolean {
  return (!serial && !pem) || isCompromise(reason);
}

/** Works out what a revocation revokes and replaces. It writes nothing, and throws a `Refusal` if it must not go on. */
export async function planRevocation(
  scope: RevocationScope,
  spec: CertificateRevocationSpec,
): Promise<RevocationPlan> {
  const serial = spec.serial && normalSerial(spec.serial);
  const named = await chosen(scope, await shownBy(scope, spec), {
    also: (entry) => (spec.all ? entry.namespace === scope.namespace : entry.serial === serial),
    skipsRefused: Boolean(spec.all),
  });
  if (serial) requireOne(scope, serial, named);

  const siblings = spec.serial || spec.pem ? await siblingsIfCompromised(scope, spec, named.targets) : [];
  const targets = distinct([...named.targets, ...siblings]).filter(
    ({ notAfter }) => new Date(notAfter) > scope.now,
  );
  return { ...named, targets: await withReplacements(scope, targets) };
}

/** What to revoke when a Certificate is deleted: all that was issued for it. */
export async function planDeletion(
  scope: RevocationScope,
  certificate: Certificate,
): Promise<RevocationTarget[]> {
  const { name } = certificate.metadata;
  const shown = await shownIn(scope, secretOf(certificate), certificate.spec.issuerRef);
  const { targets } = await chosen(scope, shown, {
    also: (entry) => entry.namespace === scope.namespace && entry.certificate === name,
    skipsRefused: true,
    sparesSiblings: true,
  });
  return targets.filter(({ notAfter }) => new Date(notAfter) > scope.now);
}

/** The unexpired certificates that the history shows for these keys, as far as the scope reaches. */
export async function certificatesOfKeys(
  scope: RevocationScope,
  keys: readonly string[],
): Promise<RevocationTarget[]> {
  const wanted = new Set(keys);
  const found = await scope.history.find((entry) => wanted.has(entry.publicKeySha256));
  return (found ?? [])
    .filter((entry) => reaches(scope, entry) && new Date(entry.notAfter) > scope.now)
    .map(recordedTarget);
}

function reaches({ isAdmin, namespace }: RevocationScope, entry: IssuedEntry): boolean {
  return isAdmin || entry.namespace === namespace;
}

async function shownBy(scope: RevocationScope, spec: CertificateRevocationSpec): Promise<Shown[]> {
  const { store, namespace } = scope;
  const { certificateName, secretName, pem, issuerRef } = spec;
  if (pem !== undefined) return [{ leaf: readPem(pem), issuerRef }];
  if (spec.all) {
    const shown: Shown[] = [];
    for (const each of await store.list(Certificate, { namespace })) {
      if (each.spec?.secretName) shown.push(...(await shownIn(scope, secretOf(each), each.spec.issuerRef)));
    }
    return shown;
  }

  const certificate = certificateName && (await store.get(Certificate, { namespace, name: certificateName }));
  if (certificateName && !certificate)
    throw new RevocationRefusal("NotFound", `There is no Certificate ${namespace}/${certificateName}`);
  const name = certificate ? certificate.spec.secretName : secretName;
  if (!name) return [];

  const [shown] = await shownIn(
    scope,
    { namespace, name },
    certificate ? certificate.spec.issuerRef : undefined,
  );
  if (shown) return [{ ...shown, issuerRef: issuerRef ?? shown.issuerRef }];
  throw new RevocationRefusal(
    "NotFound",
    `There is no certificate in Secret ${namespace}/${name}; find its serial number with "certloom history", and revoke that`,
  );
}

async function shownIn(
  { store }: RevocationScope,
  ref: ObjectRef,
  issuerRef: IssuerRef | undefined,
): Promise<Shown[]> {
  const secret = await store.get(Secret, ref);
  const leaf = leafIn(secret);
  return secret && leaf ? [{ leaf, secret, issuerRef: issuerNotedOn(secret) ?? issuerRef }] : [];
}

function readPem(pem: string): ParsedCertificate {
  try {
    return parseCertificates(pem)[0];
  } catch (error) {
    throw error instanceof PkiError
      ? new RevocationRefusal("InvalidSpec", `spec.pem cannot be read: ${error.message}`)
      : error;
  }
}

interface Choice {
  /** The entries that are wanted besides those of what is shown. */
  also(entry: IssuedEntry): boolean;
  /** Whether to pass over what may not be revoked, such as a copy of another namespace's Secret. */
  readonly skipsRefused: boolean;
  /** Whether to leave other certificates for a Secret's key alone. */
  readonly sparesSiblings?: boolean;
}

async function chosen(
  scope: RevocationScope,
  shown: readonly Shown[],
  choice: Choice,
): Promise<RevocationPlan> {
  const fingerprints = new Set(shown.map(({ leaf }) => leaf.fingerprint));
  const held = choice.sparesSiblings ? [] : shown.filter(({ secret }) => secret);
  const keys = new Set(held.map(({ leaf }) => publicKeySha256(leaf)));
  const isWanted = (entry: IssuedEntry): boolean => keys.has(entry.publicKeySha256) || choice.also(entry);

  const found = await scope.history.find((entry) => fingerprints.has(entry.fingerprint) || isWanted(entry));
  const entries = new Map(found?.map((entry) => [entry.fingerprint, entry]));
  const targets = shown.flatMap((each) => {
    const target = targetOf(scope, each, entries.get(each.leaf.fingerprint));
    if (!(target instanceof RevocationRefusal)) return [target];
    if (choice.skipsRefused) return [];
    target.restsOnHistory = found === undefined;
    throw target;
  });
  const recorded = (found ?? []).filter((entry) => reaches(scope, entry) && isWanted(entry));
  return {
    targets: distinct([...targets, ...recorded.map(recordedTarget)]),
    historyWasRead: found !== undefined,
  };
}

/** The rule on who may revoke a certificate that is at hand. */
function targetOf(
  scope: RevocationScope,
  { leaf, secret, issuerRef }: Shown,
  entry: IssuedEntry | undefined,
): RevocationTarget | RevocationRefusal {
  const label = `The certificate with the serial number ${normalSerial(leaf.serialNumber)}`;
  const isEntitled = scope.isAdmin || (secret !== undefined && hasKeyOf(secret, leaf));
  if (entry) {
    if (!reaches(scope, entry))
      return new RevocationRefusal("NotPermitted", `${label} was not issued to namespace ${scope.namespace}`);
    const target = recordedTarget(entry);
    return { ...target, isOwnKey: target.isOwnKey || isEntitled };
  }

  if (!issuerRef)
    return new RevocationRefusal(
      "NotFound",
      `${label} is not in the history; name its issuer with --issuer or spec.issuerRef`,
    );
  if (!isEntitled && isClusterWide(fullIssuerRef(issuerRef))) {
    return new RevocationRefusal(
      "NotPermitted",
      `${label} is not in the history, so nothing shows that it was issued to namespace ${scope.namespace}; revoke it from a Secret that has its key, or in the cluster resource namespace`,
    );
  }
  return { ...unrecordedTarget(leaf, scope.namespace, issuerRef), isOwnKey: isEntitled };
}

function requireOne(
  { namespace, isAdmin }: RevocationScope,
  serial: string,
  { targets, historyWasRead }: RevocationPlan,
): void {
  if (!historyWasRead) {
    throw new RevocationRefusal(
      "HistoryUnavailable",
      "The history cannot be read; revoke the certificate from its Secret or its PEM",
    );
  }
  if (targets.length > 1) {
    throw new RevocationRefusal(
      "InvalidSpec",
      `${targets.length} certificates have the serial number ${serial}; give the PEM of the one to revoke`,
    );
  }
  if (targets.length === 1) return;
  const where = isAdmin ? "" : ` for namespace ${namespace}`;
  throw new RevocationRefusal(
    "NotFound",
    `The history shows no certificate with the serial number ${serial}${where}; check the namespace, or revoke it from its Secret or its PEM`,
  );
}

async function siblingsIfCompromised(
  scope: RevocationScope,
  spec: CertificateRevocationSpec,
  named: readonly RevocationTarget[],
): Promise<RevocationTarget[]> {
  if (!coversWholeKey(spec)) return [];
  return await certificatesOfKeys(
    scope,
    named.map((target) => target.publicKeySha256),
  );
}

/** The first of each certificate stays. */
function distinct(targets: readonly RevocationTarget[]): RevocationTarget[] {
  const byFingerprint = new Map<string, RevocationTarget>();
  for (const target of targets)
    if (!byFingerprint.has(target.fingerprint)) byFingerprint.set(target.fingerprint, target);
  return [...byFingerprint.values()];
}

/** Adds to each target the Certificates that use one of the targets for the same key. */
export async function withReplacements(
  scope: RevocationScope,
  targets: readonly RevocationTarget[],
): Promise<RevocationTarget[]> {
  const { store } = scope;
  const fingerprints = new Set(targets.map(({ fingerprint }) => fingerprint));
  const users = new Map<string, Map<string, ObjectRef>>();
  const heldKeys = new Set<string>();

  for (const namespace of new Set(targets.flatMap((target) => target.namespace ?? []))) {
    const expiries = new Set(targets.map(({ notAfter }) => Date.parse(notAfter)));
    for (const certificate of await store.list(Certificate, { namespace })) {
      // The status spares reading most Secrets. While an issuance is under way, it may lag behind.
      const { notAfter, conditions = [] } = certificate.status ?? {};
      const isOther =
        notAfter && !expiries.has(Date.parse(notAfter)) && !conditions.some(({ type }) => type === "Issuing");
      const secret =
        isOther || !certificate.spec?.secretName ? undefined : await store.get(Secret, secretOf(certificate));
      const leaf = leafIn(secret);
      if (!secret || !leaf || !fingerprints.has(leaf.fingerprint)) continue;

      const key = publicKeySha256(leaf);
      const ref = { namespace, name: certificate.metadata.name };
      users.set(key, (users.get(key) ?? new Map<string, ObjectRef>()).set(keyOf(ref), ref));
      if (hasKeyOf(secret, leaf)) heldKeys.add(key);
    }
  }
  return targets.map((target) => ({
    ...target,
    isOwnKey: target.isOwnKey || scope.isAdmin || heldKeys.has(target.publicKeySha256),
    replace: [...(users.get(target.publicKeySha256)?.values() ?? [])],
  }));
}
