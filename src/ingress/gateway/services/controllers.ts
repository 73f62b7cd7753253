import { isDeepStrictEqual } from "node:util";
import { ConfigMap } from "../../../api/kubernetes/core.js";
import { Gateway } from "../../../api/kubernetes/gateway.js";
import { EndpointSlice, Service } from "../../../api/kubernetes/services.js";
import { controllerOf, type KubeObject, keyOf, type ObjectRef, refOf } from "../../../api/object.js";
import type { Cache } from "../../../runtime/cache.js";
import { messageOf } from "../../../runtime/log.js";
import type { Runtime } from "../../../runtime/runtime.js";
import { type Wake, type Watch, watch } from "../../../runtime/watch.js";
import type { Draft, Fields } from "../../../store/store.js";
import type { PublishedAddresses } from "../../addresses.js";
import type { Source, View } from "../../inputs/source.js";
import type { PortRange, SourceOptions } from "../../options.js";
import { ourParents } from "../gateways.js";
import { CONTROLLER_LABEL, gatewaySlice, holds, MANAGER, serviceFor, serviceRefOf } from "./objects.js";
import { controllerId, PortTable, type PortWish, portTableRef } from "./port-table.js";
import { Replicas } from "./replicas.js";

/** A Gateway of ours, and the ports of its listeners and its ListenerSets'. One that is refused has none. */
interface Wanted {
  readonly gateway: Gateway;
  readonly ports: readonly number[];
}

/** Gives each Gateway ports of the proxies, and a Service that leads to them. It adds nothing to the model. */
export class GatewayServices {
  readonly source: Source = {
    name: "gateway services",
    parts: [],
    fixedParts: ["all"],
    build: (_, view) => this.#build(view),
  };

  /** By key, the oldest first. Missing until all Gateways have been read. */
  #wanted: ReadonlyMap<string, Wanted> | undefined;
  readonly #listeners = new Set<() => void>();
  readonly #id: string;
  readonly #tableRef: Required<ObjectRef>;
  readonly #tables: Cache<ConfigMap>;
  readonly #services: Cache<Service>;
  readonly #slices: Cache<EndpointSlice>;
  readonly #replicas: Replicas;
  readonly #runtime: Runtime;
  readonly #range: PortRange;
  readonly #addresses: PublishedAddresses;

