import * as z from "zod";
import { jsonOf } from "../api/json.js";
import { ClusterTrustBundle } from "../api/kubernetes/cluster-trust-bundle.js";
import { ConfigMap, Secret } from "../api/kubernetes/core.js";
import { type Mount, mountLabel } from "../api/kubernetes/mounts.js";
import { matchesLabels } from "../api/label-selector.js";
import type { KubeObject, ObjectRef } from "../api/object.js";
import type { Cache } from "../runtime/cache.js";
import type { Reader } from "../runtime/reader.js";
import type { Runtime } from "../runtime/runtime.js";
import { type Watch, watch } from "../runtime/watch.js";
import {
  type CertificateMarks,
  combinedMark,
  configMapMarks,
  marksOf,
  secretMarks,
} from "./certificate-marks.js";

/** The mark of the certificates in each mount, by its label. */
export type MarksByMount = Record<string, string>;

/** The marks in a workload's annotation. A damaged annotation gives no marks, and so causes no restart. */
export function readMarks(text = "{}"): MarksByMount {
  return z.record(z.string(), z.string()).safeParse(jsonOf(text)).data ?? {};
}

/** Reads the certificates in what Pods mount. */
export class MountedCertificates {
  readonly #readers: {
    Secret: Reader<Secret, CertificateMarks>;
    ConfigMap: Reader<ConfigMap, CertificateMarks>;
  };
  readonly #bundles: Cache<ClusterTrustBundle> | undefined;

  constructor(runtime: Runtime) {
    this.#readers = {
      Secret: runtime.reader(Secret, secretMarks),
      ConfigMap: runtime.reader(ConfigMap, configMapMarks),
    };
    // An operator that watches one namespace has no permission to list ClusterTrustBundles.
    this.#bundles = runtime.namespace ? undefined : runtime.cache(ClusterTrustBundle);
  }

  /** Watches all that can be mounted. */
  watches(affected: (object: KubeObject) => ObjectRef[]): Watch[] {
    return [
      watch(this.#readers.Secret.cache, affected),
      watch(this.#readers.ConfigMap.cache, affected),
      ...(this.#bundles ? [watch(this.#bundles, affected, { optional: true })] : []),
    ];
  }

  /** The present marks of some mounts. While a Secret is gone, the Pods still have what it held `before`. */
  async marksOf(
    mounts: readonly Mount[],
    namespace: string | undefined,
    before: MarksByMount,
  ): Promise<MarksByMount> {
    const marks: MarksByMount = {};
    for (const mount of mounts) {
      const mark = (await this.#markOf(mount, namespace)) ?? before[mountLabel(mount)];
      if (mark) marks[mountLabel(mount)] = mark;
    }
    return marks;
  }

  /** The objects behind a mount, as `KIND/NAME`. */
  objectsOf(mount: Mount): string[] {
    const names =
      mount.kind === "ClusterTrustBundle"
        ? this.#chosen(mount).map(({ metadata }) => metadata.name)
        : [mount.name];
    return names.map((name) => `${mount.kind}/${name}`);
  }

  async #markOf(mount: Mount, namespace: string | undefined): Promise<string | undefined> {
    if (mount.kind !== "ClusterTrustBundle") {
      return combinedMark(await this.#readers[mount.kind].read({ namespace, name: mount.name }), mount.keys);
    }
    return combinedMark(
      marksOf(this.#chosen(mount).map(({ metadata, spec }) => [metadata.name, spec.trustBundle])),
    );
  }

  #chosen({
    name,
    signerName,
    labelSelector,
  }: Extract<Mount, { kind: "ClusterTrustBundle" }>): ClusterTrustBundle[] {
    return (this.#bundles?.list() ?? []).filter(({ metadata, spec }) =>
      name
        ? metadata.name === name
        : labelSelector && spec.signerName === signerName && matchesLabels(labelSelector, metadata.labels),
    );
  }
}
