import type { Issuer } from "../api/cert-manager/issuer.js";
import { isStaged, rotationAnnotations, signingSecretOf } from "../api/certloom/rotation.js";
import { retiredRootsOf, signingSecretUser } from "../api/certloom/signing-secret.js";
import { Secret } from "../api/kubernetes/core.js";
import { type KubeObject, keyOf, type ObjectRef } from "../api/object.js";
import type { Ca, Unusable } from "../authority/keys/ca.js";
import type { CaLoader } from "../authority/keys/ca-loader.js";
import { keyMatches } from "../pki/index.js";
import type { Index } from "../runtime/cache.js";
import type { Outcome } from "../runtime/controller.js";
import type { Reader } from "../runtime/reader.js";
import type { Runtime } from "../runtime/runtime.js";
import { earliest, later, MINUTE } from "../time/clock.js";
import { dropsStolenCa, nextDeadline, reactFully } from "./advance.js";
import { type CandidateCa, candidateIn, checked } from "./candidate.js";
import { aimOf } from "./messages.js";
import { requireNewKeys } from "./new-keys.js";
import type { RotatingIssuer } from "./progress/family.js";
import type { ProgressDependencies } from "./progress/progress.js";
import type { RotationRecord } from "./record.js";
import { Rotation, type Seen } from "./rotation.js";
import { settingsOf } from "./settings.js";
import {
  adopt,
  hasSameAccess,
  publish,
  readSigningSecret,
  type SigningSecret,
  saveRecord,
} from "./signing-secret.js";
import { showRotation } from "./status.js";

/** The rotations that are under way, by the key of their issuer. */
export type UnderWay = Map<string, Rotation>;

/** Takes staged issuers through their steps. Each write of a record wakes it again, so it makes one at a time. */
export class RotationReconciler {
  readonly #runtime: Runtime;
  readonly #dependencies: ProgressDependencies;
  readonly #cas: Reader<Secret, Ca | Unusable>;
  readonly #signingSecrets: Reader<Secret, SigningSecret>;
  readonly #signingSecretsOf: Index<KubeObject>;

