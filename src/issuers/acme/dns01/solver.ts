import type { Challenge } from "../../../api/acme/challenge.js";
import { Order } from "../../../api/acme/order.js";
import { keyOf } from "../../../api/object.js";
import { KeyedLimit } from "../../../concurrency/keyed-limit.js";
import type { Cache, Index } from "../../../runtime/cache.js";
import type { Runtime } from "../../../runtime/runtime.js";
import type { Backoff } from "../../../time/backoff.js";
import { later, MINUTE, SECOND } from "../../../time/clock.js";
import type { AmbientCredentials } from "../../ambient-credentials.js";
import { canonicalName, type Nameserver } from "../dns/nameserver.js";
import { Resolver } from "../dns/resolver.js";
import { entryText, type ReadSecret } from "../secrets.js";
import type { ChallengeSolver, Hold } from "../solver.js";
import { hasEnded, ownerOfKind, ownerUids } from "../states.js";
import { NameHolders } from "./name-holders.js";
import { type Published, publishedAtResolvers, publishedAtSource } from "./propagation.js";
import { type DnsProvider, ProviderSetupError, type TxtRecord } from "./provider.js";
import { openProvider, usualSettlingTime } from "./providers.js";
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
  /** How long to wait once every nameserver shows a record, in milliseconds. Without it, the provider decides. */
  readonly settlingTime?: number;
  readonly ambientCredentials: AmbientCredentials;
  readonly clusterResourceNamespace: string;
}

/** A record that this process has added, and the provider that did it. */
interface Added {
  readonly record: TxtRecord;
  readonly provider: DnsProvider;
  /** Since when every nameserver has shown it. */
  seenSince?: Date;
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
  readonly #changes = new KeyedLimit(1);
  readonly #memory = new ResolverMemory();
  readonly #holders: NameHolders;

  constructor(runtime: Runtime, challenges: Cache<Challenge>, readSecret: ReadSecret, options: Dns01Options) {
    this.checks = { first: 100, factor: 1.5, longest: options.checkRetryPeriod };
    this.#runtime = runtime;
    this.#readSecret = readSecret;
    this.#options = options;
    this.#withValue = challenges.index(({ spec }) => [spec.key]);
    this.#ofOrder = challenges.index(ownerUids);
    this.#holders = new NameHolders(challenges);
    challenges.subscribe((before, after) => {
      if (!after) this.#added.delete(before?.metadata.uid);
    });
  }

  async reserve(challenge: Challenge, signal: AbortSignal): Promise<string | undefined> {
    if (!usesWebhook(challenge)) return undefined;
    const { name } = await this.#record(challenge, signal);
    const holder = this.#holders.take(challenge, name, this.#runtime.clock.now());
    return (
      holder &&
      `Waiting for another Challenge to be done with ${name}: a webhook gets one value for a name at a time`
    );
  }

  async present(challenge: Challenge, signal: AbortSignal): Promise<void> {
    const { uid } = challenge.metadata;
    try {
      const provider = await this.#open(challenge, signal);
      const record = await this.#record(challenge, signal);
      this.#added.set(uid, { ...this.#added.get(uid), record, provider });
      await this.#changes.take(record.name, () => provider.add(record));
      await provider.published?.();
    } catch (error) {
      this.#holders.release(challenge);
      throw error;
    }
  }

  async check(challenge: Challenge, signal: AbortSignal): Promise<Hold | undefined> {
    const published = await this.#published(challengeName(challenge), signal);
    const added = this.#added.get(challenge.metadata.uid);
    if (!published.values.includes(challenge.spec.key)) {
      if (added) added.seenSince = undefined;
      throw new Error(`not every nameserver has the TXT record at ${published.name} yet`);
    }
    const now = this.#runtime.clock.now();
    if (!usesWebhook(challenge) && this.#lacksCompanion(challenge, published, now)) {
      throw new Error(`not every nameserver has this order's other TXT record at ${published.name} yet`);
    }

    if (added) added.seenSince ??= now;
    const settlingTime = this.#options.settlingTime ?? usualSettlingTime(challenge.spec.solver.dns01 ?? {});
    const settled = later(added?.seenSince ?? new Date(challenge.status?.presentedAt ?? 0), settlingTime);
    if (settled > now)
      return { until: settled, why: "so that the record reaches the nameservers near the CA" };

    const until = this.#memory.admit(published, challenge.spec.key, now);
    return until && { until, why: "as the CA's resolver may hold the records of an earlier validation" };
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
    // A webhook may remove all values of a name. Do not call it if this Challenge never added its own.
    const isOthers =
      !challenge.status.presented && this.#holders.holder(challenge, record.name, this.#runtime.clock.now());
    if (!isOthers) await this.#changes.take(record.name, () => provider.remove(record));
    this.#memory.validationEnded(challenge.spec.key, this.#runtime.clock.now());
  }

  /** An edited spec must not choose where credentials are sent, so only what we remember adding is removed. */
  async #takeBack(added: Added | undefined): Promise<void> {
    if (!added) throw new ProviderSetupError("the Challenge's spec was edited, so its record is unknown");
    await this.#changes.take(added.record.name, () => added.provider.remove(added.record));
  }

  #lacksCompanion(challenge: Challenge, { values }: Published, now: Date): boolean {
    return (
      this.#companions(challenge, now).some((value) => !values.includes(value)) ||
      this.#expectsCompanion(challenge, now)
    );
  }

  /**
   * The other values that the same order puts at the same name, such as those of a wildcard and its apex. If the CA
   * sees them all together, none has to wait for a cached answer to expire. A stuck Challenge is not waited for.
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
        const entry = entryText(await this.#readSecret({ namespace, name }), keyOf({ namespace, name }), key);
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

function usesWebhook({ spec }: Challenge): boolean {
  return spec.solver.dns01?.webhook !== undefined;
}

function challengeName({ spec }: Challenge): string {
  return `_acme-challenge.${canonicalName(spec.dnsName)}`;
}
