import {
  type RotationRecord,
  recordAnnotations,
  recordData,
  recordSecretOf,
} from "../../../api/certloom/rotation-record.js";
import { base64, Secret } from "../../../api/kubernetes/core.js";
import { type KubeObject, keyOf, type ObjectRef } from "../../../api/object.js";
import { encodePrivateKey, type PrivateKey } from "../../../pki/index.js";
import type { Store } from "../../../store/store.js";
import { failedWith } from "../../../store/store-error.js";
import { type Authority, lineageAt } from "../authority.js";

/** A staged issuer, and where its CA's Secret is. */
export interface Subject {
  readonly issuer: KubeObject;
  readonly caSecret: ObjectRef;
}

function keyData(key: PrivateKey): Record<string, string> {
  return { "tls.key": base64(encodePrivateKey(key, "PKCS8")) };
}

/**
 * Makes an issuer's first record, with the CA that its Secret holds now. The signer and the rotation
 * controller both may come first; each gets the record that won.
 */
export async function adopt(
  store: Store,
  { issuer, caSecret }: Subject,
  authority: Authority,
  now: Date,
): Promise<Secret> {
  const { apiVersion, kind, metadata } = issuer;
  const ref = recordSecretOf(metadata, caSecret);
  const record: RotationRecord = {
    step: "Idle",
    since: now,
    active: lineageAt(authority, now).path,
    former: [],
    retired: [],
  };
  try {
    return await store.create(Secret, {
      metadata: {
        ...ref,
        annotations: {
          [recordAnnotations.issuer]: keyOf(metadata),
          [recordAnnotations.caSecret]: caSecret.name,
        },
        ownerReferences: [{ apiVersion, kind, name: metadata.name, uid: metadata.uid ?? "" }],
      },
      type: "kubernetes.io/tls",
      data: { ...recordData(record), ...keyData(authority.key) },
    });
  } catch (error) {
    const winner = failedWith(error, "AlreadyExists") ? await store.get(Secret, ref) : undefined;
    if (!winner) throw error;
    return winner;
  }
}

/** Replaces the version of a record that was read. A new `key` overwrites the old one in the same write. */
export async function saveRecord(
  store: Store,
  { issuer, caSecret }: Subject,
  change: { readonly resourceVersion?: string; readonly record: RotationRecord; readonly key?: PrivateKey },
): Promise<void> {
  const { resourceVersion, record, key } = change;
  await store.patch(Secret, recordSecretOf(issuer.metadata, caSecret), {
    metadata: { resourceVersion, annotations: { [recordAnnotations.caSecret]: caSecret.name } },
    data: { ...recordData(record), ...(key && keyData(key)) },
  });
}
