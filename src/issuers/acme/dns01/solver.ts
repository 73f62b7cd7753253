import type { Challenge } from "../../../api/acme/challenge.js";
import { Order } from "../../../api/acme/order.js";
import { keyOf } from "../../../api/object.js";
import type { Cache, Index } from "../../../runtime/cache.js";
import type { Runtime } from "../../../runtime/runtime.js";
import type { Backoff } from "../../../time/backoff.js";
import { later, MINUTE, SECOND } from "../../../time/clock.js";
import { canonicalName, type Nameserver } from "../dns/nameserver.js";
import { Resolver } from "../dns/resolver.js";
import { entryOf, type ReadSecret } from "../secrets.js";
import type { ChallengeSolver } from "../solver.js";
import { hasEnded, ownerOfKind, ownerUids } from "../states.js";
import { Turns } from "../turns.js";
import { type Published, publishedAtResolvers, publishedAtSource } from "./propagation.js";
import { type DnsProvider, ProviderSetupError, type TxtRecord } from "./provider.js";
import { openProvider } from "./providers.js";
import { ResolverMemory } from "./resolver-memory.js";
import { findZone, followAliases } from "./zone.js";

/** How DNS-01 challenges are solved. */
export interface Dns01Options {
  /** The resolvers that find zones and nameservers. With none, those of `/etc/resolv.conf`. */
  readonly nameservers: readonly Nameserver[];
  /** Look for the record at those resolvers, not at the authoritative servers. */
  readonly nameserversOnly: boolean;
  /** The longest time between two looks for a record, in milliseconds. */
  readonly checkRetryPeriod: number;
  /** Which kinds of issuer may use the operator's own cloud credentials. */
  readonly ambientCredentials: { readonly issuer: boolean; readonly clusterIssuer: boolean };
  readonly clusterResourceNamespace: string;
}

/** A record that this process has added, and the provider that did it. */
interface Added {
  readonly record: TxtRecord;
  readonly provider: DnsProvider;
}

/** Answers challenges with TXT records. */
export class Dns01 implements ChallengeSolver {
  readonly checks: Backoff;
  readonly patience = 3 * MINUTE;

  readonly #runtime: Runtime;
  readonly #readSecret: ReadSecret;
  readonly #options: Dns01Options;
  readonly #withValue: Index<Challenge>;
  readonly #ofOrder: Index<Challenge>;
  readonly #added = new Map<string | undefined, Added>();
  readonly #changes = new Turns(1);
  readonly #memory = new ResolverMemory();

  constructor(runtime: Runtime, challenges: Cache<Challenge>, readSecret: ReadSecret, options: Dns01Options) {
    this.checks = { first: 100, factor: 1.5, longest: options.checkRetryPeriod };
    this.#runtime = runtime;
    this.#readSecret = readSecret;
    this.#options = options;
    this.#withValue = challenges.index(({ spec }) => [spec.key]);
    this.#ofOrder = challenges.index(ownerUids);
    challenges.subscribe((before, after) => {
      if (!after) this.#added.delete(before?.metadata.uid);
    });
  }

  async present(challenge: Challenge, signal: AbortSignal): Promise<void> {
    const provider = await this.#open(challenge, signal);
    const record = await this.#record(challenge, signal);
    this.#added.set(challenge.metadata.uid, { record, provider });
    await this.#changes.take(record.name, () => provider.add(record));
    await provider.published?.();
  }

