import { createHash } from "node:crypto";
import { AcmeError } from "../../acme/acme-error.js";
import type { RequestObserver } from "../../acme/actions.js";
import type { AcmeClient } from "../../acme/client.js";
import type { AcmeIssuerSpec } from "../../api/acme/issuer.js";
import { builtInIssuerOf } from "../../api/cert-manager/certificate.js";
import { ClusterIssuer, Issuer } from "../../api/cert-manager/issuer.js";
import { fullIssuerRef, type IssuerRef } from "../../api/cert-manager/issuer-ref.js";
import { conditionOf } from "../../api/condition.js";
import { type KubeObject, keyOf, type ObjectRef } from "../../api/object.js";
import { type PrivateKey, parsePrivateKey, privateKeyDer } from "../../pki/index.js";
import { unlessAborted } from "../../runtime/abort.js";
import type { Cache } from "../../runtime/cache.js";
import type { Runtime } from "../../runtime/runtime.js";
import { type Watch, watch } from "../../runtime/watch.js";
import { requestMetrics } from "./request-metrics.js";
import { entryText, type ReadSecret } from "./secrets.js";
import { ServerWaits } from "./waits.js";

/** An ACME issuer that is Ready, and the client for its account. */
export interface Account {
  readonly issuer: Issuer;
  readonly acme: AcmeIssuerSpec;
  readonly client: AcmeClient;
}

/** An object that names an issuer: an Order, a Challenge or a Certificate. */
export interface IssuerUser extends KubeObject {
  readonly spec: { readonly issuerRef: IssuerRef };
}

/** A client, and what it was made from. */
export interface AccountSession {
  /** As `status.acme.lastPrivateKeyHash` has it. */
  readonly keyHash: string;
  readonly client: AcmeClient;
}

/** The entry of `privateKeySecretRef` that holds the account's key. */
export function accountKeyEntry(acme: AcmeIssuerSpec): string {
  return acme.privateKeySecretRef.key || "tls.key";
}

/** One client for each ACME issuer, shared by all that speak for its account. */
export class Accounts {
  readonly #runtime: Runtime;
  readonly #readSecret: ReadSecret;
  readonly #clusterResourceNamespace: string;
  readonly #observerOf: (server: string) => RequestObserver;
  readonly #caches: Cache<Issuer>[];
  readonly #sessions = new Map<
    string,
    { readonly inputs: string; readonly session: Promise<AccountSession> }
  >();
  /** Issuers whose server no longer knows their account. */
  readonly #unknown = new Set<string>();
  /** For each kind of issuer, the function that triggers a new check of one. */
  readonly checkers = new Map<string, (issuer: ObjectRef) => void>();
  readonly waits: ServerWaits;

  constructor(runtime: Runtime, readSecret: ReadSecret, clusterResourceNamespace: string) {
    this.#runtime = runtime;
    this.waits = new ServerWaits(runtime);
    this.#readSecret = readSecret;
    this.#observerOf = requestMetrics(runtime.metrics);
    this.#clusterResourceNamespace = clusterResourceNamespace;
    this.#caches = (runtime.namespace ? [Issuer] : [Issuer, ClusterIssuer]).map((kind) =>
      runtime.cache(kind),
    );

    for (const cache of this.#caches) {
      cache.subscribe((before, after) => {
        if (before && !after) this.#close(keyOf(before.metadata));
      });
    }
    runtime.task({
      run: async (signal) => {
        await unlessAborted(signal);
        for (const key of this.#sessions.keys()) this.#close(key);
      },
    });
  }

  /** Watches that wake the objects of `cache`, among those that `wanted` picks, when their issuer changes. */
  watches<T extends IssuerUser>(cache: Cache<T>, wanted: (object: T) => boolean): Watch[] {
    const usersOf = cache.index((object) => {
      const ref = wanted(object) && builtInIssuerOf(object);
      return ref ? [keyOf(ref)] : [];
    });
    const affected = (issuer: Issuer): ObjectRef[] =>
      issuer.spec?.acme ? usersOf(keyOf(issuer.metadata)).map(({ metadata }) => metadata) : [];
    return this.#caches.map((issuers) => watch(issuers, affected, { optional: true }));
  }

