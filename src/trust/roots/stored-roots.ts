import { signingSecretUser } from "../../api/certloom/signing-secret.js";
import { ConfigMap, Secret } from "../../api/kubernetes/core.js";
import { type KubeObject, keyOf, type ObjectRef } from "../../api/object.js";
import { changedRoots } from "../../authority/trust/trust-change.js";
import { PkiError, splitChain } from "../../pki/index.js";
import type { Cache } from "../../runtime/cache.js";
import type { Reader } from "../../runtime/reader.js";
import type { Runtime } from "../../runtime/runtime.js";
import { parseRoots, type Roots } from "./roots.js";
import { RotatingRoots } from "./rotating-roots.js";
import { SourceError } from "./source-error.js";

/** The kinds that hold roots, by the name of their field in a Bundle. */
export type RootSourceKind = "secret" | "configMap";

/** Those kinds themselves. */
export const holderKinds = { secret: Secret, configMap: ConfigMap } as const;

/** What is remembered of one entry: its certificates, or why it cannot be used. Never its bytes. */
interface Entry {
  readonly roots: Roots | SourceError;
  readonly isPem: boolean;
}

interface Contents {
  readonly type?: string;
  readonly entries: ReadonlyMap<string, Entry>;
}

function entryOf(object: KubeObject, key: string, value: string | Buffer): Entry {
  const isPem = value.includes("-----BEGIN");
  try {
    return { isPem, roots: parseRoots(value, `${object.kind} ${keyOf(object.metadata)}, key ${key}`) };
  } catch (error) {
    if (!(error instanceof SourceError)) throw error;
    return { isPem, roots: error };
  }
}

function entriesOf(
  object: KubeObject,
  base64: Record<string, string> | undefined,
  text?: Record<string, string>,
): Map<string, Entry> {
  const decoded = Object.entries(base64 ?? {}).map(
    ([key, value]) => [key, Buffer.from(value ?? "", "base64")] as const,
  );
  const all = [...Object.entries(text ?? {}), ...decoded];
  return new Map(all.map(([key, value]) => [key, entryOf(object, key, value)]));
}

function rootsIn({ roots }: Entry): Roots {
  if (roots instanceof SourceError) throw roots;
  return roots;
}

/**
 * The roots that Secrets and ConfigMaps give. Bundles, ClusterTrustBundles and `caBundle` fields all
 * get theirs here. What cannot be used is a `SourceError`.
 */
export class StoredRoots {
  readonly #runtime: Runtime;
  readonly #rotations: RotatingRoots;
  readonly #readers: { secret: Reader<Secret, Contents>; configMap: Reader<ConfigMap, Contents> };

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    this.#rotations = new RotatingRoots(runtime);
    this.#readers = {
      secret: runtime.reader(Secret, (secret) => ({
        type: secret.type,
        entries: entriesOf(secret, secret.data),
      })),
      configMap: runtime.reader(ConfigMap, (configMap) => ({
        entries: entriesOf(configMap, configMap.binaryData, configMap.data),
      })),
    };
  }

  /** The metadata of all Secrets, or of all ConfigMaps. */
  cache(holder: RootSourceKind): Cache<KubeObject> {
    return this.#readers[holder].cache;
  }

  /**
   * The object whose roots change when this one does. That is the object itself, except for a rotation's signing
   * Secret, where it is the CA's Secret.
   */
  sourceOf(object: KubeObject): KubeObject {
    const caSecret = object.kind === Secret.kind ? signingSecretUser(object)?.caSecret : undefined;
    return (caSecret && this.cache("secret").get(caSecret)) ?? object;
  }

  /** The fingerprints of the roots that rotations have taken out of a Secret's `ca.crt`. */
  async retiredFrom(ref: ObjectRef): Promise<readonly string[]> {
    return this.#rotations.ofAnchors(ref, await this.#asStored("secret", ref, "ca.crt")).retired;
  }

  /** The certificates under one key. The Secret of a rotating CA gives the old CA beside the new one. */
  async atKey(holder: RootSourceKind, ref: ObjectRef, key: string): Promise<Roots> {
    const roots = await this.#asStored(holder, ref, key);
    if (holder === "configMap") return roots;
    if (key === "ca.crt") return changedRoots(roots, this.#rotations.ofAnchors(ref, roots));
    return key === "tls.crt" ? changedRoots(roots, this.#rotations.ofChain(ref, roots)) : roots;
  }

  async #asStored(holder: RootSourceKind, ref: ObjectRef, key: string): Promise<Roots> {
    const { entries } = await this.#contents(holder, ref);
    const entry = entries.get(key);
    if (entry) return rootsIn(entry);

    const others = entries.size > 0 ? `it has ${[...entries.keys()].slice(0, 10).join(", ")}` : "it is empty";
    const message = `${holderKinds[holder].kind} ${keyOf(ref)} has no key ${key}; ${others}`;
    throw new SourceError("SourceNotFound", message);
  }

  /** The certificates under all keys that hold PEM. */
  async atAllKeys(holder: RootSourceKind, ref: ObjectRef): Promise<Roots> {
    const { type, entries } = await this.#contents(holder, ref);
    if (type === "kubernetes.io/tls") {
      const message = `Secret ${keyOf(ref)} holds a private key, being of type ${type}; name a key in place of includeAllKeys`;
      throw new SourceError("SourceBuildError", message);
    }
    return [...entries.values()].filter(({ isPem }) => isPem).flatMap(rootsIn);
  }

  /** What the clients of a CA issuer must trust: the top of the chain in its Secret. */
  async ofCa(ref: ObjectRef): Promise<Roots> {
    const own = await this.#asStored("secret", ref, "tls.crt");
    const above = (await this.#contents("secret", ref)).entries.get("ca.crt");
    const cas = above?.isPem ? rootsIn(above) : [];
    const certificates = [...own, ...cas];
    const change = this.#rotations.ofAnchors(ref, cas);
    try {
      const { chain, ca } = splitChain(certificates, { spki: own[0]?.spki, now: this.#runtime.clock.now() });
      return changedRoots(ca.length > 0 ? ca : chain, change);
    } catch (error) {
      if (!(error instanceof PkiError)) throw error;
      throw new SourceError("SourceBuildError", `Secret ${keyOf(ref)}: ${error.message}`);
    }
  }

  async #contents(holder: RootSourceKind, ref: ObjectRef): Promise<Contents> {
    const contents = await this.#readers[holder].read(ref);
    if (contents) return contents;
    throw new SourceError("SourceNotFound", `${holderKinds[holder].kind} ${keyOf(ref)} does not exist`);
  }
}
