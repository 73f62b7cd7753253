import type { Challenge } from "../../../api/acme/challenge.js";
import type { Cache, Index } from "../../../runtime/cache.js";
import { later, MINUTE } from "../../../time/clock.js";
import { isHeld } from "../states.js";

/** A Challenge that is stuck for longer than this no longer keeps others from its name. */
const LONGEST_HOLD = 10 * MINUTE;

/**
 * Gives a record name to one Challenge at a time, from its presenting to its cleaning up. Many webhooks keep one
 * value for a name, or remove all values at once. Only Challenges that use the Secrets of one namespace wait for
 * each other, so no tenant can hold up another's issuer.
 */
export class NameHolders {
  readonly #byName: Index<Challenge>;
  /** By uid: the Challenges that this process has given a name, which their status may not show yet. */
  readonly #given = new Map<string | undefined, { challenge: Challenge; name: string; since: Date }>();

  constructor(challenges: Cache<Challenge>) {
    this.#byName = challenges.index((challenge) =>
      challenge.spec?.solver.dns01?.webhook ? [scoped(challenge, challenge.spec.dnsName)] : [],
    );
    challenges.subscribe((before, after) => {
      if (!after || !isHeld(after)) this.release(before);
    });
  }

  /** Gives `recordName` to a Challenge, or else returns the Challenge that has it. */
  take(challenge: Challenge, recordName: string, now: Date): Challenge | undefined {
    const { uid } = challenge.metadata;
    if (this.#given.has(uid)) return undefined;
    const holder = challenge.status?.presented ? undefined : this.holder(challenge, recordName, now);
    if (!holder) this.#given.set(uid, { challenge, name: scoped(challenge, recordName), since: now });
    return holder;
  }

  /** The other Challenge that has `recordName`, if there is one. Two with the same value do not disturb each other. */
  holder(challenge: Challenge, recordName: string, now: Date): Challenge | undefined {
    const name = scoped(challenge, recordName);
    const stored = this.#byName(scoped(challenge, challenge.spec.dnsName))
      .filter((other) => other.status?.presented && isHeld(other))
      .map((other) => ({ challenge: other, name, since: new Date(other.status?.presentedAt ?? 0) }));
    return [...this.#given.values(), ...stored].find(
      (hold) =>
        hold.name === name &&
        hold.challenge.spec.key !== challenge.spec.key &&
        now < later(hold.since, LONGEST_HOLD),
    )?.challenge;
  }

  release(challenge: Challenge | undefined): void {
    this.#given.delete(challenge?.metadata.uid);
  }
}

function scoped({ metadata, spec }: Challenge, name: string): string {
  return `${spec.issuerRef.kind === "ClusterIssuer" ? "" : metadata.namespace}/${name}`;
}
