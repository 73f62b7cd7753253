import { isDeepStrictEqual } from "node:util";
import type { Kind } from "../../api/kind.js";
import { Gateway, ListenerSet } from "../../api/kubernetes/gateway.js";
import { type KubeObject, keyOf, type ObjectRef, refOf } from "../../api/object.js";
import type { Runtime } from "../../runtime/runtime.js";
import type { Watch } from "../../runtime/watch.js";
import type { PublishedAddresses } from "../addresses.js";
import type { Omission, Ports } from "../model/routing.js";
import type { Reports, StatusReport } from "./reports.js";
import { troublesIn } from "./troubles.js";

/** A report, and the state of the object that it is about. */
interface Filed {
  readonly uid: string | undefined;
  readonly generation: number | undefined;
  readonly report: StatusReport<KubeObject>;
}

/** The reports on one kind, by key. */
interface Shelf {
  /** The reports that wait until the proxy has their configuration. */
  readonly waiting: Map<string, Filed>;
  readonly current: Map<string, Filed>;
  wake(ref: ObjectRef): void;
}

const idOf = ({ kind, metadata }: KubeObject): string => `${kind} ${keyOf(metadata)}`;

/** Every replica keeps the reports, so that any can take over. The leader writes those that differ. */
export class StatusWriter implements Reports {
  readonly #shelves = new Map<Kind, Shelf>();
  #ports: Ports = { open: new Map(), refused: new Map(), omissions: [] };
  /** By their owner's kind and key. */
  #omissions = new Map<string, Omission[]>();
  /** The problems that were last logged, by their owner's kind and key. */
  readonly #logged = new Map<string, string>();
  readonly #runtime: Runtime;
  readonly #controllerName: string;
  readonly #addresses: PublishedAddresses;

  constructor(
    runtime: Runtime,
    kinds: readonly Kind[],
    controllerName: string,
    addresses: PublishedAddresses,
  ) {
    this.#runtime = runtime;
    this.#controllerName = controllerName;
    this.#addresses = addresses;
    for (const kind of kinds) this.#shelves.set(kind, this.#newShelf(kind));
  }

  file<T extends KubeObject>(kind: Kind<T>, { metadata }: T, report: StatusReport<T>): void {
    const filed = {
      uid: metadata.uid,
      generation: metadata.generation,
      report: report as StatusReport<KubeObject>,
    };
    this.#shelves.get(kind)?.waiting.set(keyOf(metadata), filed);
  }

  /** Lets the waiting reports be written. Call it once the proxy has everything that was built. */
  release(ports: Ports): void {
    const portsChanged = !isDeepStrictEqual(ports, this.#ports);
    if (portsChanged) this.#takePorts(ports);
    for (const [kind, { waiting, current, wake }] of this.#shelves) {
      for (const [key, filed] of waiting) current.set(key, filed);
      const hasListeners = kind === Gateway || kind === ListenerSet;
      for (const key of (portsChanged && hasListeners ? current : waiting).keys()) wake(refOf(key));
      waiting.clear();
    }
  }

  /** Queues a status update for each object that has something left out now, or had until now. */
  #takePorts(ports: Ports): void {
    const concerned = [...this.#ports.omissions, ...ports.omissions].flatMap(({ owner }) => owner ?? []);
    this.#ports = ports;
    this.#omissions = new Map();
    for (const omission of ports.omissions) {
      const id = omission.owner ? idOf(omission.owner) : "";
      this.#omissions.set(id, [...(this.#omissions.get(id) ?? []), omission]);
    }
    for (const [{ kind }, { wake }] of this.#shelves) {
      for (const owner of concerned) if (owner.kind === kind) wake(owner.metadata);
    }
  }

  #newShelf(kind: Kind): Shelf {
    const waiting = new Map<string, Filed>();
    const current = new Map<string, Filed>();
    const all = (): ObjectRef[] => [...current.keys()].map(refOf);
    const cache = this.#runtime.cache(kind);
    cache.subscribe((before, after) => {
      if (!before || after) return;
      for (const reports of [waiting, current]) reports.delete(keyOf(before.metadata));
      this.#logged.delete(idOf(before));
    });

    // Do not load the cache here. The sources load it once a GatewayClass of ours exists.
    const reported: Watch = {
      loaded: async () => undefined,
      follow(wake) {
        for (const ref of all()) wake(ref);
        return cache.subscribe((_, after) => after && wake(after.metadata));
      },
    };
    const controller = this.#runtime.controller({
      name: `${kind.kind.toLowerCase()}-status`,
      concurrency: 4,
      watches: kind === Gateway ? [reported, this.#addresses.watch(all)] : [reported],
      reconcile: (ref) => this.#write(kind, cache.get(ref), current.get(keyOf(ref))),
    });
    return { waiting, current, wake: (ref) => controller.wake(ref) };
  }

  async #write(kind: Kind, object: KubeObject | undefined, filed: Filed | undefined): Promise<void> {
    if (!object || !filed) return;
    const { uid, generation, resourceVersion } = object.metadata;
    if (filed.uid !== uid || filed.generation !== generation) return;

    const status = filed.report(object, {
      now: this.#runtime.clock.now(),
      generation,
      controllerName: this.#controllerName,
      addresses: this.#addresses.current,
      ports: this.#ports,
      omissions: this.#omissions.get(idOf(object)) ?? [],
    });
    this.#log(object, troublesIn(status ?? {}, this.#controllerName).join("; "));

    const stored = (object as { status?: Record<string, unknown> }).status;
    const isSo = ([field, value]: [string, unknown]): boolean =>
      isDeepStrictEqual(value, stored?.[field] ?? []);
    if (!status || Object.entries(status).every(isSo)) return;

    // A patch replaces a whole list. The resource version keeps it from overwriting other controllers' new
    // entries.
    const patch = { metadata: { resourceVersion }, status };
    await this.#runtime.store.patch(kind, object.metadata, patch, { subresource: "status" });
  }

  /** Logs the problems in a status, because users of a folder do not see statuses. */
  #log(object: KubeObject, troubles: string): void {
    const id = idOf(object);
    if (troubles && troubles !== this.#logged.get(id))
      this.#runtime.log.warn({ kind: object.kind, object: keyOf(object.metadata) }, troubles);
    if (troubles) this.#logged.set(id, troubles);
    else this.#logged.delete(id);
  }
}
