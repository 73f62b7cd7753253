import type { Certificate } from "../../api/cert-manager/certificate.js";
import { SERVED, servedState } from "../../api/certloom/served.js";
import { conditionOf } from "../../api/condition.js";
import { type KubeObject, keyOf, type ObjectRef } from "../../api/object.js";
import { anchorOf } from "../../authority/trust/trust-change.js";
import { later, SECOND } from "../../time/clock.js";
import type { RotationRecord } from "../record.js";
import type { Member } from "./family.js";
import type { TrustHolder } from "./holders.js";
import type { Leaf } from "./leaf.js";

/** All that the judgment of one object rests on, besides the object and the time. */
export interface Goal {
  readonly record: RotationRecord;
  /** The fingerprints that nobody should hold any more. */
  readonly retired: readonly string[];
  /** The holdouts that the administrator has named. */
  readonly passOver: ReadonlySet<string>;
  /** Those that have missed a deadline, by `id`. */
  readonly overdue: ReadonlySet<string>;
}

/** Something that is not yet as a step wants it. */
export interface Lag {
  /** The object at fault, as `KIND KEY`. */
  readonly id: string;
  /** For messages. */
  readonly text: string;
  readonly isPassedOver: boolean;
  /** It is a Secret that cannot change. */
  readonly isImmutable?: boolean;
}

/** A member, and what its Secrets hold. */
export interface MemberState {
  readonly member: Member;
  readonly leaf?: Leaf;
  readonly parent?: Leaf;
  readonly copies: readonly { readonly secret: ObjectRef; readonly leaf?: Leaf }[];
}

/** How a member stands. */
export interface MemberProgress {
  /** How many things the step looks at: the Secret, and perhaps its copies. */
  readonly total: number;
  readonly lags: readonly Lag[];
  /** Its Secret holds a certificate of a CA that signs no more, and the step waits for that to end. */
  readonly isOld: boolean;
  /** It should be re-issued now. */
  readonly isDue: boolean;
  /** When time alone ends its lags. */
  readonly until?: Date;
}

const idOf = (kind: string, ref: ObjectRef): string => `${kind} ${keyOf(ref)}`;

function isNamed({ passOver }: Goal, ref: ObjectRef): boolean {
  return passOver.has(keyOf(ref)) || (ref.namespace !== undefined && passOver.has(`${ref.namespace}/*`));
}

function isPassedOver(goal: Goal, kind: string, ref: ObjectRef): boolean {
  return goal.record.step === "Idle" || isNamed(goal, ref) || goal.overdue.has(idOf(kind, ref));
}

/** What is below an intermediate cannot move without it. */
function isMemberPassedOver(goal: Goal, { certificate, secret, parent }: Member): boolean {
  return (
    isPassedOver(goal, certificate.kind, certificate.metadata) ||
    isNamed(goal, secret) ||
    (parent !== undefined && isMemberPassedOver(goal, parent))
  );
}

/** Whether a step is about what clients trust. */
export function isAboutRoots({ step }: RotationRecord): boolean {
  return step !== "Reissue" && step !== "Retire";
}

function hasWrongRoots(
  { record: { next }, retired }: Goal,
  roots: readonly string[],
  by: TrustHolder["by"],
): boolean {
  if (next) return !roots.includes((by === "anchor" ? anchorOf(next) : next[0]).fingerprint);
  return retired.some((fingerprint) => roots.includes(fingerprint));
}

/** The lag of a Bundle's target, a ClusterTrustBundle or a `caBundle` field, if it has one. */
export function judgeHolder(goal: Goal, { kind, ref, text, roots, by }: TrustHolder): Lag | undefined {
  if (!hasWrongRoots(goal, roots, by)) return undefined;
  return { id: idOf(kind, ref), text, isPassedOver: isPassedOver(goal, kind, ref) };
}

