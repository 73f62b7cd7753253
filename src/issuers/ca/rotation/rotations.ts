import type { Issuer } from "../../../api/cert-manager/issuer.js";
import { caSecretOf, isStaged, rotationAnnotations } from "../../../api/certloom/rotation.js";
import {
  type CaPath,
  type RotationRecord,
  readRecord,
  recordSecretOf,
  subjectOfRecord,
} from "../../../api/certloom/rotation-record.js";
import { changeByRecords, retiredRootsOf } from "../../../api/certloom/rotation-trust.js";
import { sourceOfCopy } from "../../../api/certloom/secret-copy.js";
import { Secret } from "../../../api/kubernetes/core.js";
import { type KubeObject, keyOf, type ObjectRef } from "../../../api/object.js";
import { type Ca, lineageAt, readCa, type Unusable } from "../../../authority/keys/ca.js";
import { validityProblem } from "../../../pki/index.js";
import type { Index } from "../../../runtime/cache.js";
import type { Outcome } from "../../../runtime/controller.js";
import type { Reader } from "../../../runtime/reader.js";
import type { Runtime } from "../../../runtime/runtime.js";
import { later, MINUTE } from "../../../time/clock.js";
import { advance, isDistrusted, nextDeadline, react } from "./advance.js";
import type { Families } from "./family.js";
import { Holders, type Namespaces } from "./holders.js";
import { Leaves } from "./leaves.js";
import { aimOf, caLabel, DISTRUSTED, progressOf } from "./messages.js";
import { Pace } from "./pace.js";
import { adopt, saveRecord } from "./record-secret.js";
import { type Settings, settingsOf } from "./settings.js";
import { askForReissue, showRotation } from "./status.js";
import { type Dependents, survey } from "./survey.js";

/** One version of a record's Secret. */
interface Stored {
  readonly record?: RotationRecord;
  readonly resourceVersion?: string;
}

/** The CA in an issuer's Secret, or why it is unfit to sign. */
type Candidate =
  | { readonly authority: Ca; readonly path: CaPath; readonly problem?: undefined }
  | { readonly authority?: undefined; readonly path?: undefined; readonly problem: string };

/** All that is known of one staged issuer. */
interface Seen extends Stored {
  readonly issuer: Issuer;
  readonly caSecret: ObjectRef;
  readonly settings: Settings;
  readonly candidate: Candidate;
  readonly record: RotationRecord;
}

/** Takes staged issuers through their steps. Each write of a record wakes it again, so it makes one at a time. */
export class Rotations {
  readonly #runtime: Runtime;
  readonly #families: Families;
  readonly #clusterResourceNamespace: string;
  readonly #authorities: Reader<Secret, Ca | Unusable>;
  readonly #records: Reader<Secret, Stored>;
  readonly #leaves: Leaves;
  readonly #holders: Holders;
  readonly #copiesOf: Index<KubeObject>;
  readonly #paces = new Map<string, Pace>();

