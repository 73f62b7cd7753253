import { isIP } from "node:net";
import type { LoadBalancerAddress } from "../api/kubernetes/networking.js";
import { Service } from "../api/kubernetes/services.js";
import { Node, Pod } from "../api/kubernetes/workloads.js";
import type { ObjectRef } from "../api/object.js";
import type { Cache } from "../runtime/cache.js";
import type { Runtime } from "../runtime/runtime.js";
import { type Watch, watch } from "../runtime/watch.js";
import { later, MINUTE } from "../time/clock.js";

/** Where the addresses in statuses come from: a list, else a Service, else the nodes of our own Pods. */
export interface AddressOptions {
  readonly fixed: readonly string[];
  readonly service?: ObjectRef;
  /** The Pod that this process runs in. */
  readonly pod?: ObjectRef;
  readonly internalNodeAddress: boolean;
  /** Whether we may watch Pods. If not, they are listed once a minute. */
  readonly podList: boolean;
}

/** Labels that differ between the Pods of one workload. */
const REVISION_LABEL =
  /^(pod-template-hash|pod-template-generation|controller-revision-hash)$|pod-(name|index)$/;
const SELF: ObjectRef = { name: "addresses" };

/** The addresses at which the proxy is reached from outside. Only the leader keeps them up to date. */
export class PublishedAddresses {
  /** Missing until they are known. */
  current: readonly LoadBalancerAddress[] | undefined;

  readonly #listeners = new Set<() => void>();
  readonly #services: Cache<Service> | undefined;
  readonly #pods: Cache<Pod> | undefined;
  readonly #runtime: Runtime;

  constructor(
    runtime: Runtime,
    readonly options: AddressOptions,
  ) {
    this.#runtime = runtime;
    const { service, pod, fixed, podList } = options;
    const usesNodes = pod && !service && fixed.length === 0;
    this.#services =
      service && runtime.cache(Service, runtime.namespace ? { namespace: service.namespace } : {});
    this.#pods = usesNodes && podList ? runtime.cache(Pod, { namespace: pod.namespace }) : undefined;

    const atStart: Watch = {
      loaded: async () => undefined,
      follow(wake) {
        wake(SELF);
        return () => undefined;
      },
    };
    const isPublished = ({ metadata }: Service): ObjectRef[] =>
      metadata.name === service?.name ? [SELF] : [];
    runtime.controller({
      name: "ingress-addresses",
      watches: [
        atStart,
        ...(this.#services ? [watch(this.#services, isPublished)] : []),
        ...(this.#pods ? [watch(this.#pods, () => [SELF])] : []),
      ],
      reconcile: async () => {
        this.#set(await this.#find());
        return usesNodes ? { againAt: later(runtime.clock.now(), MINUTE) } : undefined;
      },
    });
  }

  /** Wakes these objects whenever the addresses change. */
  watch(affected: () => readonly ObjectRef[]): Watch {
    return {
      loaded: async () => undefined,
      follow: (wake) => {
        const listener = (): void => {
          for (const ref of affected()) wake(ref);
        };
        this.#listeners.add(listener);
        return () => this.#listeners.delete(listener);
      },
    };
  }

  /** The running Pods of our own workload, this one included. Outside a Pod there are none. */
  async replicas(): Promise<Pod[]> {
    const { store } = this.#runtime;
    const { pod } = this.options;
    const self = pod && (this.#pods?.get(pod) ?? (await store.get(Pod, pod)));
    if (!self) return [];

    const shared = workloadLabels(self);
    const selection = { namespace: self.metadata.namespace, labels: Object.fromEntries(shared) };
    const pods = shared.length === 0 ? [self] : (this.#pods?.list() ?? (await store.list(Pod, selection)));
    return pods.filter(
      ({ metadata, status }) =>
        status?.phase === "Running" &&
        !metadata.deletionTimestamp &&
        shared.every(([name, value]) => metadata.labels?.[name] === value),
    );
  }

  async #find(): Promise<readonly string[]> {
    const { fixed, service, internalNodeAddress } = this.options;
    if (fixed.length > 0) return fixed;
    if (service) return addressesOf(this.#services?.get(service));

    const names = new Set((await this.replicas()).flatMap(({ spec }) => spec?.nodeName ?? []));
    const nodes = await Promise.all([...names].map((name) => this.#runtime.store.get(Node, { name })));
    return nodes.flatMap((node) => {
      const ofType = (wanted: string): string[] =>
        (node?.status?.addresses ?? []).filter(({ type }) => type === wanted).map(({ address }) => address);
      const external = internalNodeAddress ? [] : ofType("ExternalIP");
      return external.length > 0 ? external : ofType("InternalIP");
    });
  }

  #set(found: readonly string[]): void {
    const addresses = [...new Set(found)]
      .sort()
      .map((address) => (isIP(address) ? { ip: address } : { hostname: address }));
    if (JSON.stringify(addresses) === JSON.stringify(this.current)) return;
    this.current = addresses;
    for (const listener of this.#listeners) listener();
  }
}

/** The labels that a Pod shares with the others of its workload. */
export function workloadLabels({ metadata }: Pod): [name: string, value: string][] {
  return Object.entries(metadata.labels ?? {}).filter(([name]) => !REVISION_LABEL.test(name));
}

/** The addresses at which a Service is reached from outside. */
export function addressesOf(service: Service | undefined): string[] {
  const { type = "ClusterIP", externalName, externalIPs = [], clusterIP } = service?.spec ?? {};
  if (type === "ExternalName" && externalName) return [externalName];

  const balanced = (service?.status?.loadBalancer?.ingress ?? []).flatMap(
    ({ ip, hostname }) => ip || hostname || [],
  );
  const outside = [...balanced, ...externalIPs];
  const hasOnlyClusterIp = outside.length === 0 && type !== "LoadBalancer" && isIP(clusterIP ?? "");
  return hasOnlyClusterIp && clusterIP ? [clusterIP] : outside;
}
