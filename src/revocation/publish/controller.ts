import type { Issuer } from "../../api/cert-manager/issuer.js";
import { CA_REVOKED, CRL_PUBLISHED } from "../../api/certloom/crl.js";
import { conditionOf } from "../../api/condition.js";
import type { ConfigMap } from "../../api/kubernetes/core.js";
import { keyOf, type ObjectRef, refOf } from "../../api/object.js";
import { publicKeySha256 } from "../../authority/history/entry.js";
import { DeviceError, RETRY_DEVICE } from "../../authority/keys/device-driver.js";
import { type CrlRecord, caIdOf, readCrlRecord } from "../../authority/revocation/crl-record.js";
import type { FollowedRevocations } from "../../authority/revocation/index.js";
import { caKeyOfPart, holdsCompromisedKeys } from "../../authority/revocation/revocations.js";
import type { Index } from "../../runtime/cache.js";
import type { Outcome } from "../../runtime/controller.js";
import type { Runtime } from "../../runtime/runtime.js";
import { perTerm } from "../../runtime/term.js";
import { type Watch, watch } from "../../runtime/watch.js";
import { failedWith } from "../../store/store-error.js";
import { earliest, later, MINUTE } from "../../time/clock.js";
import { type CrlCheck, isCrlRefused, verdictOn } from "./condition.js";
import { hasOtherHolder } from "./crl-schedule.js";
import { CrlWriter, RevocationsLost } from "./crl-writer.js";
import type { HeldCa, HeldCas, RevocationSigners } from "./issuer-cas.js";
import { setIssuerCondition } from "./issuer-status.js";
import { revokedCaIn } from "./revoked-ca.js";

/** How CRLs are published. */
export interface CrlOptions {
  /** How long a CRL is valid. */
  readonly duration: number;
  /** Where clients reach the server, if certificates are to say so. */
  readonly url?: string;
}

/** The CAs that each issuer had at the last look. A key that is replaced signs its last CRL from here. */
type LastHeld = Map<string, readonly HeldCa[]>;

/** Nothing tells us when a namespace appears or a right is given. */
const RETRY_AFTER_REFUSAL = MINUTE;

/** Adds the `crls` controller, which keeps a current CRL for each CA of each CA issuer. */
export function addCrlController(
  runtime: Runtime,
  cas: RevocationSigners,
  stored: FollowedRevocations,
  options: CrlOptions,
): void {
  const reconciler = new CrlReconciler(runtime, cas, stored, options);
  const lastHeldIn = perTerm((): LastHeld => new Map());
  runtime.controller({
    name: "crls",
    watches: reconciler.watches(),
    reconcile: (ref, term) => reconciler.reconcile(ref, lastHeldIn(term)),
  });
}

function issuersOf(configMap: ConfigMap): string[] {
  return Object.keys(readCrlRecord(configMap)?.issuers ?? {});
}

class CrlReconciler {
  readonly #runtime: Runtime;
  readonly #cas: RevocationSigners;
  readonly #stored: FollowedRevocations;
  readonly #options: CrlOptions;
  readonly #writer: CrlWriter;
  readonly #recordsOfIssuer: Index<ConfigMap>;

  constructor(runtime: Runtime, cas: RevocationSigners, stored: FollowedRevocations, options: CrlOptions) {
    this.#runtime = runtime;
    this.#cas = cas;
    this.#stored = stored;
    this.#options = options;
    this.#writer = new CrlWriter(runtime, stored, options.duration);
    this.#recordsOfIssuer = stored.cache.index(issuersOf);
  }

