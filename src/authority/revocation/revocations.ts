import { ConfigMap } from "../../api/kubernetes/core.js";
import { normaliseSerial } from "../../pki/revocation.js";
import type { Cache } from "../../runtime/cache.js";
import type { Runtime } from "../../runtime/runtime.js";
import type { Store } from "../../store/store.js";
import { timestamp } from "../../time/clock.js";
import { append, inOrder, linesOf, listOfPart, REVOCATION_LABELS } from "./append-only-list.js";
import { findLine, formatEntry, isCompromise, parseEntry, type RevocationEntry } from "./entries.js";

const COMPROMISED_KEYS = "certloom-compromised-keys";
const REVOKED_PREFIX = "certloom-revoked-";

function checkedKeyHash(keyHash: string): string {
  if (!/^[0-9a-f]{64}$/.test(keyHash))
    throw new Error(`"${keyHash}" is not the SHA-256 of a public key, in hex`);
  return keyHash;
}

/** The CA key whose revocations a ConfigMap holds, if it holds any. */
export function caKeyOfPart(part: ConfigMap): string | undefined {
  const list = listOfPart(part);
  return list?.startsWith(REVOKED_PREFIX) ? list.slice(REVOKED_PREFIX.length) : undefined;
}

/** Whether a ConfigMap holds compromised keys. */
export function holdsCompromisedKeys(part: ConfigMap): boolean {
  return listOfPart(part) === COMPROMISED_KEYS;
}

function entryIn(parts: readonly ConfigMap[], serial: string): RevocationEntry | undefined {
  const line = findLine(parts, serial);
  return line === undefined ? undefined : parseEntry(line);
}

/** The lines that `wanted` adds. A later revocation changes only the reason, and only to a compromise. */
function newLines(parts: readonly ConfigMap[], wanted: readonly RevocationEntry[]): string[] {
  const added = new Map<string, RevocationEntry>();
  for (const entry of wanted) {
    const known = added.get(entry.serial) ?? entryIn(parts, entry.serial);
    if (!known) added.set(entry.serial, entry);
    else if (isCompromise(entry.reason) && !isCompromise(known.reason)) {
      added.set(entry.serial, { ...known, reason: entry.reason });
    }
  }
  return [...added.values()].map(formatEntry);
}

/** What waits to be added to one list. */
interface Waiting<T> {
  items: readonly T[];
  readonly written: Promise<void>;
}

/**
 * What is revoked, for each CA key, and which keys are compromised. Keys are named by `publicKeySha256`.
 * Nothing is ever taken out. It checks no rights: a caller must know that its user may revoke a certificate.
 */
export class Revocations {
  readonly #store: Store;
  readonly #namespace: string;
  readonly #partsOf: (list: string) => readonly ConfigMap[];
  readonly #waitingEntries = new Map<string, Waiting<RevocationEntry>>();
  readonly #waitingKeys = new Map<string, Waiting<string>>();
  #writing: Promise<unknown> = Promise.resolve();

  constructor(store: Store, namespace: string, partsOf: (list: string) => readonly ConfigMap[]) {
    this.#store = store;
    this.#namespace = namespace;
    this.#partsOf = partsOf;
  }

  /** Revokes certificates of one CA key. Once it resolves they are stored. It is safe to call again. */
  async revoke(caKey: string, entries: readonly RevocationEntry[]): Promise<void> {
    const wanted = entries.map((entry) => ({ ...entry, serial: normaliseSerial(entry.serial) }));
    const unfit = wanted.find((entry) => !parseEntry(formatEntry(entry)) || entry.reason === "removeFromCRL");
    if (unfit)
      throw new Error(`the revocation of ${unfit.serial} has a reason or a time that cannot be used`);
    await this.#append(this.#waitingEntries, REVOKED_PREFIX + checkedKeyHash(caKey), wanted, newLines);
  }

