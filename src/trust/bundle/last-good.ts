import { createHash } from "node:crypto";
import { gunzipSync, gzipSync } from "node:zlib";
import { generatedName } from "../../api/generated-name.js";
import { base64, ConfigMap } from "../../api/kubernetes/core.js";
import { controllerOf, controllerReference, type KubeObject, type ObjectRef } from "../../api/object.js";
import { Bundle, type BundleTarget } from "../../api/trust/bundle.js";
import { LAST_GOOD_ANNOTATION } from "../../api/trust/links.js";
import { parseCertificate } from "../../pki/index.js";
import type { Cache } from "../../runtime/cache.js";
import type { Runtime } from "../../runtime/runtime.js";
import { failedWith } from "../../store/store-error.js";
import type { Roots } from "../roots/roots.js";

/** Holds `{"target": spec.target, "roots": [base64 DER]}`. Compressed, it fits wherever a target does. */
const KEY = "last-good.json.gz";
const LARGEST_CONTENT = 4 * 1024 * 1024;

/** The roots that a Bundle last gave its targets, and its `spec.target` at that time. */
export interface LastGood {
  readonly target: BundleTarget;
  readonly roots: Roots;
}

/**
 * Keeps each Bundle's last good roots in a ConfigMap of the trust namespace, for the next leader.
 * They cannot be read back from a target: a tenant could edit its own, and so give roots to all others.
 */
export class LastGoodRecords {
  readonly #runtime: Runtime;
  readonly #namespace: string;
  readonly #configMaps: Cache<KubeObject>;

  constructor(runtime: Runtime, trustNamespace: string, configMaps: Cache<KubeObject>) {
    this.#runtime = runtime;
    this.#namespace = trustNamespace;
    this.#configMaps = configMaps;
  }

  /** Records a Bundle's roots, unless they are recorded already. A refusal is only logged. */
  async save(bundle: Bundle, roots: Roots): Promise<void> {
    const { target } = bundle.spec;
    if (!target) return;
    const ref = this.#refOf(bundle);
    const identity = [bundle.metadata.uid, target, roots.map(({ fingerprint }) => fingerprint)];
    const hash = createHash("sha256").update(JSON.stringify(identity)).digest("hex");
    if (this.#configMaps.get(ref)?.metadata.annotations?.[LAST_GOOD_ANNOTATION] === hash) return;

    const content = JSON.stringify({ target, roots: roots.map(({ der }) => base64(der)) });
    const record = {
      metadata: {
        annotations: { [LAST_GOOD_ANNOTATION]: hash },
        ownerReferences: [controllerReference(bundle)],
      },
      binaryData: { [KEY]: base64(gzipSync(content)) },
    };
    try {
      await this.#runtime.store.apply(ConfigMap, ref, record, { fieldOwner: "certloom" });
    } catch (err) {
      if (!failedWith(err, "Forbidden", "NotFound", "Invalid")) throw err;
      this.#runtime.log.warn(
        { bundle: bundle.metadata.name, err },
        `cannot record the last good roots in namespace ${this.#namespace}, so a restart forgets them`,
      );
    }
  }

  /** What is recorded for this very Bundle, and not for an earlier one of its name. */
  async load(bundle: Bundle): Promise<LastGood | undefined> {
    const ref = this.#refOf(bundle);
    const record = this.#configMaps.get(ref) && (await this.#runtime.store.get(ConfigMap, ref));
    if (!record || controllerOf(record)?.uid !== bundle.metadata.uid) return undefined;
    try {
      const packed = Buffer.from(record.binaryData?.[KEY] ?? "", "base64");
      const text = gunzipSync(packed, { maxOutputLength: LARGEST_CONTENT }).toString();
      const { target, roots } = JSON.parse(text) as { target: BundleTarget; roots: string[] };
      const recorded: Bundle = { ...bundle, spec: { ...bundle.spec, target } };
      const [problem] = Bundle.validateSpec(recorded);
      if (problem) throw new Error(problem.message);
      return { target, roots: roots.map((der) => parseCertificate(Buffer.from(der, "base64"))) };
    } catch (err) {
      this.#runtime.log.warn({ configMap: ref.name, err }, "the record of last good roots is damaged");
      return undefined;
    }
  }

  #refOf({ metadata }: Bundle): ObjectRef {
    return { namespace: this.#namespace, name: generatedName(`certloom-last-good-${metadata.name}`, []) };
  }
}
