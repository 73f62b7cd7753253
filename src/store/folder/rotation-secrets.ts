import type { Issuer } from "../../api/cert-manager/issuer.js";
import { recordAnnotations, recordSecretOf, subjectOfRecord } from "../../api/certloom/rotation-record.js";
import { Secret } from "../../api/kubernetes/core.js";
import { keyOf } from "../../api/object.js";
import type { StateFolder } from "./state/state-folder.js";

/** The entry in which the Secret of a staged rotation keeps its step. */
export const ROTATION_STATE = "rotation.json";

/**
 * The Secrets of staged rotations that were recovered from their files, by id, each with its annotations
 * and owner put back. Without those the rotation would stand still.
 */
export function relinkedRotationSecrets(state: StateFolder): [string, Secret][] {
  return [...state.of(Secret.plural)].flatMap(([id, record]): [string, Secret][] => {
    const secret: Secret = record.object;
    if (!secret.data?.[ROTATION_STATE] || subjectOfRecord(secret)) return [];

    const objects = state.all().map(([, { object }]) => object as Issuer);
    const issuer = objects.find(
      ({ metadata, spec }) =>
        spec?.ca && recordSecretOf(metadata, secret.metadata).name === secret.metadata.name,
    );
    if (!issuer?.spec?.ca) return [];

    const { apiVersion, kind, metadata } = issuer;
    const annotations = {
      ...secret.metadata.annotations,
      [recordAnnotations.issuer]: keyOf(metadata),
      [recordAnnotations.caSecret]: issuer.spec.ca.secretName,
    };
    const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid ?? "" }];
    return [[id, { ...secret, metadata: { ...secret.metadata, annotations, ownerReferences } }]];
  });
}
