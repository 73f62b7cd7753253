import { bySecret, Certificate } from "../../api/cert-manager/certificate.js";
import { Gateway, ListenerSet, parentOf } from "../../api/kubernetes/gateway.js";
import { Ingress } from "../../api/kubernetes/networking.js";
import { controllerOf, type KubeObject, keyOf, type ObjectRef, refOf } from "../../api/object.js";
import type { Cache } from "../../runtime/cache.js";
import { messageOf } from "../../runtime/log.js";
import type { Runtime } from "../../runtime/runtime.js";
import { type Watch, watch } from "../../runtime/watch.js";
import { failedWith } from "../../store/store-error.js";
import { plan, type SourceStep } from "./plan.js";
import { type AnnotatedSource, annotatedIngress, gatewaySource, listenerSetSource } from "./sources.js";
import type { Defaults } from "./wanted.js";

/** Which objects get Certificates. */
export interface AnnotationOptions extends Defaults {
  /** The annotations that, when "true" on an Ingress, ask for a Certificate from the default issuer. */
  readonly automaticAnnotations: readonly string[];
  /** The protocols of the listeners that get Certificates. */
  readonly protocols: readonly string[];
}

/** A kind of object that can ask for Certificates. */
interface SourceKind<T extends KubeObject> {
  readonly controller: string;
  readonly cache: Cache<T>;
  readonly watches?: readonly Watch[];
  sourceOf(object: T): AnnotatedSource;
}

/** Adds the controllers that make Certificates for annotated Ingresses, Gateways and ListenerSets. */
export function addAnnotationControllers(runtime: Runtime, options: AnnotationOptions): void {
  const { automaticAnnotations, protocols } = options;
  const certificates = runtime.cache(Certificate);
  const withSecret = certificates.index(bySecret);
  const ownedBy = certificates.index(ownerKeys);
  const conflictingWith = (key: string): Certificate[] =>
    [certificates.get(refOf(key)) ?? [], withSecret(key)].flat();

  function addController<T extends KubeObject>({
    controller,
    cache,
    watches = [],
    sourceOf,
  }: SourceKind<T>): void {
    const secretsOf = ({ object, entries }: AnnotatedSource): string[] =>
      entries.flatMap(({ secretName: name }) =>
        name ? keyOf({ namespace: object.metadata.namespace, name }) : [],
      );
    const usersOf = cache.index((object) => secretsOf(sourceOf(object)));

    function concerned(certificate: Certificate): ObjectRef[] {
      const users = secretKeys(certificate)
        .flatMap(usersOf)
        .map(({ metadata }) => metadata);
      const owner = controllerOf(certificate);
      const { namespace } = certificate.metadata;
      return owner?.kind === cache.kind.kind ? [...users, { namespace, name: owner.name }] : users;
    }

    runtime.controller({
      name: controller,
      watches: [watch(cache), watch(certificates, concerned, { when: wasEdited }), ...watches],

      async reconcile(ref) {
        const object = cache.get(ref);
        // The store deletes the Certificates of an object that is gone, through their owner references.
        if (!object || object.metadata.deletionTimestamp) return;

        const source = sourceOf(object);
        const existing = new Set([
          ...secretsOf(source).flatMap(conflictingWith),
          ...ownedBy(ownerKey(object.kind, ref)),
        ]);
        const steps = plan(
          source,
          [...existing].filter(({ spec }) => spec),
          options,
        );
        const outcomes = await Promise.allSettled(steps.map((step) => take(step, object, runtime)));
        for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
      },
    });
  }

  const gateways = runtime.cache(Gateway);
  const listenerSets = runtime.cache(ListenerSet);
  const setsOf = listenerSets.index((set) => [keyOf(parentOf(set))]);

  addController({
    controller: "ingress-shim",
    cache: runtime.cache(Ingress),
    sourceOf: (ingress) => annotatedIngress(ingress, automaticAnnotations),
  });
  addController({
    controller: "gateway-shim",
    cache: gateways,
    sourceOf: (gateway) => gatewaySource(gateway, protocols),
  });
  addController({
    controller: "listenerset",
    cache: listenerSets,
    watches: [watch(gateways, ({ metadata }) => setsOf(keyOf(metadata)).map((set) => set.metadata))],
    sourceOf: (set) => listenerSetSource(set, gateways.get(parentOf(set)), protocols),
  });
}

async function take(step: SourceStep, source: KubeObject, { store, events }: Runtime): Promise<void> {
  if (step.kind === "warn") return events.warning(source, "BadConfig", step.message);

  const { metadata } = step.certificate;
  try {
    if (step.kind === "update") {
      await store.patch(Certificate, metadata, step.patch);
      events.normal(source, "UpdateCertificate", `Updated the Certificate ${metadata.name}`);
    } else if (step.kind === "create") {
      await store.create(Certificate, step.certificate);
      events.normal(source, "CreateCertificate", `Created the Certificate ${metadata.name}`);
    } else {
      await store.delete(Certificate, metadata, {
        uid: metadata.uid,
        resourceVersion: metadata.resourceVersion,
      });
      events.normal(
        source,
        "DeleteCertificate",
        `Deleted the Certificate ${metadata.name}, which is no longer asked for`,
      );
    }
  } catch (error) {
    if (failedWith(error, "Invalid", "Forbidden")) {
      events.warning(
        source,
        "BadConfig",
        `Cannot ${step.kind} the Certificate ${metadata.name}: ${messageOf(error)}`,
      );
    }
    throw error;
  }
}

/** A Certificate can conflict with a wanted one in two ways: by its own name, and by its `secretName`. */
function secretKeys({ metadata: { namespace, name }, spec }: Certificate): string[] {
  // Another project's CRD may let in a Certificate without a spec.
  return [keyOf({ namespace, name }), keyOf({ namespace, name: spec?.secretName ?? name })];
}

function ownerKeys(certificate: Certificate): string[] {
  const owner = controllerOf(certificate);
  return owner ? [ownerKey(owner.kind, { namespace: certificate.metadata.namespace, name: owner.name })] : [];
}

function ownerKey(kind: string, ref: ObjectRef): string {
  return `${kind}:${keyOf(ref)}`;
}

/** A change of status alone is of no interest. */
function wasEdited(before: Certificate, after: Certificate): boolean {
  const edition = ({ metadata }: Certificate): string =>
    JSON.stringify({ ...metadata, resourceVersion: undefined });
  return edition(before) !== edition(after);
}
