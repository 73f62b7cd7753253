import { COPIED_BY_LABEL } from "../api/certloom/secret-copy.js";
import { Secret } from "../api/kubernetes/core.js";
import { type KubeObject, keyOf, type ObjectMeta, type ObjectRef } from "../api/object.js";
import type { Controller } from "../runtime/controller.js";
import { messageOf } from "../runtime/log.js";
import type { Reader } from "../runtime/reader.js";
import type { Runtime } from "../runtime/runtime.js";
import { type Watch, watch } from "../runtime/watch.js";
import { failedWith, StoreError } from "../store/store-error.js";
import type { ClaimTracker } from "./claim-tracker.js";
import type { CopyClaim } from "./claims.js";
import {
  copyMarks,
  copyStep,
  digestOf,
  hasMarks,
  isOurCopy,
  type SecretDigest,
  wantedCopy,
  winningClaim,
} from "./copy.js";

/** What became of a claim. */
export type CopyResult =
  | { readonly kind: "copied" | "missing" }
  | { readonly kind: "conflict" | "failed"; readonly message: string };

/** What a copier works from. */
export interface CopierOptions {
  readonly controller: string;
  /** The value of the label on its copies. It never touches a copy with a different value. */
  readonly keeper: string;
  readonly demand: ClaimTracker;
  readonly watches?: readonly Watch[];
  /** Hears that a claim came, went or has been worked on. */
  readonly onProgress?: (claim: CopyClaim) => void;
}

/**
 * The controller that creates, updates and removes copies. It reconciles each copy once, however many SecretSyncs
 * ask for it.
 */
export class Copier {
  readonly #runtime: Runtime;
  readonly #options: CopierOptions;
  readonly #secrets: Reader<Secret, SecretDigest>;
  readonly #controller: Pick<Controller, "wake">;
  readonly #results = new WeakMap<CopyClaim, CopyResult>();
  /**
   * The uid of each copy. It identifies the copy even after an edit has removed our labels and annotations.
   */
  readonly #uids = new Map<string, string | undefined>();

