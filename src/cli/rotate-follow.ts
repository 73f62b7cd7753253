import { Certificate } from "../api/cert-manager/certificate.js";
import type { Issuer } from "../api/cert-manager/issuer.js";
import { ROTATING } from "../api/certloom/rotation.js";
import { type RotationRecord, readRecord, recordSecretOf } from "../api/certloom/rotation-record.js";
import { conditionOf } from "../api/condition.js";
import type { Kind } from "../api/kind.js";
import { Secret } from "../api/kubernetes/core.js";
import { keyOf, type ObjectRef } from "../api/object.js";
import { readCa } from "../authority/keys/ca.js";
import { DISTRUSTED } from "../issuers/ca/rotation/messages.js";
import type { ParsedCertificate } from "../pki/index.js";
import type { Store } from "../store/store.js";
import { later, SECOND, sleep, systemClock } from "../time/clock.js";
import { formatDuration } from "../time/duration.js";
import { printable } from "./output.js";

/** A staged issuer. */
export interface Rotating {
  readonly kind: Kind<Issuer>;
  readonly ref: ObjectRef;
  readonly label: string;
  readonly caSecret: ObjectRef;
}

/** How a rotation stands. */
export interface Sighting {
  readonly issuer: Issuer;
  readonly record: RotationRecord;
  /** The CA's Secret, and the signing certificate in it. */
  readonly secret?: Secret;
  readonly inSecret?: ParsedCertificate;
}

/** What to follow. */
export interface Following {
  /** The fingerprint of a CA that must have stopped signing. */
  readonly outgoing?: string;
  /** The Certificate from which the new CA is to come. */
  readonly renewing?: ObjectRef;
  readonly timeout?: number;
}

const POLL = SECOND;

/** Reads an issuer, its record and its CA's Secret. */
export async function sight(store: Store, { kind, ref, label, caSecret }: Rotating): Promise<Sighting> {
  const where = recordSecretOf(ref, caSecret);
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
  const authority = secret && readCa(secret);
  return {
    issuer,
    record,
    secret,
    inSecret: authority && "lineage" in authority ? authority.lineage.path[0] : undefined,
  };
}

/** Prints a line for each change of a rotation, and tells whether it came to its end in time. */
export async function followRotation(
  store: Store,
  rotating: Rotating,
  { outgoing, renewing, timeout }: Following,
): Promise<boolean> {
  const deadline = timeout === undefined ? undefined : later(systemClock.now(), timeout);
  let printed = "";
  let hasBegun = false;

  for (;;) {
    const { issuer, record } = await sight(store, rotating);
    const condition = conditionOf(issuer, ROTATING);
    hasBegun ||= record.step !== "Idle" || record.active[0].fingerprint !== outgoing;
    if (hasBegun && record.step === "Idle" && condition?.reason === "Idle") {
      const wasUndone = record.active[0].fingerprint === outgoing;
      process.stdout.write(`${wasUndone ? "Undone" : "Done"}: ${printable(condition.message ?? "")}\n`);
      return !wasUndone;
    }

    const issuing =
      !hasBegun && renewing ? conditionOf(await store.get(Certificate, renewing), "Issuing") : undefined;
    if (issuing?.status === "False") throw new Error(`the new CA was not issued: ${issuing.message}`);
    // The new key pair that the operator asks for after `--now` is already on its way.
    const isNoNews = condition?.reason === "Idle" || (renewing && condition?.message?.endsWith(DISTRUSTED));
    const shown = issuing ?? (isNoNews ? undefined : condition);
    const line = shown ? `${issuing ? "New CA" : shown.reason}: ${shown.message}` : printed;
    if (line !== printed) process.stdout.write(`${printable(line)}\n`);
    printed = line;

    if (deadline && systemClock.now() >= deadline) {
      process.stderr.write(
        `The rotation is not done after ${formatDuration(timeout ?? 0)}; it goes on by itself.\n`,
      );
      return false;
    }
    await sleep(systemClock, POLL);
  }
}
