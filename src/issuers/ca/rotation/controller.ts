import type { Issuer } from "../../../api/cert-manager/issuer.js";
import { isStaged, ROTATING, rotationAnnotations } from "../../../api/certloom/rotation.js";
import { subjectOfRecord } from "../../../api/certloom/rotation-record.js";
import { conditionOf } from "../../../api/condition.js";
import { Secret } from "../../../api/kubernetes/core.js";
import type { KubeObject, ObjectRef } from "../../../api/object.js";
import type { Runtime } from "../../../runtime/runtime.js";
import { watch } from "../../../runtime/watch.js";
import { Families } from "./family.js";
import type { Namespaces } from "./holders.js";
import { Rotations } from "./rotations.js";

/** Adds the `ca-rotation` controller. It does nothing for an issuer that never had the annotation. */
export function addRotationController(runtime: Runtime, namespaces: Namespaces): void {
  const families = new Families(runtime, namespaces.clusterResourceNamespace);
  const rotations = new Rotations(runtime, families, namespaces);

  const ifConcerned = (issuer: Issuer): ObjectRef[] =>
    issuer.metadata.annotations?.[rotationAnnotations.mode] !== undefined || conditionOf(issuer, ROTATING)
      ? [issuer.metadata]
      : [];

  function issuersOf(secret: KubeObject): ObjectRef[] {
    const subject = subjectOfRecord(secret);
    const staged = families.issuersOf(secret.metadata).filter(isStaged);
    return [...staged.map(({ metadata }) => metadata), ...(subject ? [subject.issuer] : [])];
  }

  runtime.controller({
    name: "ca-rotation",
    watches: [
      ...families.issuers.map((cache) => watch(cache, ifConcerned)),
      watch(runtime.cache<KubeObject>(Secret, { metadataOnly: true }), issuersOf),
    ],
    reconcile: (ref) => rotations.reconcile(ref),
  });
}