  constructor(runtime: Runtime, dependencies: ProgressDependencies, cas: CaLoader) {
    this.#runtime = runtime;
    this.#dependencies = dependencies;
    this.#cas = runtime.reader(Secret, cas.load);
    this.#signingSecrets = runtime.reader(Secret, readSigningSecret);
    this.#signingSecretsOf = this.#signingSecrets.cache.index((secret) => {
      const user = signingSecretUser(secret);
      return user ? [keyOf(user.issuer)] : [];
    });
  }

  async reconcile(ref: ObjectRef, underWay: UnderWay): Promise<Outcome> {
    const { store, clock } = this.#runtime;
    const { families } = this.#dependencies;
    // Others wait for this, so it comes before anything that can be wrong with the issuer.
    for (const { metadata } of this.#signingSecretsOf(keyOf(ref))) await this.#publish(metadata);

    const issuer = families.issuer(ref);
    const caSecret = issuer && families.caSecretOf(issuer);
    if (!issuer || !caSecret || !isStaged(issuer)) {
      rest(ref, underWay);
      return issuer && (await this.#release(issuer));
    }
    const where = signingSecretOf(ref, caSecret);
    const stored = await this.#signingSecrets.read(where);

    const own = settingsOf(issuer.metadata);
    if (typeof own === "string") return await this.#block(issuer, own);
    // A root that was retired above an intermediate leaves it nothing to wait for.
    const above = retiredRootsOf(families.secrets.get(caSecret)) ?? [];
    const settings = { ...own, distrusted: [...own.distrusted, ...above] };
    const claimed = candidateIn(caSecret, await this.#cas.read(caSecret), settings, clock.now());
    const candidate = await checked(claimed, caSecret, stored);

    if (stored?.record) {
      const { record, resourceVersion } = stored;
      const key = candidate.ca?.key;
      // The same key has moved into a device, or has another login. No old copy may stay behind.
      if (key && keyMatches(key, record.active[0]) && !hasSameAccess(stored, key)) {
        await saveRecord(store, { issuer, caSecret }, { resourceVersion, record, key });
        return undefined;
      }
      return await this.#proceed(
        { issuer, caSecret, settings, record, resourceVersion },
        candidate,
        underWay,
      );
    }
    rest(ref, underWay);
    if (stored) {
      return await this.#block(
        issuer,
        `The rotation's record in Secret ${keyOf(where)} cannot be read; restore it, or delete it to start anew from ${caSecret.name}`,
      );
    }
    if (!candidate.ca) return await this.#block(issuer, candidate.problem);
    await adopt(store, { issuer, caSecret }, candidate.ca, clock.now());
    return undefined;
  }

  async #publish(ref: ObjectRef): Promise<void> {
    const stored = await this.#signingSecrets.read(ref);
    if (stored && !stored.isPublished) await publish(this.#runtime.store, ref, stored);
  }

  async #proceed(seen: Seen, candidate: CandidateCa, underWay: UnderWay): Promise<Outcome> {
    const { issuer, record, settings } = seen;
    const now = this.#runtime.clock.now();
    const changed = reactFully(record, candidate.path, settings, now);
    if (dropsStolenCa(record, changed, settings))
      await requireNewKeys(this.#runtime, this.#dependencies, seen, changed.active);
    if (changed !== record || this.#needsRelinking(seen)) return await this.#save(seen, changed, candidate);

    // The later steps need nothing from the issuer's Secret.
    if (candidate.problem && (record.step === "Idle" || record.step === "Trust"))
      return await this.#block(issuer, candidate.problem);

    const deadline = nextDeadline(record, settings, now);
    if (record.step === "Idle" && !record.hasHoldouts) {
      rest(issuer.metadata, underWay);
      await showRotation(this.#runtime, issuer, aimOf(record));
      return deadline && { againAt: deadline };
    }

    const key = keyOf(issuer.metadata);
    const rotation = underWay.get(key) ?? new Rotation(this.#runtime, this.#dependencies, seen);
    underWay.set(key, rotation);
    const looked = await rotation.look(seen);
    if ("record" in looked) return await this.#save(seen, looked.record, candidate);
    const againAt = earliest([looked.again?.againAt, deadline]);
    return againAt && { ...looked.again, againAt };
  }

  /** Whether the issuer names another Secret than its signing Secret says. */
  #needsRelinking({ issuer, caSecret }: RotatingIssuer): boolean {
    const signingSecret = this.#signingSecrets.cache.get(signingSecretOf(issuer.metadata, caSecret));
    return signingSecret !== undefined && signingSecretUser(signingSecret)?.caSecret.name !== caSecret.name;
  }

  async #save(seen: Seen, record: RotationRecord, candidate: CandidateCa): Promise<undefined> {
    const { store, events } = this.#runtime;
    const key = record.active === seen.record.active ? undefined : candidate.ca?.key;
    await saveRecord(store, seen, { resourceVersion: seen.resourceVersion, record, key });

    if (record.since === seen.record.since) return;
    const { reason, message } = aimOf(record);
    events.normal(seen.issuer, reason === "Idle" ? "RotationComplete" : `Rotation${reason}`, message);
  }

  /** Time alone mends a CA that is not valid yet. */
  async #block(issuer: Issuer, message: string): Promise<Outcome> {
    await showRotation(this.#runtime, issuer, { reason: "Blocked", message });
    return { againAt: later(this.#runtime.clock.now(), MINUTE) };
  }

  /** For an issuer that is not staged. The signing Secret of one that is gone goes with its owner. */
  async #release(issuer: Issuer): Promise<undefined> {
    const { metadata } = issuer;
    const namespace = metadata.namespace ?? this.#dependencies.families.clusterResourceNamespace;
    const kept = this.#signingSecrets.cache.get(signingSecretOf(metadata, { namespace }));
    if (kept && signingSecretUser(kept))
      await this.#runtime.store.delete(Secret, kept.metadata, { uid: kept.metadata.uid });

    const mode = metadata.annotations?.[rotationAnnotations.mode];
    const fault = issuer.spec?.ca
      ? `is "${mode}"; write "staged", or remove it`
      : "works only on an issuer with spec.ca";
    const message = `${rotationAnnotations.mode} ${fault}`;
    await showRotation(
      this.#runtime,
      issuer,
      mode === undefined ? undefined : { reason: "Blocked", message },
    );
  }
}

function rest(issuer: ObjectRef, underWay: UnderWay): void {
  underWay.get(keyOf(issuer))?.progress.close();
  underWay.delete(keyOf(issuer));
}
