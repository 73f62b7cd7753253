import type { Kind } from "../../api/kind.js";
import { controllerReference, type KubeObject, type ObjectRef } from "../../api/object.js";
import type { Bundle } from "../../api/trust/bundle.js";
import { BUNDLE_LABEL } from "../../api/trust/links.js";
import type { Cache, Index } from "../../runtime/cache.js";
import type { Reader } from "../../runtime/reader.js";
import type { Runtime } from "../../runtime/runtime.js";
import type { Store } from "../../store/store.js";
import type { TargetContent } from "./output.js";
import {
  BUNDLE_FIELD_OWNER,
  stepToClear,
  stepToFill,
  type TargetFields,
  type TargetState,
  targetState,
} from "./target-state.js";

type Target = KubeObject & TargetFields;

/** Whether an object is marked as the target of the Bundle that has its name. */
export function isTarget({ metadata }: KubeObject): boolean {
  return metadata.labels?.[BUNDLE_LABEL] !== undefined;
}

/** The ConfigMaps, or the Secrets, that Bundles write to. */
export class Targets {
  readonly kind: Kind<Target>;
  readonly cache: Cache<KubeObject>;
  /** The marked targets of a Bundle, by its name. */
  readonly of: Index<KubeObject>;

  readonly #store: Store;
  readonly #reader: Reader<Target, TargetState>;

  constructor(runtime: Runtime, kind: Kind<Target>) {
    this.kind = kind;
    this.#store = runtime.store;
    this.#reader = runtime.reader(kind, targetState);
    this.cache = this.#reader.cache;
    this.of = this.cache.index((object) => (isTarget(object) ? [object.metadata.name] : []));
  }

  /** Makes one target hold `content`, with one write at most. */
  async fill(ref: ObjectRef, bundle: Bundle, { fields, hashes }: TargetContent): Promise<void> {
    const step = stepToFill(await this.#reader.read(ref), hashes, bundle.metadata.uid);
    if (step.kind !== "apply") return;

    const owner = step.owned && { ownerReferences: [controllerReference(bundle)] };
    const metadata = { ...fields.metadata, ...owner };
    await this.#store.apply(this.kind, ref, { ...fields, metadata }, { fieldOwner: BUNDLE_FIELD_OWNER });
  }

  /** Takes a Bundle's entries out of one target, and deletes it if it holds no others. */
  async clear(ref: ObjectRef, bundleExists: boolean): Promise<void> {
    const state = await this.#reader.read(ref);
    const step = stepToClear(state, bundleExists);
    const unchanged = { resourceVersion: state?.resourceVersion };

    if (step.kind === "delete") await this.#store.delete(this.kind, ref, unchanged);
    if (step.kind === "withdraw") {
      await this.#store.apply(this.kind, ref, { metadata: unchanged }, { fieldOwner: BUNDLE_FIELD_OWNER });
    }
  }
}