  constructor(runtime: Runtime, options: CopierOptions) {
    this.#runtime = runtime;
    this.#options = options;
    this.#secrets = runtime.reader(Secret, digestOf);
    this.#controller = runtime.controller({
      name: options.controller,
      watches: [
        ...(options.watches ?? []),
        options.demand,
        watch(this.#secrets.cache, (secret) => this.#concerned(secret)),
      ],
      reconcile: (ref) => this.#reconcile(ref),
    });
  }

  /** The result for a claim, or nothing if it has not been reconciled yet. */
  resultOf(claim: CopyClaim): CopyResult | undefined {
    return this.#results.get(claim);
  }

  /** Updates the claims, and queues each copy whose claims changed. */
  #refresh(): void {
    for (const claim of this.#options.demand.refresh()) {
      this.#controller.wake(claim.copy);
      this.#options.onProgress?.(claim);
    }
  }

  #concerned({ metadata }: KubeObject): ObjectRef[] {
    const { demand, keeper } = this.#options;
    const key = keyOf(metadata);
    const copies = demand.claims.with("source", key).map(({ copy }) => copy);
    const isCopy =
      metadata.labels?.[COPIED_BY_LABEL] === keeper || demand.claims.with("copy", key).length > 0;
    return isCopy ? [metadata, ...copies] : copies;
  }

  async #reconcile(ref: ObjectRef): Promise<void> {
    this.#refresh();
    if (!ref.namespace) return;

    const claims = this.#options.demand.claims.with("copy", keyOf(ref));
    const live = claims.filter((claim) => this.#admit(claim));
    const present = this.#secrets.cache.get(ref)?.metadata;
    const winner = winningClaim(live, present);

    if (present && !this.#isOurs(present, claims)) {
      const message = `Secret ${keyOf(ref)} is there already and is not our copy; delete or rename it`;
      for (const claim of live) this.#record(claim, { kind: "conflict", message });
      return;
    }
    if (!winner) return await this.#remove(ref, present);

    const rivals = live.filter(({ source }) => keyOf(source) !== keyOf(winner.source));
    const message = `the name ${keyOf(ref)} is taken by the copy of ${keyOf(winner.source)}; rename one of them`;
    for (const claim of rivals) this.#record(claim, { kind: "conflict", message });

    const served = live.filter((claim) => !rivals.includes(claim));
    try {
      const copied = await this.#copy(winner, served, present);
      for (const claim of served) this.#record(claim, resultOfCopy(claim, copied));
    } catch (error) {
      const lasting = !failedWith(error, "Conflict", "AlreadyExists", "Unavailable");
      for (const claim of lasting ? served : [])
        this.#record(claim, { kind: "failed", message: messageOf(error) });
      throw error;
    }
  }

  /** Whether a claim has a source that may be copied. If not, the reason is recorded as its result. */
  #admit(claim: CopyClaim): boolean {
    const source = this.#secrets.cache.get(claim.source);
    if (!source) {
      this.#record(claim, { kind: "missing" });
      return false;
    }
    // Two copies that were each other's source would outlive the Secret that they came from.
    if (claim.naming === "Same" && source.metadata.labels?.[COPIED_BY_LABEL] === this.#options.keeper) {
      this.#record(claim, { kind: "failed", message: "the source is itself a copy; spread its original" });
      return false;
    }
    return true;
  }

  #isOurs(secret: ObjectMeta, claims: readonly CopyClaim[]): boolean {
    const known = secret.uid !== undefined && this.#uids.get(keyOf(secret)) === secret.uid;
    return known || isOurCopy(secret, this.#options.keeper, claims);
  }

  async #remove(ref: ObjectRef, present: ObjectMeta | undefined): Promise<void> {
    if (present && !present.deletionTimestamp) {
      await this.#runtime.store.delete(Secret, ref, { resourceVersion: present.resourceVersion });
      this.#runtime.log.info({ copy: keyOf(ref) }, "removed the copy of a Secret");
    }
    this.#uids.delete(keyOf(ref));
  }

  /** Makes the copy that serves all of `served`, with the marks of `claim`. Returns its keys. */
  async #copy(
    claim: CopyClaim,
    served: readonly CopyClaim[],
    present: ObjectMeta | undefined,
  ): Promise<string[]> {
    const { store, log } = this.#runtime;
    const marks = copyMarks(claim, this.#options.keeper);
    const [source, copy] = await Promise.all([
      this.#secrets.read(claim.source),
      this.#secrets.read(claim.copy),
    ]);
    // The Secret that was judged to be ours must be the one that is written to.
    if (!source || copy?.resourceVersion !== present?.resourceVersion) throw changedMeanwhile(claim);
    if (present) this.#uids.set(keyOf(present), present.uid);

    const { type, hashes } = wantedCopy(source, served);
    const keys = Object.keys(hashes);
    const step = copyStep(
      { ...source, type, hashes },
      copy,
      present !== undefined && hasMarks(present, marks),
    );
    if (step === "none") return keys;

    const original = await store.get(Secret, claim.source);
    if (!original || original.metadata.resourceVersion !== source.resourceVersion)
      throw changedMeanwhile(claim);
    const data = Object.fromEntries(keys.map((key) => [key, original.data?.[key] ?? ""]));
    const unchanged = { resourceVersion: copy?.resourceVersion };

    if (step === "patch") {
      const cleared = Object.fromEntries(Object.keys(copy?.hashes ?? {}).map((key) => [key, null]));
      const patch = { metadata: { ...marks, ...unchanged }, data: { ...cleared, ...data } };
      await store.patch(Secret, claim.copy, patch);
    } else {
      if (step === "recreate") await store.delete(Secret, claim.copy, unchanged);
      const made = await store.create(Secret, { metadata: { ...claim.copy, ...marks }, type, data });
      this.#uids.set(keyOf(claim.copy), made.metadata.uid);
    }
    log.info({ source: keyOf(claim.source), copy: keyOf(claim.copy) }, "copied a Secret");
    return keys;
  }

  #record(claim: CopyClaim, result: CopyResult): void {
    if (result.kind === "conflict" && this.#results.get(claim)?.kind !== "conflict") {
      this.#runtime.log.warn({ source: keyOf(claim.source) }, `not copied: ${result.message}`);
    }
    this.#results.set(claim, result);
    this.#options.onProgress?.(claim);
  }
}

function resultOfCopy({ keys = [] }: CopyClaim, copied: readonly string[]): CopyResult {
  const absent = keys.filter((key) => !copied.includes(key));
  if (absent.length === 0) return { kind: "copied" };
  return {
    kind: "failed",
    message: `the source has no ${absent.join(" or ")}; add it there, or take it out of spec.keys`,
  };
}

function changedMeanwhile({ source }: CopyClaim): StoreError {
  return new StoreError("Conflict", `Secret ${keyOf(source)} or its copy changed meanwhile`);
}