  async check(challenge: Challenge, signal: AbortSignal): Promise<Date | undefined> {
    const published = await this.#published(challengeName(challenge), signal);
    if (!published.values.includes(challenge.spec.key)) {
      throw new Error(`not every nameserver has the TXT record at ${published.name} yet`);
    }
    const now = this.#runtime.clock.now();
    const lacksCompanion = this.#companions(challenge, now).some(
      (value) => !published.values.includes(value),
    );
    if (lacksCompanion || this.#expectsCompanion(challenge, now)) {
      throw new Error(`not every nameserver has this order's other TXT record at ${published.name} yet`);
    }
    return this.#memory.admit(published, challenge.spec.key, now);
  }

  async cleanUp(challenge: Challenge, signal: AbortSignal): Promise<void> {
    // A Challenge is given its state before anything is added for it.
    if (!challenge.status?.state) return;
    // A CA may give two orders one authorization, and so two Challenges one value.
    const sharers = this.#withValue(challenge.spec.key);
    if (sharers.some((other) => !hasEnded(other) && !other.metadata.deletionTimestamp)) return;

    const added = this.#added.get(challenge.metadata.uid);
    if (wasEdited(challenge)) return await this.#takeBack(added);

    const provider = await this.#open(challenge, signal).catch((error) => {
      // When a namespace is deleted, its Secrets may go first.
      if (added && error instanceof ProviderSetupError) return added.provider;
      throw error;
    });
    const record = await this.#record(challenge, signal, added?.record.name);
    await this.#changes.take(record.name, () => provider.remove(record));
    this.#memory.validationEnded(challenge.spec.key, this.#runtime.clock.now());
  }

  /** An edited spec must not choose where credentials are sent, so only what we remember adding is removed. */
  async #takeBack(added: Added | undefined): Promise<void> {
    if (!added) throw new ProviderSetupError("the Challenge's spec was edited, so its record is unknown");
    await this.#changes.take(added.record.name, () => added.provider.remove(added.record));
  }

  /**
   * The values of the same order that go to the same name, such as a wildcard's and its apex's. Once the
   * CA has seen all of them together, none has to wait out a cached answer. A stuck one is not waited for.
   */
  #companions(challenge: Challenge, now: Date): string[] {
    if (later(new Date(challenge.status?.presentedAt ?? 0), MINUTE) < now) return [];
    const nameOf = (other: Challenge) => this.#added.get(other.metadata.uid)?.record.name;
    return ownerUids(challenge)
      .flatMap(this.#ofOrder)
      .filter((other) => other.spec.type === "DNS-01" && !hasEnded(other))
      .filter((other) => other.spec.dnsName === challenge.spec.dnsName || nameOf(other) === nameOf(challenge))
      .map((other) => other.spec.key);
  }

  /** Whether the order has another authorization for the same name, whose Challenge is about to be made. */
  #expectsCompanion(challenge: Challenge, now: Date): boolean {
    if (later(new Date(challenge.status?.presentedAt ?? 0), 5 * SECOND) < now) return false;
    const made = ownerUids(challenge)
      .flatMap(this.#ofOrder)
      .map(({ spec }) => spec.authorizationURL);
    return ownerOfKind("Order")(challenge)
      .flatMap((ref) => this.#runtime.cache(Order).get(ref)?.status?.authorizations ?? [])
      .filter(
        ({ identifier, initialState }) => identifier === challenge.spec.dnsName && initialState !== "valid",
      )
      .some(({ url }) => !made.includes(url));
  }

  #published(name: string, signal: AbortSignal): Promise<Published> {
    const { nameservers, nameserversOnly } = this.#options;
    const resolver = new Resolver(nameservers, signal);
    return nameserversOnly
      ? publishedAtResolvers(resolver.each(), name)
      : publishedAtSource(resolver, name, signal);
  }

  async #record(challenge: Challenge, signal: AbortSignal, knownName?: string): Promise<TxtRecord> {
    const resolver = new Resolver(this.#options.nameservers, signal);
    const follow = challenge.spec.solver.dns01?.cnameStrategy === "Follow";
    const own = challengeName(challenge);
    const name = knownName ?? (follow ? await followAliases(resolver, own) : own);
    return { name, value: challenge.spec.key, zone: () => findZone(resolver, name) };
  }

  #open(challenge: Challenge, signal: AbortSignal): Promise<DnsProvider> {
    const { ambientCredentials, clusterResourceNamespace } = this.#options;
    const clusterWide = challenge.spec.issuerRef.kind === "ClusterIssuer";
    const namespace = clusterWide ? clusterResourceNamespace : (challenge.metadata.namespace ?? "");

    return openProvider(challenge.spec.solver.dns01 ?? {}, {
      namespace,
      ambientCredentials: clusterWide ? ambientCredentials.clusterIssuer : ambientCredentials.issuer,
      challenge,
      store: this.#runtime.store,
      clock: this.#runtime.clock,
      signal,
      secret: async ({ name, key }) => {
        const entry = entryOf(await this.#readSecret({ namespace, name }), keyOf({ namespace, name }), key);
        if ("missing" in entry) throw new ProviderSetupError(entry.missing);
        return entry.text;
      },
    });
  }
}

/** The generation counts the changes of the spec, and the deletion. */
function wasEdited({ metadata: { generation = 1, deletionTimestamp } }: Challenge): boolean {
  return generation > (deletionTimestamp ? 2 : 1);
}

function challengeName({ spec }: Challenge): string {
  return `_acme-challenge.${canonicalName(spec.dnsName)}`;
}
