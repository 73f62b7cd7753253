import { setMaxListeners } from "node:events";
import pLimit from "p-limit";
import type { Kind } from "../../api/kind.js";
import { type KubeObject, keyOf, type ObjectRef } from "../../api/object.js";
import { type Clock, SECOND, systemClock } from "../../time/clock.js";
import type {
  ApplyOptions,
  Draft,
  Fields,
  MergePatch,
  Preconditions,
  Selection,
  Store,
  WatchEvent,
  WriteOptions,
} from "../store.js";
import { failedWith, StoreError } from "../store-error.js";
import { ApiClient, type ApiRequest } from "./client.js";
import { listAll, listPages } from "./collection.js";
import { type ConnectionPool, openConnectionPool } from "./connection-pool.js";
import { Discovery } from "./discovery.js";
import { type AccessOptions, type ClusterAccess, findAccess, inlineOrFile } from "./kubeconfig.js";
import { Login } from "./login.js";
import { collectionPath, isAddressable, objectPath } from "./paths.js";
import { ApiRefusal } from "./refusal.js";
import { type WatchLog, type WatchParts, watchKind } from "./watch.js";

/** How to reach a cluster, and how to behave there. */
export interface KubernetesStoreOptions extends AccessOptions {
  readonly log?: WatchLog;
  readonly clock?: Clock;
  /**
   * Called right before each attempt at a write, except for Leases. If it returns false, the write fails as
   * `Unavailable`.
   */
  readonly mayWrite?: () => boolean;
  /** The longest that the server may be silent in answering a request, in milliseconds. */
  readonly requestTimeout?: number;
  /**
   * How long one watch request lasts, in milliseconds. After silence for a quarter longer than that, the connection
   * counts as dead.
   */
  readonly watchLength?: number;
}

/**
 * The server drops unknown fields either way. By default it also warns of them, for which it parses
 * each body a second time, and nobody reads those warnings.
 */
const NO_WARNINGS = "fieldValidation=Ignore";
const WRITE_QUERY = `fieldManager=certloom&${NO_WARNINGS}`;

/** More at once makes the API server no faster, and each takes a connection. */
const MOST_IN_FLIGHT = 32;
const MOST_LIST_ATTEMPTS = 3;

/** Opens the store of the cluster that `options` lead to. It makes no request yet. */
export async function openKubernetesStore(options: KubernetesStoreOptions = {}): Promise<KubernetesStore> {
  const access = findAccess(options);
  return new KubernetesStore(access, await openConnectionPool(access), options);
}

/** The objects of a cluster, through its API server. */
export class KubernetesStore implements Store {
  /** The namespace of the kubeconfig's context, or of the Pod. */
  readonly defaultNamespace: string;
  /** The API server's URL. */
  readonly server: string;
  /** The PEM by which the API server is trusted, unless that is by the system's roots. */
  readonly certificateAuthority: string | undefined;

  readonly #closing = new AbortController();
  readonly #limit = pLimit(MOST_IN_FLIGHT);
  readonly #pool: ConnectionPool;
  readonly #parts: WatchParts;
  readonly #mayWrite?: () => boolean;

  constructor(access: ClusterAccess, pool: ConnectionPool, options: KubernetesStoreOptions) {
    const { cluster } = access;
    const { clock = systemClock, log, requestTimeout = 35 * SECOND, watchLength = 48 * SECOND } = options;
    this.defaultNamespace = access.namespace;
    this.server = access.server.href.replace(/\/$/, "");
    this.certificateAuthority = inlineOrFile(
      cluster["certificate-authority-data"],
      cluster["certificate-authority"],
    );

    const closed = this.#closing.signal;
    setMaxListeners(0, closed);
    const login = new Login(access, clock, closed);
    const client = new ApiClient({ pool, login, clock, closed, patience: requestTimeout });
    this.#pool = pool;
    this.#parts = { client, discovery: new Discovery(client), clock, log, watchLength };
    this.#mayWrite = options.mayWrite;
  }

  servedVersion(kind: Kind): Promise<string | undefined> {
    return this.#parts.discovery.servedVersion(kind);
  }

