import { isIP } from "node:net";
import { Pod } from "../../../api/kubernetes/workloads.js";
import type { ObjectRef } from "../../../api/object.js";
import type { Cache } from "../../../runtime/cache.js";
import type { Runtime } from "../../../runtime/runtime.js";
import { type Watch, watch } from "../../../runtime/watch.js";
import { type AddressOptions, workloadLabels } from "../../addresses.js";
import { byText } from "../../model/precedence.js";
import type { Replica } from "./objects.js";

/** Where the proxies are: the Pods of our own workload, or outside a Pod the addresses of `--publish-address`. */
export class Replicas {
  readonly #pods: Cache<Pod> | undefined;
  readonly #options: AddressOptions;

  constructor(runtime: Runtime, options: AddressOptions) {
    this.#options = options;
    this.#pods = options.pod && runtime.cache(Pod, { namespace: options.pod.namespace });
  }

  /** Wakes these objects whenever a replica changes. */
  watches(affected: () => readonly ObjectRef[]): Watch[] {
    return this.#pods ? [watch(this.#pods, (pod) => (this.#isReplica(pod) ? affected() : []))] : [];
  }

  get current(): Replica[] {
    if (!this.#pods)
      return this.#options.fixed.filter(isIP).map((ip) => ({ addresses: [ip], conditions: { ready: true } }));

    const pods = this.#pods.list().filter((pod) => this.#isReplica(pod));
    return pods
      .sort((a, b) => byText(a.metadata.name, b.metadata.name))
      .flatMap(({ metadata: { name, namespace, uid, deletionTimestamp }, spec, status }) => {
        if (!status?.podIP || status.phase === "Succeeded" || status.phase === "Failed") return [];
        const serving = Boolean(
          status.conditions?.some((each) => each.type === "Ready" && each.status === "True"),
        );
        const terminating = Boolean(deletionTimestamp);
        return {
          addresses: [status.podIP],
          conditions: { ready: serving && !terminating, serving, terminating },
          targetRef: { kind: "Pod", name, namespace, uid },
          ...(spec?.nodeName && { nodeName: spec.nodeName }),
        };
      });
  }

  #isReplica({ metadata }: Pod): boolean {
    const self = this.#options.pod && this.#pods?.get(this.#options.pod);
    const labels = self ? workloadLabels(self) : [];
    if (labels.length === 0) return metadata.name === this.#options.pod?.name;
    return labels.every(([name, value]) => metadata.labels?.[name] === value);
  }
}