  /** The issuer that an object names, if it exists and is an ACME issuer. */
  issuer(user: IssuerUser): Issuer | undefined {
    const ref = builtInIssuerOf(user);
    const issuer = ref && this.#caches[ref.namespace ? 0 : 1]?.get(ref);
    return issuer?.spec?.acme ? issuer : undefined;
  }

  /** The account of the issuer that an object names. Throws, saying why, if it cannot be used now. */
  async of(user: IssuerUser): Promise<Account> {
    const { kind, name } = fullIssuerRef(user.spec.issuerRef);
    const issuer = this.issuer(user);
    const acme = issuer?.spec.acme;
    if (!issuer || !acme) throw new Error(`There is no ACME ${kind} "${name}"`);

    const namespace = issuer.metadata.namespace ?? this.#clusterResourceNamespace;
    const ref = { namespace, name: acme.privateKeySecretRef.name };
    const entry = entryText(await this.#readSecret(ref), keyOf(ref), accountKeyEntry(acme));
    const session = "text" in entry ? await this.session(issuer, acme, entry.text) : undefined;
    if (!session || !this.isRegistered(issuer, session)) throw new Error(`${kind} "${name}" is not Ready`);

    session.client.accountUrl = issuer.status?.acme?.uri;
    return { issuer, acme, client: session.client };
  }

  /** The client for an issuer's server and key. It is made anew when either changes. */
  session(issuer: Issuer, acme: AcmeIssuerSpec, keyPem: string): Promise<AccountSession> {
    const key = keyOf(issuer.metadata);
    const inputs = JSON.stringify([acme.server, acme.caBundle, acme.skipTLSVerify, keyPem]);
    const known = this.#sessions.get(key);
    if (known?.inputs === inputs) return known.session;

    const session = this.#open(acme, parsePrivateKey(keyPem));
    this.#close(key);
    this.#sessions.set(key, { inputs, session });
    return session;
  }

  /** Whether the issuer's status shows an account for its present spec and key. */
  isRegistered(issuer: Issuer, { keyHash }: AccountSession): boolean {
    const ready = conditionOf(issuer, "Ready");
    return (
      ready?.status === "True" &&
      ready.observedGeneration === issuer.metadata.generation &&
      Boolean(issuer.status?.acme?.uri) &&
      issuer.status?.acme?.lastPrivateKeyHash === keyHash &&
      !this.#unknown.has(keyOf(issuer.metadata))
    );
  }

  /** Notes that the server has just confirmed the issuer's account. */
  registered(issuer: Issuer): void {
    this.#unknown.delete(keyOf(issuer.metadata));
  }

  /** If `error` says that the server has forgotten the account, has it registered again. */
  noticeLoss(user: IssuerUser, error: unknown): boolean {
    const issuer = this.issuer(user);
    if (!issuer || !(error instanceof AcmeError) || error.type !== "accountDoesNotExist") return false;
    this.#unknown.add(keyOf(issuer.metadata));
    this.checkers.get(issuer.kind)?.(issuer.metadata);
    return true;
  }

  async #open({ server, caBundle, skipTLSVerify }: AcmeIssuerSpec, key: PrivateKey): Promise<AccountSession> {
    const { AcmeClient } = await import("../../acme/client.js");
    const roots = caBundle ? Buffer.from(caBundle, "base64").toString() : undefined;
    return {
      keyHash: createHash("sha256").update(privateKeyDer(key, "PKCS1")).digest("base64"),
      client: await AcmeClient.open(
        { server, caBundle: roots, skipTLSVerify, observe: this.#observerOf(server) },
        key.object,
        this.#runtime.clock,
      ),
    };
  }

  #close(key: string): void {
    this.#sessions
      .get(key)
      ?.session.then(({ client }) => client.close())
      .catch(() => undefined);
    this.#sessions.delete(key);
  }
}
