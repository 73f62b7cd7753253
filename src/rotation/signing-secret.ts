import { createHash } from "node:crypto";
import { signingSecretOf } from "../api/certloom/rotation.js";
import { signingAnnotations } from "../api/certloom/signing-secret.js";
import { Secret } from "../api/kubernetes/core.js";
import { keyOf, type ObjectRef } from "../api/object.js";
import { type Ca, lineageAt } from "../authority/keys/ca.js";
import { type CaKey, keyEntriesOf, keyPatch } from "../authority/keys/ca-key.js";
import { hasDeviceKey } from "../authority/keys/device-key.js";
import { formerKeysPatch } from "../authority/keys/former-keys.js";
import { encodeTrust } from "../authority/trust/published-trust.js";
import type { Store } from "../store/store.js";
import type { RotatingIssuer } from "./progress/family.js";
import { type RotationRecord, readRecord, recordData, trustOf } from "./record.js";

/** One version of the Secret that a staged issuer signs from. */
export interface SigningSecret {
  readonly resourceVersion?: string;
  /** Missing if it cannot be read. */
  readonly record?: RotationRecord;
  /** Whether its annotation of the CAs to trust is up to date. */
  readonly isPublished: boolean;
  /** If its key is in a device: a hash of the URI and the login. */
  readonly deviceKey?: string;
}

function hashOf(entries: Record<string, string>): string {
  return createHash("sha256").update(Object.entries(entries).sort().join()).digest("hex");
}

/** Whether a signing Secret reaches its key as `key` does: both in memory, or by one URI and one login. */
export function hasSameAccess(stored: SigningSecret | undefined, key: CaKey): boolean {
  return stored?.deviceKey === (key.inDevice && hashOf(key.secretData()));
}

function trustAnnotation(record: RotationRecord | undefined): Record<string, string> {
  return { [signingAnnotations.trust]: encodeTrust(trustOf(record)) };
}

/** Reads that Secret, without its key. */
export function readSigningSecret(secret: Secret): SigningSecret {
  const { resourceVersion, annotations } = secret.metadata;
  const record = readRecord(secret);
  const published = annotations?.[signingAnnotations.trust];
  // While the record is damaged, clients go on trusting what they were last told to.
  const isPublished = record ? published === encodeTrust(trustOf(record)) : published !== undefined;
  const deviceKey = hasDeviceKey(secret) ? hashOf(keyEntriesOf(secret)) : undefined;
  return { resourceVersion, record, isPublished, deviceKey };
}

/** Brings the annotation in line with the record. Release 0.1.0 wrote none, and a recovered state folder has lost it. */
export async function publish(
  store: Store,
  ref: ObjectRef,
  { resourceVersion, record }: SigningSecret,
): Promise<void> {
  await store.patch(Secret, ref, { metadata: { resourceVersion, annotations: trustAnnotation(record) } });
}

/** Makes an issuer's first record, with the CA that its Secret holds now. */
export async function adopt(
  store: Store,
  { issuer, caSecret }: RotatingIssuer,
  ca: Ca,
  now: Date,
): Promise<void> {
  const { apiVersion, kind, metadata } = issuer;
  const record: RotationRecord = {
    step: "Idle",
    since: now,
    active: lineageAt(ca, now).path,
    former: [],
    retired: [],
  };
  await store.create(Secret, {
    metadata: {
      ...signingSecretOf(metadata, caSecret),
      annotations: {
        [signingAnnotations.issuer]: keyOf(metadata),
        [signingAnnotations.caSecret]: caSecret.name,
        ...trustAnnotation(record),
      },
      ownerReferences: [{ apiVersion, kind, name: metadata.name, uid: metadata.uid ?? "" }],
    },
    type: "kubernetes.io/tls",
    data: { ...recordData(record), ...ca.key.secretData() },
  });
}

/**
 * Replaces the version of a record that was read. What it publishes, and a new `key`, change in the same write.
 * The old key then signs only CRLs and OCSP answers.
 */
export async function saveRecord(
  store: Store,
  { issuer, caSecret }: RotatingIssuer,
  change: { readonly resourceVersion?: string; readonly record: RotationRecord; readonly key?: CaKey },
): Promise<void> {
  const { resourceVersion, record, key } = change;
  const annotations = { [signingAnnotations.caSecret]: caSecret.name, ...trustAnnotation(record) };
  const ref = signingSecretOf(issuer.metadata, caSecret);
  // If this is not the version that was read, the patch is refused.
  const current = await store.get(Secret, ref);
  await store.patch(Secret, ref, {
    metadata: { resourceVersion, annotations },
    data: {
      ...recordData(record),
      ...(current && formerKeysPatch(current, record.former)),
      ...(key && keyPatch(key)),
    },
  });
}
