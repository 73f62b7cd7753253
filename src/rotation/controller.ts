import type { Issuer } from "../api/cert-manager/issuer.js";
import { isStaged, ROTATING, rotationAnnotations } from "../api/certloom/rotation.js";
import { signingSecretUser } from "../api/certloom/signing-secret.js";
import { conditionOf } from "../api/condition.js";
import { Secret } from "../api/kubernetes/core.js";
import type { KubeObject, ObjectRef } from "../api/object.js";
import type { CaLoader } from "../authority/keys/ca-loader.js";
import type { Runtime } from "../runtime/runtime.js";
import { perTerm } from "../runtime/term.js";
import { watch } from "../runtime/watch.js";
import { familyChanges } from "./progress/changes.js";
import { Families } from "./progress/family.js";
import { Holders, type Namespaces } from "./progress/holders.js";
import { Leaf } from "./progress/leaf.js";
import { RotationReconciler, type UnderWay } from "./reconciler.js";

/** What a rotation needs to know of its operator. */
export interface RotationOptions extends Namespaces {
  readonly cas: CaLoader;
  /** Whether the store can hold Deployments and the like, as a cluster can. */
  readonly hasWorkloads: boolean;
}

/** Adds the `ca-rotation` controller. It does nothing for an issuer that never had the annotation. */
export function addRotationController(
  runtime: Runtime,
  { cas, hasWorkloads, ...namespaces }: RotationOptions,
): void {
  const families = new Families(runtime, namespaces.clusterResourceNamespace);
  const dependencies = {
    families,
    holders: new Holders(runtime, namespaces, hasWorkloads),
    leaves: runtime.reader(Secret, (secret) => new Leaf(secret)),
  };
  const reconciler = new RotationReconciler(runtime, dependencies, cas);

  /** The latest term's rotations. A term that has ended hears of no changes. */
  let latest: UnderWay = new Map();
  const underWayIn = perTerm((term) => {
    const underWay: UnderWay = new Map();
    term.addEventListener("abort", () => {
      for (const { progress } of underWay.values()) progress.close();
      underWay.clear();
    });
    latest = underWay;
    return underWay;
  });

  const ifConcerned = (issuer: Issuer): ObjectRef[] =>
    issuer.metadata.annotations?.[rotationAnnotations.mode] !== undefined || conditionOf(issuer, ROTATING)
      ? [issuer.metadata]
      : [];

  function issuersOf(secret: KubeObject): ObjectRef[] {
    const user = signingSecretUser(secret);
    const staged = families.issuersOf(secret.metadata).filter(isStaged);
    return [...staged.map(({ metadata }) => metadata), ...(user ? [user.issuer] : [])];
  }

  runtime.controller({
    name: "ca-rotation",
    watches: [
      ...families.issuers.map((cache) => watch(cache, ifConcerned)),
      watch(families.secrets, issuersOf),
      familyChanges(dependencies, () => latest),
    ],
    reconcile: (ref, signal) => reconciler.reconcile(ref, underWayIn(signal)),
    // The first look at a step may read the Secrets of a whole family.
    longRunning: true,
  });
}
