import { Secret } from "../api/kubernetes/core.js";
import { keyOf, type ObjectRef, refOf } from "../api/object.js";
import type { Reader } from "../runtime/reader.js";
import type { Runtime } from "../runtime/runtime.js";
import { type Watch, watch } from "../runtime/watch.js";
import type { IssuerContext } from "./signer.js";

/** Names come from tenants, and go into the path of a request. */
const SECRET_NAME = /^[a-z0-9][a-z0-9.-]*$/i;

type Digester = (secret: Secret) => unknown;

/** One version of a Secret, and what each digest function has made of it. */
interface Remembered {
  readonly secret: Secret;
  readonly digests: WeakMap<Digester, unknown>;
}

/** The Secrets that issuers keep in memory. All of an issuer's controllers share one. */
export type SecretReader = Reader<Secret, Remembered>;

/** Makes a `SecretReader`. */
export function secretReader(runtime: Runtime): SecretReader {
  return runtime.reader(Secret, (secret): Remembered => ({ secret, digests: new WeakMap() }));
}

/** Reads Secrets on behalf of one controller's objects, and remembers who read which. */
export class SecretReads {
  /** Wakes the objects that read a Secret when it changes. */
  readonly watch: Watch;

  readonly #runtime: Runtime;
  readonly #reader: SecretReader;
  readonly #readersOfSecret = new Map<string, Set<string>>();
  readonly #secretsOfReader = new Map<string, Set<string>>();

  constructor(runtime: Runtime, reader: SecretReader) {
    this.#runtime = runtime;
    this.#reader = reader;
    this.watch = watch(reader.cache, ({ metadata }) =>
      [...(this.#readersOfSecret.get(keyOf(metadata)) ?? [])].map(refOf),
    );
  }

  /** The context for one call about `subject`. What earlier calls read is forgotten. */
  context(subject: ObjectRef, namespace: string, signal: AbortSignal): IssuerContext {
    this.forget(subject);
    const { store, clock } = this.#runtime;

    const secret = async (wanted: string | ObjectRef, digest?: Digester): Promise<unknown> => {
      signal.throwIfAborted();
      const ref =
        typeof wanted === "string"
          ? { name: wanted, namespace }
          : { name: wanted.name, namespace: wanted.namespace ?? namespace };
      if (!SECRET_NAME.test(ref.name)) return undefined;
      link(this.#readersOfSecret, keyOf(ref), keyOf(subject));
      link(this.#secretsOfReader, keyOf(subject), keyOf(ref));
      return digest ? await this.#digest(ref, digest) : await store.get(Secret, ref);
    };
    return { signal, namespace, clock, store, secret: secret as IssuerContext["secret"] };
  }

  forget(subject: ObjectRef): void {
    const key = keyOf(subject);
    for (const secret of this.#secretsOfReader.get(key) ?? []) {
      const readers = this.#readersOfSecret.get(secret);
      readers?.delete(key);
      if (readers?.size === 0) this.#readersOfSecret.delete(secret);
    }
    this.#secretsOfReader.delete(key);
  }

  async #digest(ref: ObjectRef, digest: Digester): Promise<unknown> {
    const remembered = await this.#reader.read(ref);
    if (!remembered) return undefined;
    if (!remembered.digests.has(digest)) remembered.digests.set(digest, digest(remembered.secret));
    return remembered.digests.get(digest);
  }
}

function link(links: Map<string, Set<string>>, from: string, to: string): void {
  links.set(from, (links.get(from) ?? new Set<string>()).add(to));
}