  watches(): Watch[] {
    const { cache } = this.#stored;
    // What a CA revokes concerns its own CRL, and each CA below it, which may be the one that is revoked.
    const recordsUnder = cache.index(
      (configMap) => readCrlRecord(configMap)?.path.map(publicKeySha256) ?? [],
    );
    const recordsFor = (configMap: ConfigMap): readonly ConfigMap[] =>
      holdsCompromisedKeys(configMap) ? cache.list() : recordsUnder(caKeyOfPart(configMap) ?? "");
    const concerned = (configMap: ConfigMap): ObjectRef[] =>
      [configMap, ...recordsFor(configMap)].flatMap(issuersOf).map(refOf);
    return [...this.#cas.watches(), watch(cache, concerned, { urgent: true })];
  }

  async reconcile(ref: ObjectRef, lastHeld: LastHeld): Promise<Outcome> {
    const name = keyOf(ref);
    const issuer = this.#cas.issuer(ref);
    const held = await this.#cas.of(issuer);
    const earlier = lastHeld.get(name) ?? [];

    // One CRL that fails holds up no other.
    const results = await Promise.allSettled(this.#publish(name, held, earlier));
    const errors = results.flatMap((result) => (result.status === "rejected" ? [result.reason] : []));
    const times = results.map((result) => (result.status === "fulfilled" ? result.value : undefined));
    if (held) lastHeld.set(name, [...held.all, ...this.#unfinished(name, held, earlier)]);
    else lastHeld.delete(name);

    const race = errors.find((error) => failedWith(error, "Conflict", "AlreadyExists"));
    if (race) throw race;
    const crls = { errors, incomplete: this.#incomplete(name), hasCrl: this.#recordsOf(name).length > 0 };
    if (issuer) {
      await this.#reportCrl(issuer, held && { ...held, ...crls });
      await this.#reportRevokedCa(issuer, held);
    }
    const unexpected = errors.find(
      (error) => !(error instanceof RevocationsLost || error instanceof DeviceError || isCrlRefused(error)),
    );
    if (unexpected) throw unexpected;

    const now = this.#runtime.clock.now();
    for (const error of errors)
      times.push(later(now, error instanceof DeviceError ? RETRY_DEVICE : RETRY_AFTER_REFUSAL));
    const againAt = earliest(times);
    return againAt && { againAt };
  }

  #recordsOf(issuer: string): { configMap: ConfigMap; record: CrlRecord; id: string }[] {
    return this.#recordsOfIssuer(issuer).flatMap((configMap) => {
      const record = readCrlRecord(configMap);
      return record ? [{ configMap, record, id: caIdOf(record.path[0]) }] : [];
    });
  }

  #publish(
    issuer: string,
    held: HeldCas | undefined,
    earlier: readonly HeldCa[],
  ): Promise<Date | undefined>[] {
    const others = this.#recordsOf(issuer).filter(({ id }) => !held?.all.some((ca) => ca.id === id));
    return [
      ...(held?.all ?? []).map((ca) => this.#writer.keepCurrent(issuer, ca)),
      ...others.map(async ({ configMap, record, id }) => {
        if (!held) return await this.#writer.leave(issuer, configMap, record);
        // A Secret that is missing or damaged may be mended, so its CA does not count as replaced.
        if ("problem" in held.active) return undefined;
        const key = earlier.find((ca) => ca.id === id)?.key;
        return await this.#writer.replace(issuer, configMap, record, key);
      }),
    ];
  }

  /** The earlier CAs whose last CRL is still to be signed. */
  #unfinished(issuer: string, held: HeldCas, earlier: readonly HeldCa[]): HeldCa[] {
    return this.#recordsOf(issuer)
      .filter(
        ({ record, id }) => record.issuers[issuer] !== "replaced" && !held.all.some((ca) => ca.id === id),
      )
      .flatMap(({ id }) => earlier.find((ca) => ca.id === id) ?? []);
  }

  #incomplete(issuer: string): CrlRecord[] {
    return this.#recordsOf(issuer)
      .map(({ record }) => record)
      .filter((record) => record.issuers[issuer] === "replaced" && !hasOtherHolder(record, issuer))
      .filter(({ path, lines }) => this.#stored.revocations.linesOf(publicKeySha256(path[0])).length > lines);
  }

  async #reportCrl(issuer: Issuer, findings: CrlCheck | undefined): Promise<void> {
    // Of an issuer that never had a CA, `Ready` says all.
    if (findings && "problem" in findings.active && !conditionOf(issuer, CRL_PUBLISHED)) return;

    const { url } = this.#options;
    const verdict = findings && verdictOn(findings, { namespace: this.#stored.namespace, url });
    const status = verdict?.reason === "Published" ? "True" : "False";
    const isNews = await setIssuerCondition(
      this.#runtime,
      issuer,
      CRL_PUBLISHED,
      verdict && { status, ...verdict },
    );
    // Those who make no use of revocation get no warnings about it.
    const isInUse =
      url !== undefined || this.#recordsOf(keyOf(issuer.metadata)).some(({ record }) => record.lines > 0);
    if (isNews && isInUse && verdict && verdict.reason !== "Published") {
      this.#runtime.events.warning(issuer, verdict.reason, verdict.message);
    }
  }

  async #reportRevokedCa(issuer: Issuer, held: HeldCas | undefined): Promise<void> {
    const path = held && "path" in held.active ? held.active.path : undefined;
    const revoked = path && revokedCaIn(path, this.#stored.revocations);
    const isNews = await setIssuerCondition(
      this.#runtime,
      issuer,
      CA_REVOKED,
      revoked && { status: "True", ...revoked },
    );
    if (isNews && revoked) this.#runtime.events.warning(issuer, CA_REVOKED, revoked.message);
  }
}