/** The lag of a workload whose Pods still have the certificates from before. */
export function judgeWorkload(goal: Goal, { kind, metadata }: KubeObject): Lag {
  const id = idOf(kind, metadata);
  return { id, text: `the restart of ${id}`, isPassedOver: isPassedOver(goal, kind, metadata) };
}

function troubleOf(certificate: Certificate, leaf: Leaf): string {
  if (leaf.isImmutable) return ` (Secret ${certificate.spec.secretName} is immutable)`;
  const [ready, issuing] = ["Ready", "Issuing"].map((type) => conditionOf(certificate, type));
  const trouble = ready?.status === "False" ? ready : issuing;
  return trouble?.message ? ` (${trouble.message})` : "";
}

function unservedText(
  certificate: Certificate,
  { certificate: leaf }: Leaf,
  soakingSince?: Date,
): string | undefined {
  // After a renewal during the soak, what a server still presents is from the new CA too.
  if (!leaf || (soakingSince && later(leaf.notBefore, -SECOND) > soakingSince)) return undefined;

  const servers = `the servers of Certificate ${keyOf(certificate.metadata)}`;
  const state = servedState(certificate, leaf.serialNumber);
  if (state === "stale") return `${servers} (${conditionOf(certificate, SERVED)?.message})`;
  return state === "unchecked" ? `a check of ${servers}` : undefined;
}

/** Whether no CA but the new one is trusted any more, so that waiting protects nobody. */
export function isOldCaGone({ step, former }: RotationRecord): boolean {
  return step !== "Trust" && former.length === 0;
}

/** Judges a member and its copies by what a step wants of them. */
export function judgeMember(
  goal: Goal,
  { member, leaf, parent, copies }: MemberState,
  now: Date,
): MemberProgress {
  const { record } = goal;
  const { certificate, secret } = member;
  // A certificate that has expired works no better for being waited for.
  const isLive = (each?: Leaf): each is Leaf =>
    Boolean(each && (each.certificate?.notAfter ?? later(now, 1)) > now);
  const isOld = (each: Leaf): boolean => record.step !== "Trust" && each.isFromOtherThan(record.active);
  const isBehindOnRoots = ({ roots }: Leaf): boolean =>
    isAboutRoots(record) && roots !== undefined && hasWrongRoots(goal, roots, "anchor");
  if (!isLive(leaf)) return { total: 0, lags: [], isOld: false, isDue: false };

  const isPassed = isMemberPassedOver(goal, member);
  const lags: Lag[] = [];
  const addOwn = (text: string): void =>
    void lags.push({
      id: idOf(certificate.kind, certificate.metadata),
      text,
      isPassedOver: isPassed,
      isImmutable: leaf.isImmutable,
    });

  const needsReissue = isOld(leaf);
  const unserved = record.step === "Retire" && unservedText(certificate, leaf, record.soakingSince);
  if (needsReissue) addOwn(`Certificate ${keyOf(certificate.metadata)}${troubleOf(certificate, leaf)}`);
  else if (isBehindOnRoots(leaf)) addOwn(`Secret ${keyOf(secret)}${troubleOf(certificate, leaf)}`);
  else if (unserved) addOwn(unserved);

  const looksAtCopies = record.step !== "Reissue";
  for (const copy of looksAtCopies ? copies : []) {
    if (!isLive(copy.leaf) || !(isOld(copy.leaf) || isBehindOnRoots(copy.leaf))) continue;
    lags.push({
      id: idOf("Secret", copy.secret),
      text: `the copy ${keyOf(copy.secret)}`,
      isImmutable: copy.leaf.isImmutable,
      isPassedOver: isPassed || isPassedOver(goal, "Secret", copy.secret),
    });
  }

  const isParentReady = !parent || !isOld(parent);
  return {
    total: 1 + (looksAtCopies ? copies.length : 0),
    lags,
    isOld: needsReissue && !isPassed,
    isDue: needsReissue && member.isOurs && isParentReady && !conditionOf(certificate, "Issuing"),
    until: lags.length > 0 ? leaf.certificate?.notAfter : undefined,
  };
}
