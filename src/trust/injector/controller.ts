import { annotations } from "../../api/cert-manager/annotations.js";
import type { Kind } from "../../api/kind.js";
import { type KubeObject, keyOf, type ObjectRef } from "../../api/object.js";
import { injectionOf } from "../../api/trust/links.js";
import type { Outcome } from "../../runtime/controller.js";
import type { Runtime } from "../../runtime/runtime.js";
import { type Watch, watch } from "../../runtime/watch.js";
import { failedWith } from "../../store/store-error.js";
import { earliest } from "../../time/clock.js";
import type { Injected, InjectedRoots } from "../roots/injected-roots.js";
import { SourceError } from "../roots/source-error.js";
import { mergeCaBundle } from "./ca-bundle.js";
import type { Injectable } from "./injectables.js";

/** The injector for one kind. Its watches wake refs that have the kind's plural for a namespace. */
interface Injector {
  readonly watches: readonly Watch[];
  reconcile(name: string): Promise<Outcome>;
}

/** Adds the `cainjector` controller, for these kinds. */
export function addInjector(runtime: Runtime, roots: InjectedRoots, kinds: readonly Injectable[]): void {
  const injectors = new Map(kinds.map((each) => [each.kind.plural, injectorFor(runtime, roots, each)]));
  runtime.controller({
    name: "cainjector",
    watches: [...injectors.values()].flatMap(({ watches }) => watches),
    reconcile: async ({ namespace: plural = "", name }) => await injectors.get(plural)?.reconcile(name),
  });
}

function sourceKeys(object: KubeObject): string[] {
  const injection = injectionOf(object);
  return injection && "ref" in injection ? [`${injection.from} ${keyOf(injection.ref)}`] : [];
}

function injectorFor(runtime: Runtime, injectedRoots: InjectedRoots, injectable: Injectable): Injector {
  const kind: Kind = injectable.kind;
  const { secrets, certificates } = injectedRoots;
  const reader = runtime.reader(kind, (object) => ({
    resourceVersion: object.metadata.resourceVersion,
    fields: injectable.fieldsOf(object),
  }));
  const fedBy = reader.cache.index(sourceKeys);

  const queued = ({ metadata }: KubeObject): ObjectRef => ({ namespace: kind.plural, name: metadata.name });
  const fedByCertificate = (ref: ObjectRef): ObjectRef[] => fedBy(`certificate ${keyOf(ref)}`).map(queued);

  function fedBySecret(secret: KubeObject): ObjectRef[] {
    const { metadata } = injectedRoots.sourceOf(secret);
    const name = metadata.annotations?.[annotations.certificateName];
    const throughCertificate = name ? fedByCertificate({ namespace: metadata.namespace, name }) : [];
    return [...fedBy(`secret ${keyOf(metadata)}`).map(queued), ...throughCertificate];
  }

  async function inject(ref: ObjectRef, roots: Injected): Promise<Outcome> {
    const seen = await reader.read(ref);
    if (!seen) return undefined;

    const now = runtime.clock.now();
    const merged = new Map(seen.fields.values.map((value) => [value, mergeCaBundle(value, roots, now)]));
    if ([...merged].some(([before, after]) => after.value !== before)) {
      const patch = seen.fields.patch((value) => merged.get(value)?.value ?? value);
      await runtime.store.patch(kind, ref, { ...patch, metadata: { resourceVersion: seen.resourceVersion } });
      runtime.log.info({ kind: kind.kind, object: ref.name }, "injected a CA");
    }

    const againAt = earliest([...merged.values()].map(({ changeAt }) => changeAt));
    return againAt && { againAt };
  }

  async function reconcile(name: string): Promise<Outcome> {
    const object = reader.cache.get({ name });
    const injection = object && injectionOf(object);
    if (!object || !injection) {
      reader.forget({ name });
      return undefined;
    }

    try {
      return await inject({ name }, await injectedRoots.of(injection));
    } catch (error) {
      if (!(error instanceof SourceError || failedWith(error, "Invalid"))) throw error;
      // A source that is still to come is the usual state while a chart is being installed.
      if (error.reason === "SourceNotFound") runtime.events.normal(object, "WaitingForCA", error.message);
      else runtime.events.warning(object, "InjectionFailed", error.message);
      return undefined;
    }
  }

  const watches = [
    watch(reader.cache, (object) => (injectionOf(object) ? [queued(object)] : []), { optional: true }),
    watch(secrets, fedBySecret),
  ];
  if (certificates) {
    watches.push(watch(certificates, ({ metadata }) => fedByCertificate(metadata), { optional: true }));
  }
  return { watches, reconcile };
}