  constructor(runtime: Runtime, options: SourceOptions, range: PortRange, addresses: PublishedAddresses) {
    this.#runtime = runtime;
    this.#range = range;
    this.#addresses = addresses;
    this.#id = controllerId(options);
    this.#tableRef = portTableRef(options);
    const { namespace, name } = this.#tableRef;
    const labels = { [CONTROLLER_LABEL]: this.#id };
    this.#tables = runtime.cache(ConfigMap, { namespace, fields: { "metadata.name": name } });
    this.#services = runtime.cache(Service, { labels });
    this.#slices = runtime.cache(EndpointSlice, { labels });
    this.#replicas = new Replicas(runtime, addresses.options);

    const table = (): ObjectRef[] => [this.#tableRef];
    runtime.controller({
      name: "gateway-ports",
      watches: [
        this.#watch(table),
        watch(this.#tables),
        watch(this.#services, table),
        addresses.watch(table),
      ],
      reconcile: () => this.#allocate(),
    });

    const all = (): ObjectRef[] => [
      ...[...(this.#wanted?.keys() ?? [])].map(refOf),
      ...this.#services.list().flatMap(gatewayOf),
    ];
    const gatewayOfSlice = ({ metadata }: EndpointSlice): ObjectRef[] =>
      gatewayOf(this.#services.get(metadata));
    runtime.controller({
      name: "gateway-services",
      concurrency: 4,
      watches: [
        this.#watch(all),
        watch(this.#tables, all),
        watch(this.#services, gatewayOf),
        watch(this.#slices, gatewayOfSlice),
        ...this.#replicas.watches(all),
      ],
      reconcile: (ref) => this.#provide(ref),
    });
  }

  #build(view: View): { adopted(): void } {
    const gateways = [...view.shared(ourParents).values()].filter(
      ({ object }) => object.kind === Gateway.kind,
    );
    const wanted = gateways.map(({ gateway, refusal, siblings }): [string, Wanted] => {
      const ports = refusal ? [] : siblings.filter(({ mode }) => mode).map(({ spec }) => spec.port);
      return [keyOf(gateway.metadata), { gateway, ports: [...new Set(ports)].sort((a, b) => a - b) }];
    });
    return {
      adopted: () => {
        this.#wanted = new Map(wanted);
        for (const listener of this.#listeners) listener();
      },
    };
  }

  /** Wakes these objects whenever the Gateways change. */
  #watch(affected: () => readonly ObjectRef[]): Watch {
    return {
      loaded: async () => undefined,
      follow: (wake: Wake) => {
        const listener = (): void => {
          for (const ref of affected()) wake(ref);
        };
        listener();
        this.#listeners.add(listener);
        return () => this.#listeners.delete(listener);
      },
    };
  }

  get #table(): PortTable {
    return new PortTable(this.#tables.get(this.#tableRef)?.data);
  }

  /** A Gateway that asks for nothing but the proxy's published addresses stays on them. */
  #isShared({ metadata, spec }: Gateway, table: PortTable): boolean {
    const asked = (spec.addresses ?? []).flatMap(({ value }) => value || []);
    const published = (this.#addresses.current ?? []).map(({ ip, hostname }) => ip ?? hostname);
    if (asked.length === 0) return false;
    if (published.length === 0) return table.shared.has(keyOf(metadata));
    return asked.every((address) => published.includes(address));
  }

  async #allocate(): Promise<void> {
    if (!this.#wanted || !this.#addresses.current) return;
    const table = this.#table;
    const wishes = [...this.#wanted].map(([key, { gateway, ports }]): PortWish => {
      const present = this.#services.get(serviceRefOf(gateway.metadata))?.spec?.ports ?? [];
      const targets = new Map(present.map(({ port, targetPort }) => [port, Number(targetPort)]));
      return { gateway: key, isShared: this.#isShared(gateway, table), ports, targets };
    });
    const data = table.updated(wishes, this.#range);

    const updated = new PortTable(data);
    for (const { gateway: key, isShared, ports } of wishes) {
      const gateway = this.#wanted.get(key)?.gateway;
      if (gateway && !isShared && ports.some((port) => !updated.portOf(key, port)))
        this.#runtime.events.warning(
          gateway,
          "PortUnavailable",
          "every port of --gateway-port-range is in use",
        );
    }

    const { store } = this.#runtime;
    const stored = this.#tables.get(this.#tableRef);
    if (!stored) return void (await store.create(ConfigMap, { metadata: this.#tableRef, data }));
    if (isDeepStrictEqual(stored.data, data)) return;
    const removed = Object.fromEntries(Object.keys(stored.data ?? {}).map((key) => [key, null]));
    const metadata = { resourceVersion: stored.metadata.resourceVersion };
    await store.patch(ConfigMap, this.#tableRef, { metadata, data: { ...removed, ...data } });
  }

  async #provide(ref: ObjectRef): Promise<void> {
    if (!this.#wanted) return;
    const key = keyOf(ref);
    const serviceRef = serviceRefOf(ref);
    const wanted = this.#wanted.get(key);
    const table = this.#table;
    const present = this.#services.get(serviceRef);
    if (!wanted || table.shared.has(key)) {
      if (present && !present.metadata.deletionTimestamp)
        await this.#runtime.store.delete(Service, serviceRef);
      return;
    }

    // A refused Gateway keeps its Service. Otherwise a typing mistake would make it lose its address.
    const ports =
      wanted.ports.length > 0 ? wanted.ports : (present?.spec?.ports ?? []).map(({ port }) => port);
    const targets = new Map<number, number>();
    for (const port of ports) {
      const target = table.portOf(key, port);
      if (target) targets.set(port, target);
    }
    if (targets.size === 0) return;

    try {
      const draft = serviceFor(wanted.gateway, targets, this.#id);
      const service = (wanted.ports.length === 0 && present) || (await this.#write(this.#services, draft));
      await this.#write(this.#slices, gatewaySlice(service, targets, this.#replicas.current, this.#id));
    } catch (error) {
      const message = `its Service ${serviceRef.name} cannot be written: ${messageOf(error)}`;
      this.#runtime.events.warning(wanted.gateway, "ServiceFailed", message);
      throw error;
    }
  }

  async #write<T extends KubeObject>(cache: Cache<T>, draft: Draft<T>): Promise<T> {
    const present = cache.get(draft.metadata);
    if (present && holds(present, draft)) return present;
    return this.#runtime.store.apply(cache.kind, draft.metadata, draft as Fields<T>, { fieldOwner: MANAGER });
  }
}

function gatewayOf(service: Service | undefined): ObjectRef[] {
  const owner = service && controllerOf(service);
  return owner?.kind === Gateway.kind ? [{ namespace: service?.metadata.namespace, name: owner.name }] : [];
}