  get<T extends KubeObject>(kind: Kind<T>, ref: ObjectRef): Promise<T | undefined> {
    return this.#send<T>("get", kind, ref, (apiVersion) => ({
      method: "GET",
      path: objectPath(kind, apiVersion, ref),
    })).catch(unlessNotFound);
  }

  async list<T extends KubeObject>(kind: Kind<T>, selection: Selection = {}): Promise<T[]> {
    const { client, discovery } = this.#parts;
    for (let attempt = 1; ; attempt += 1) {
      const objects: T[] = [];
      try {
        const apiVersion = await discovery.versionToUse(kind);
        await listAll({ client, kind, apiVersion, selection }, (object) => objects.push(object));
        return objects;
      } catch (error) {
        if (failedWith(error, "Unserved")) discovery.forget(kind);
        if (!(error instanceof ApiRefusal && error.lostTrack) || attempt === MOST_LIST_ATTEMPTS) throw error;
      }
    }
  }

  async *pages<T extends KubeObject>(kind: Kind<T>, selection: Selection): AsyncIterable<T[]> {
    const { client, discovery } = this.#parts;
    yield* listPages({ client, kind, apiVersion: await discovery.versionToUse(kind), selection });
  }

  watch<T extends KubeObject>(
    kind: Kind<T>,
    selection: Selection,
    report: (event: WatchEvent<T>) => void,
    signal: AbortSignal,
  ): Promise<void> {
    return watchKind(this.#parts, kind, selection, report, AbortSignal.any([signal, this.#closing.signal]));
  }

  create<T extends KubeObject>(kind: Kind<T>, object: Draft<T>): Promise<T> {
    const { metadata } = object as Draft<KubeObject>;
    return this.#send("create", kind, metadata, (apiVersion) => ({
      method: "POST",
      path: `${collectionPath(kind, apiVersion, metadata.namespace)}?${WRITE_QUERY}`,
      body: { ...object, apiVersion, kind: kind.kind },
    }));
  }

  patch<T extends KubeObject>(
    kind: Kind<T>,
    ref: ObjectRef,
    patch: MergePatch<T>,
    { subresource }: WriteOptions = {},
  ): Promise<T> {
    return this.#send("patch", kind, ref, (apiVersion) => ({
      method: "PATCH",
      path: `${objectPath(kind, apiVersion, ref, subresource)}?${WRITE_QUERY}`,
      contentType: "application/merge-patch+json",
      body: patch,
    }));
  }

  apply<T extends KubeObject>(
    kind: Kind<T>,
    ref: ObjectRef,
    fields: Fields<T>,
    { subresource, fieldOwner }: ApplyOptions,
  ): Promise<T> {
    const query = new URLSearchParams({ fieldManager: fieldOwner, force: "true" });
    const metadata = {
      ...(fields as Fields<KubeObject>).metadata,
      name: ref.name,
      namespace: kind.namespaced ? ref.namespace : undefined,
    };
    return this.#send("apply", kind, ref, (apiVersion) => ({
      method: "PATCH",
      path: `${objectPath(kind, apiVersion, ref, subresource)}?${query}&${NO_WARNINGS}`,
      contentType: "application/apply-patch+yaml",
      body: { ...fields, apiVersion, kind: kind.kind, metadata },
    }));
  }

  async delete<T extends KubeObject>(
    kind: Kind<T>,
    ref: ObjectRef,
    { uid, resourceVersion }: Preconditions = {},
  ): Promise<T | undefined> {
    // The answer is the object or a Status, whose metadata is empty.
    const answer = await this.#send<T>("delete", kind, ref, (apiVersion) => ({
      method: "DELETE",
      path: objectPath(kind, apiVersion, ref),
      body: { propagationPolicy: "Background", preconditions: { uid, resourceVersion } },
    })).catch(unlessNotFound);
    return answer?.metadata.deletionTimestamp && answer.metadata.finalizers?.length ? answer : undefined;
  }

  call(path: string, body: object, signal?: AbortSignal): Promise<unknown> {
    return this.#parts.client.json({ what: `post to ${path}`, method: "POST", path, body, signal });
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.#pool.close();
  }

  async #send<T>(
    verb: "get" | "create" | "patch" | "apply" | "delete",
    kind: Kind,
    ref: ObjectRef,
    build: (apiVersion: string) => Omit<ApiRequest, "what">,
  ): Promise<T> {
    const { client, discovery } = this.#parts;
    const what = `${verb} ${kind.kind} ${kind.namespaced ? keyOf(ref) : ref.name}`;
    if (!isAddressable(kind, ref)) {
      const reason = verb === "create" || verb === "apply" ? "Invalid" : "NotFound";
      throw new StoreError(reason, `${what}: no object can have this name and namespace`);
    }

    const isLease = kind.group === "coordination.k8s.io";
    const request: ApiRequest = {
      ...build(await discovery.versionToUse(kind)),
      what,
      confidential: kind.kind === "Secret",
      maySend: verb === "get" || isLease ? undefined : this.#mayWrite,
    };
    try {
      // Renewing the Lease must not wait behind the work that it permits.
      return await (isLease ? client.json<T>(request) : this.#limit(() => client.json<T>(request)));
    } catch (error) {
      if (failedWith(error, "Unserved")) discovery.forget(kind);
      throw error;
    }
  }
}

function unlessNotFound(error: unknown): undefined {
  if (failedWith(error, "NotFound")) return undefined;
  throw error;
}
