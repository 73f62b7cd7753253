import type { Kind } from "../api/kind.js";
import { Secret } from "../api/kubernetes/core.js";
import type { KubeObject, ObjectRef } from "../api/object.js";
import type { Cache } from "../runtime/cache.js";
import { type RunOptions, runProgram } from "../runtime/open-runtime.js";
import type { Runtime } from "../runtime/runtime.js";
import { type Claimer, ClaimTracker } from "./claim-tracker.js";
import { type CopyClaim, gatherClaim, type Naming } from "./claims.js";
import { Copier } from "./copier.js";
import { OPERATOR_KEEPER } from "./resource-controller.js";

/** The objects of the kinds that a registration watches. */
export interface Watched {
  get<T extends KubeObject>(kind: Kind<T>, ref: ObjectRef): T | undefined;
  list<T extends KubeObject>(kind: Kind<T>): T[];
}

/** Asks for the Secrets that objects of one kind refer to. They are copied into one namespace. */
export interface Registration<T extends KubeObject = KubeObject> {
  readonly kind: Kind<T>;
  /** The Secrets that an object refers to. One without a namespace is in the object's own. */
  references(object: T, watched: Watched): readonly ObjectRef[];
  readonly targetNamespace: string;
  /** Further kinds that `references` reads. When one of their objects changes, it is asked again. */
  readonly watches?: readonly Kind[];
  /** Copied whether referred to or not. */
  readonly defaultSecret?: Required<ObjectRef>;
  /** `Unique` unless given. */
  readonly naming?: Naming;
}

/** What `runSecretSync` does, and where. */
export interface SecretSyncOptions extends Omit<RunOptions, "namespace"> {
  /** This program's name, for its Lease and the label on its copies. No other program may use it. */
  readonly name: string;
  readonly registrations: readonly Registration[];
}

function addRegistrations(runtime: Runtime, { name, registrations }: SecretSyncOptions): void {
  const targets = new Set(registrations.map(({ targetNamespace }) => targetNamespace));

  function claimsFor({ targetNamespace, naming }: Registration, sources: readonly ObjectRef[]): CopyClaim[] {
    return sources.flatMap(({ namespace, name }) =>
      namespace && !targets.has(namespace) ? [gatherClaim({ namespace, name }, targetNamespace, naming)] : [],
    );
  }

  function claimerFor(registration: Registration): Claimer {
    const dependsOn = (registration.watches ?? []).map((kind) => runtime.cache(kind));
    function cacheOf<T extends KubeObject>(kind: Kind<T>): Cache<T> {
      const cache = runtime.cache(kind);
      if (dependsOn.some((each) => Object.is(each, cache))) return cache;
      throw new Error(`add ${kind.kind} to the registration's watches before reading it`);
    }
    const watched: Watched = {
      get: (kind, ref) => cacheOf(kind).get(ref),
      list: (kind) => cacheOf(kind).list(),
    };

    return {
      cache: runtime.cache(registration.kind),
      dependsOn,
      claimsOf(object) {
        const references = registration.references(object, watched);
        const sources = references.map(({ namespace = object.metadata.namespace, name }) => ({
          namespace,
          name,
        }));
        return claimsFor(registration, sources);
      },
    };
  }

  const fixedClaims = registrations.flatMap((each) =>
    claimsFor(each, each.defaultSecret ? [each.defaultSecret] : []),
  );
  const demand = new ClaimTracker(registrations.map(claimerFor), fixedClaims, runtime.log);
  new Copier(runtime, { controller: "secret-sync", keeper: name, demand });
}

/** Keeps the copies that the registrations ask for, and removes the others of its own, until it is stopped. */
export async function runSecretSync(options: SecretSyncOptions): Promise<void> {
  const { name, registrations } = options;
  if (!/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/.test(name ?? "") || name === OPERATOR_KEEPER) {
    throw new Error(`name must be up to 63 lower-case letters, digits and '-', and not "${OPERATOR_KEEPER}"`);
  }
  const aimless = registrations.find(({ targetNamespace }) => !targetNamespace);
  if (aimless) throw new Error(`the registration of ${aimless.kind.kind} needs a targetNamespace`);

  const kinds = [Secret, ...registrations.flatMap(({ kind, watches = [] }) => [kind, ...watches])];
  await runProgram({ name, kinds, setUp: (runtime) => addRegistrations(runtime, options) }, options);
}
