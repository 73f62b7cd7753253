import { type RotationRecord, readRecord, subjectOfRecord } from "../../api/certloom/rotation-record.js";
import {
  changeByRecords,
  retiredRootsOf,
  type TrustChange,
  underChange,
} from "../../api/certloom/rotation-trust.js";
import { Secret } from "../../api/kubernetes/core.js";
import { type KubeObject, keyOf, type ObjectRef } from "../../api/object.js";
import { isSelfSigned } from "../../pki/index.js";
import type { Index } from "../../runtime/cache.js";
import type { Reader } from "../../runtime/reader.js";
import type { Runtime } from "../../runtime/runtime.js";
import type { Roots } from "./roots.js";

/** What staged rotations add to the roots in a CA's Secret, and what they take away. */
export class RotatingRoots {
  readonly #records: Reader<Secret, RotationRecord | undefined>;
  readonly #recordsOf: Index<KubeObject>;

  constructor(runtime: Runtime) {
    this.#records = runtime.reader(Secret, readRecord);
    this.#recordsOf = this.#records.cache.index((secret) => {
      const subject = subjectOfRecord(secret);
      return subject ? [keyOf(subject.caSecret)] : [];
    });
  }

  /** For those who trust a Secret's roots. `cas` is its `ca.crt`. */
  async ofAnchors(ref: ObjectRef, cas: Roots): Promise<TrustChange> {
    const retired = retiredRootsOf(this.#records.cache.get(ref));
    return underChange(changeByRecords(await this.#read(ref)), retired && { add: cas, retired });
  }

  /** For those who trust a Secret's `tls.crt`, which is `chain`. */
  async ofChain(ref: ObjectRef, chain: Roots): Promise<TrustChange> {
    const records = await this.#read(ref);
    const { add, retired } = changeByRecords(records, ([signer]) => signer);
    const hasRoot = records.length > 0 && chain.some(isSelfSigned);
    return { add: hasRoot ? [...add, ...changeByRecords(records).add] : add, retired };
  }

  async #read(ref: ObjectRef): Promise<RotationRecord[]> {
    const reads = this.#recordsOf(keyOf(ref)).map(({ metadata }) => this.#records.read(metadata));
    return (await Promise.all(reads)).flatMap((record) => record ?? []);
  }
}