  /** The revocation of a certificate, if it is revoked. */
  find(caKey: string, serial: string): RevocationEntry | undefined {
    return entryIn(this.partsOf(caKey), normaliseSerial(serial));
  }

  /** The ConfigMaps that hold a CA key's revocations, oldest first. One that has changed is another object. */
  partsOf(caKey: string): ConfigMap[] {
    return this.#parts(REVOKED_PREFIX + caKey);
  }

  /** All that is stored for a CA key, oldest first. `parseEntry` reads a line. */
  linesOf(caKey: string): string[] {
    return this.partsOf(caKey).flatMap((part) => linesOf(part));
  }

  /** Marks keys as compromised. Once it resolves they are stored. It is safe to call again. */
  async markCompromised(keyHashes: readonly string[], now: Date): Promise<void> {
    await this.#append(this.#waitingKeys, COMPROMISED_KEYS, keyHashes.map(checkedKeyHash), (parts, keys) =>
      [...new Set(keys)].filter((key) => !findLine(parts, key)).map((key) => `${key} ${timestamp(now)}`),
    );
  }

  /** Whether any key was marked as compromised. */
  get hasCompromisedKeys(): boolean {
    return this.#partsOf(COMPROMISED_KEYS).length > 0;
  }

  /** Whether a key was marked as compromised. */
  isCompromised(keyHash: string): boolean {
    return findLine(this.#parts(COMPROMISED_KEYS), keyHash) !== undefined;
  }

  #parts(list: string): ConfigMap[] {
    return inOrder(this.#partsOf(list));
  }

  /** Writes take turns, since two at once would only conflict. What comes for one list meanwhile shares the next. */
  #append<T>(
    waiting: Map<string, Waiting<T>>,
    name: string,
    added: readonly T[],
    missing: (parts: readonly ConfigMap[], items: readonly T[]) => readonly string[],
  ): Promise<void> {
    const next = waiting.get(name);
    if (next) {
      next.items = next.items.concat(added);
      return next.written;
    }
    const write = (): Promise<void> => {
      waiting.delete(name);
      const list = { store: this.#store, namespace: this.#namespace, name, parts: this.#parts(name) };
      return append(list, (parts) => missing(parts, batch.items));
    };
    const batch = { items: added, written: this.#writing.then(write, write) };
    waiting.set(name, batch);
    this.#writing = batch.written;
    return batch.written;
  }
}

/** Revocations that follow the store. They are whole once `cache` has loaded: a controller should watch it. */
export interface FollowedRevocations {
  readonly revocations: Revocations;
  readonly cache: Cache<ConfigMap>;
  /** Where they are kept: the cluster resource namespace, or the operator's only namespace. */
  readonly namespace: string;
}

const followed = new WeakMap<Cache<ConfigMap>, FollowedRevocations>();

/** The revocations of a runtime. Call it before the runtime runs. All callers share one watch. */
export function followRevocations(runtime: Runtime, clusterResourceNamespace: string): FollowedRevocations {
  const namespace = runtime.namespace ?? clusterResourceNamespace;
  const cache = runtime.cache(ConfigMap, { namespace, labels: REVOCATION_LABELS, mayBeForbidden: true });
  const known = followed.get(cache);
  if (known) return known;

  const partsOf = cache.index((part) => [listOfPart(part) ?? []].flat());
  const made = { revocations: new Revocations(runtime.store, namespace, partsOf), cache, namespace };
  followed.set(cache, made);
  return made;
}

/** For a command: the revocations as they are now, and the ConfigMaps that they were read from. */
export async function loadRevocations(
  store: Store,
  namespace: string,
): Promise<{ revocations: Revocations; configMaps: ConfigMap[] }> {
  const configMaps = await store.list(ConfigMap, { namespace, labels: REVOCATION_LABELS });
  const partsOf = (list: string): ConfigMap[] => configMaps.filter((part) => listOfPart(part) === list);
  return { revocations: new Revocations(store, namespace, partsOf), configMaps };
}
