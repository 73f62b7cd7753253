import {
  type RotationRecord,
  recordAnnotations,
  recordData,
  recordSecretOf,
} from "../../../api/certloom/rotation-record.js";
import { Secret } from "../../../api/kubernetes/core.js";
import { type KubeObject, keyOf, type ObjectRef } from "../../../api/object.js";
import { type Ca, lineageAt } from "../../../authority/keys/ca.js";
import type { CaKey } from "../../../authority/keys/ca-key.js";
import { formerKeysPatch } from "../../../authority/keys/former-keys.js";
import type { Store } from "../../../store/store.js";
import { failedWith } from "../../../store/store-error.js";

/** A staged issuer, and where its CA's Secret is. */
export interface Subject {
  readonly issuer: KubeObject;
  readonly caSecret: ObjectRef;
}

/**
 * Makes an issuer's first record, with the CA that its Secret holds now. The signer and the rotation
 * controller both may come first; each gets the record that won.
 */
export async function adopt(
  store: Store,
  { issuer, caSecret }: Subject,
  authority: Ca,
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
      data: { ...recordData(record), ...authority.key.secretData() },
    });
  } catch (error) {
    const winner = failedWith(error, "AlreadyExists") ? await store.get(Secret, ref) : undefined;
    if (!winner) throw error;
    return winner;
  }
}

/** Replaces the version of a record that was read. With a new `key`, the old one goes on signing only CRLs and OCSP answers. */
export async function saveRecord(
  store: Store,
  { issuer, caSecret }: Subject,
  change: { readonly resourceVersion?: string; readonly record: RotationRecord; readonly key?: CaKey },
): Promise<void> {
  const { resourceVersion, record, key } = change;
  const ref = recordSecretOf(issuer.metadata, caSecret);
  // If this is not the version that was read, the patch is refused.
  const current = await store.get(Secret, ref);
  await store.patch(Secret, ref, {
    metadata: { resourceVersion, annotations: { [recordAnnotations.caSecret]: caSecret.name } },
    data: {
      ...recordData(record),
      ...(current && formerKeysPatch(current, record.former)),
      ...key?.secretData(),
    },
  });
}
