import type { Issuer } from "../api/cert-manager/issuer.js";
import { ROTATING, signingSecretOf } from "../api/certloom/rotation.js";
import { type Condition, conditionOf } from "../api/condition.js";
import type { Kind } from "../api/kind.js";
import { Secret } from "../api/kubernetes/core.js";
import { keyOf, type ObjectRef } from "../api/object.js";
import { readCa } from "../authority/keys/ca.js";
import type { ParsedCertificate } from "../pki/index.js";
import type { Store } from "../store/store.js";
import { type RotationRecord, readRecord } from "./record.js";
import { settingsOf } from "./settings.js";

/** A staged issuer, as a command names it. */
export interface StagedIssuer {
  readonly kind: Kind<Issuer>;
  readonly ref: ObjectRef;
  readonly label: string;
  readonly caSecret: ObjectRef;
}

/** An issuer, its record and its CA's Secret, read from the store. */
export interface RotationSnapshot {
  readonly issuer: Issuer;
  readonly record: RotationRecord;
  readonly secret?: Secret;
  /** The signing certificate in that Secret. */
  readonly inSecret?: ParsedCertificate;
}

/** How a rotation stands, for somebody who follows it. */
export interface RotationState {
  readonly isIdle: boolean;
  /** The fingerprint of the CA that signs. */
  readonly signer: string;
  /** The issuer's own Secret still holds a distrusted CA. */
  readonly needsKeyPair: boolean;
  /** Something missed a deadline, and has not caught up. */
  readonly hasOverdue: boolean;
  readonly condition?: Condition;
}

/** Reads a staged issuer. It fails if the operator has not put its CA aside. */
export async function takeSnapshot(
  store: Store,
  { kind, ref, label, caSecret }: StagedIssuer,
): Promise<RotationSnapshot> {
  const where = signingSecretOf(ref, caSecret);
  const [issuer, kept, secret] = await Promise.all([
    store.get(kind, ref),
    store.get(Secret, where),
    store.get(Secret, caSecret),
  ]);
  if (!issuer) throw new Error(`${label} was deleted`);

  const record = kept && readRecord(kept);
  if (!record) {
    const rotating = conditionOf(issuer, ROTATING);
    const hint = ref.namespace
      ? "is the operator running?"
      : "is the operator running, with this --cluster-resource-namespace?";
    throw new Error(
      `${label} has no record of its CA in Secret ${keyOf(where)}: ${rotating?.reason === "Blocked" ? rotating.message : hint}`,
    );
  }
  const ca = secret && readCa(secret);
  return { issuer, record, secret, inSecret: ca && "lineage" in ca ? ca.lineage.path[0] : undefined };
}

/** How the rotation of a staged issuer stands. */
export async function rotationState(store: Store, staged: StagedIssuer): Promise<RotationState> {
  const { issuer, record, inSecret } = await takeSnapshot(store, staged);
  const settings = settingsOf(issuer.metadata);
  const distrusted = typeof settings === "string" ? [] : settings.distrusted;
  return {
    isIdle: record.step === "Idle",
    signer: record.active[0].fingerprint,
    needsKeyPair: inSecret !== undefined && distrusted.includes(inSecret.fingerprint),
    hasOverdue: Boolean(record.overdue?.length),
    condition: conditionOf(issuer, ROTATING),
  };
}
