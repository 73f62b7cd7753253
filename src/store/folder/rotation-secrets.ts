import type { Issuer } from "../../api/cert-manager/issuer.js";
import { signingSecretOf } from "../../api/certloom/rotation.js";
import { ROTATION_STATE, signingAnnotations, signingSecretUser } from "../../api/certloom/signing-secret.js";
import { Secret } from "../../api/kubernetes/core.js";
import { keyOf } from "../../api/object.js";
import type { StateFolder } from "./state/state-folder.js";

/**
 * The Secrets of staged rotations that were recovered from their files, by id, each with its annotations
 * and owner put back. Without those the rotation would stand still.
 */
export function relinkedRotationSecrets(state: StateFolder): [string, Secret][] {
  return [...state.of(Secret.plural)].flatMap(([id, record]): [string, Secret][] => {
    const secret: Secret = record.object;
    if (!secret.data?.[ROTATION_STATE] || signingSecretUser(secret)) return [];

    const objects = state.all().map(([, { object }]) => object as Issuer);
    const issuer = objects.find(
      ({ metadata, spec }) =>
        spec?.ca && signingSecretOf(metadata, secret.metadata).name === secret.metadata.name,
    );
    if (!issuer?.spec?.ca) return [];

    const { apiVersion, kind, metadata } = issuer;
    const annotations = {
      ...secret.metadata.annotations,
      [signingAnnotations.issuer]: keyOf(metadata),
      [signingAnnotations.caSecret]: issuer.spec.ca.secretName,
    };
    const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid ?? "" }];
    return [[id, { ...secret, metadata: { ...secret.metadata, annotations, ownerReferences } }]];
  });
}