  constructor(runtime: Runtime, families: Families, namespaces: Namespaces) {
    this.#runtime = runtime;
    this.#families = families;
    this.#clusterResourceNamespace = namespaces.clusterResourceNamespace;
    this.#authorities = runtime.reader(Secret, (secret) => readCa(secret));
    this.#records = runtime.reader(Secret, (secret) => ({
      record: readRecord(secret),
      resourceVersion: secret.metadata.resourceVersion,
    }));
    this.#leaves = new Leaves(runtime);
    this.#holders = new Holders(runtime, namespaces);
    this.#copiesOf = this.#records.cache.index((secret) => {
      const source = sourceOfCopy(secret);
      return source ? [keyOf(source)] : [];
    });
  }

  async reconcile(ref: ObjectRef): Promise<Outcome> {
    const issuer = this.#families.issuer(ref);
    const caSecret = issuer && caSecretOf(issuer, this.#clusterResourceNamespace);
    if (!issuer || !caSecret || !isStaged(issuer)) return await this.#release(ref, issuer);

    const { store, clock } = this.#runtime;
    const own = settingsOf(issuer.metadata);
    if (typeof own === "string") return await this.#block(issuer, own);
    // A root that was retired above an intermediate leaves it nothing to wait for.
    const above = retiredRootsOf(this.#records.cache.get(caSecret)) ?? [];
    const settings = { ...own, distrusted: [...own.distrusted, ...above] };

    const candidate = await this.#candidate(caSecret, settings);
    const where = recordSecretOf(ref, caSecret);
    const stored = await this.#records.read(where);
    if (stored?.record) {
      return await this.#proceed({ issuer, caSecret, settings, candidate, ...stored, record: stored.record });
    }
    if (stored) {
      return await this.#block(
        issuer,
        `The rotation's record in Secret ${keyOf(where)} cannot be read; restore it, or delete it to start anew from ${caSecret.name}`,
      );
    }
    if (!candidate.authority) return await this.#block(issuer, candidate.problem);
    await adopt(store, { issuer, caSecret }, candidate.authority, clock.now());
    return undefined;
  }

  async #candidate(caSecret: ObjectRef, settings: Settings): Promise<Candidate> {
    const unfit = (why: string): Candidate => ({
      problem: `Secret ${keyOf(caSecret)} holds no CA to rotate to: ${why}`,
    });
    const authority = await this.#authorities.read(caSecret);
    if (!authority) return unfit("it does not exist");
    if ("problem" in authority) return unfit(authority.problem);

    const now = this.#runtime.clock.now();
    const { path } = lineageAt(authority, now);
    const invalid = path.map((certificate) => validityProblem(certificate, now)).find(Boolean);
    if (invalid) return unfit(`the CA certificate ${invalid}`);
    if (isDistrusted(path, settings)) return unfit(`${caLabel(path)} ${DISTRUSTED}`);
    return { authority, path };
  }

  async #proceed(seen: Seen): Promise<Outcome> {
    const { issuer, caSecret, record, settings, candidate } = seen;
    const now = this.#runtime.clock.now();
    const kept = this.#records.cache.get(recordSecretOf(issuer.metadata, caSecret));
    const wasRenamed = kept && subjectOfRecord(kept)?.caSecret.name !== caSecret.name;
    const changed = react(record, candidate.path, settings, now) ?? (wasRenamed ? record : undefined);
    if (changed) return await this.#save(seen, changed);

    // The later steps need nothing from the issuer's Secret.
    if (candidate.problem && (record.step === "Idle" || record.step === "Trust"))
      return await this.#block(issuer, candidate.problem);

    const deadline = nextDeadline(record, settings, now);
    if (record.step === "Idle") {
      this.#rest(issuer.metadata);
      await showRotation(this.#runtime, issuer, aimOf(record));
      return deadline && { againAt: deadline };
    }
    const outcome = await this.#look(seen, now);
    return outcome && deadline && deadline < outcome.againAt ? { ...outcome, againAt: deadline } : outcome;
  }

  async #look(seen: Seen, now: Date): Promise<Outcome> {
    const { issuer, record, settings } = seen;
    const { events, clock } = this.#runtime;
    const pace = this.#paces.get(keyOf(issuer.metadata)) ?? new Pace();
    this.#paces.set(keyOf(issuer.metadata), pace);
    if (now < pace.earliest) return { againAt: pace.earliest, busy: !record.soakingSince };

    const found = survey(record, await this.#dependents(seen), now);
    const verdict = progressOf(record, found, settings);
    const changed = advance(record, found, settings, clock.now());
    if (changed?.step === "Idle" && found.isWaiting) {
      events.warning(
        issuer,
        "OldRootRemains",
        `The old CA is still trusted by ${found.waitingFor.slice(0, 5).join(", ")}`,
      );
    }
    if (changed) return await this.#save(seen, changed);

    const again = pace.looked(verdict.message, clock.now());
    await showRotation(this.#runtime, issuer, verdict);
    for (const certificate of found.due.slice(0, settings.rate))
      await askForReissue(this.#runtime, certificate);
    if (found.isWaiting && pace.hasJustStalled(now))
      events.warning(issuer, "RotationStalled", verdict.message);
    return { ...again, busy: again.busy && found.isWaiting };
  }

  async #dependents({ issuer, caSecret, record }: Seen): Promise<Dependents> {
    await this.#families.certificates.loaded();
    const members = this.#families.membersOf(issuer, caSecret);
    const own = members.map(({ secret }) => secret);
    const copies = own.flatMap((secret) => this.#copiesOf(keyOf(secret))).map(({ metadata }) => metadata);
    const leaves = await this.#leaves.read(issuer.metadata, [caSecret, ...own, ...copies]);

    const isAboutTrust = record.step === "Trust" || record.step === "Remove";
    const holders = isAboutTrust ? await this.#holders.fedBy(caSecret, [...own, ...copies]) : [];
    const isUnderRotation = retiredRootsOf(this.#records.cache.get(caSecret)) !== undefined;
    const keptAbove = isUnderRotation ? leaves.get(keyOf(caSecret))?.roots : undefined;
    const retired = changeByRecords([record]).retired.filter((fingerprint) => !keptAbove?.has(fingerprint));
    return { members, copies, leaves, holders, retired };
  }

  async #save(seen: Seen, record: RotationRecord): Promise<undefined> {
    const { store, events } = this.#runtime;
    const { issuer, resourceVersion, candidate } = seen;
    const key = record.active === seen.record.active ? undefined : candidate.authority?.key;
    await saveRecord(store, seen, { resourceVersion, record, key });

    if (record.since === seen.record.since) return;
    const { reason, message } = aimOf(record);
    events.normal(issuer, reason === "Idle" ? "RotationComplete" : `Rotation${reason}`, message);
  }

  /** Time alone mends a CA that is not valid yet. */
  async #block(issuer: Issuer, message: string): Promise<Outcome> {
    await showRotation(this.#runtime, issuer, { reason: "Blocked", message });
    return { againAt: later(this.#runtime.clock.now(), MINUTE) };
  }

  /** For an issuer that is not staged. The record of one that is gone goes with its owner. */
  async #release(ref: ObjectRef, issuer: Issuer | undefined): Promise<undefined> {
    this.#rest(ref);
    if (!issuer) return;

    const beside = { name: "", namespace: ref.namespace ?? this.#clusterResourceNamespace };
    const kept = this.#records.cache.get(recordSecretOf(ref, beside));
    if (kept && subjectOfRecord(kept))
      await this.#runtime.store.delete(Secret, kept.metadata, { uid: kept.metadata.uid });

    const mode = issuer.metadata.annotations?.[rotationAnnotations.mode];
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

  #rest(issuer: ObjectRef): void {
    this.#leaves.forget(issuer);
    this.#paces.delete(keyOf(issuer));
  }
}
