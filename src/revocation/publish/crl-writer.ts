import { ConfigMap } from "../../api/kubernetes/core.js";
import { publicKeySha256 } from "../../authority/history/entry.js";
import { REVOCATION_LABELS } from "../../authority/revocation/append-only-list.js";
import {
  bodyOfRecord,
  type CrlRecord,
  caIdOf,
  crlRecordData,
  crlRecordName,
  hashOfLines,
  isCoveredBy,
  lossMessage,
  readCrlRecord,
} from "../../authority/revocation/crl-record.js";
import type { FollowedRevocations } from "../../authority/revocation/index.js";
import type { SigningKey } from "../../pki/index.js";
import type { Runtime } from "../../runtime/runtime.js";
import { type Edition, hasOtherHolder, nextEdition, pathToRecord, refreshTime } from "./crl-schedule.js";
import type { HeldCa } from "./issuer-cas.js";

/** Stored revocations are missing, so a new CRL would undo them. */
export class RevocationsLost extends Error {}

/**
 * Signs and stores the CRLs of issuers. Each method looks after one CRL, and gives the time at which to look again.
 * Every write names the version that it replaces, so a former leader cannot put an older CRL back.
 */
export class CrlWriter {
  readonly #runtime: Runtime;
  readonly #stored: FollowedRevocations;
  readonly #duration: number;

  constructor(runtime: Runtime, stored: FollowedRevocations, duration: number) {
    this.#runtime = runtime;
    this.#stored = stored;
    this.#duration = duration;
  }

  /** Keeps the CRL of a CA that the issuer holds up to date. */
  async keepCurrent(issuer: string, ca: HeldCa): Promise<Date> {
    const { namespace, cache } = this.#stored;
    const configMap = cache.get({ namespace, name: crlRecordName(ca.id) });
    const record = readCrlRecord(configMap);
    const lines = this.#linesOf(ca, record);
    const path = pathToRecord(record, issuer, ca.path);
    const issuers = { ...record?.issuers, [issuer]: ca.role };
    const now = this.#runtime.clock.now();

    const isCurrent =
      record?.lines === lines.length && record.path === path && now < refreshTime(record, this.#duration);
    if (isCurrent) {
      if (record.issuers[issuer] !== ca.role) {
        // An issuer that is on a record signs its OCSP answers, so it must really have the key.
        await ca.key.check();
        await this.#save(configMap, { ...record, issuers });
      }
      return refreshTime(record, this.#duration);
    }

    const edition = nextEdition(record, now, this.#duration);
    await this.#save(configMap, await sign({ ...edition, path, issuers }, lines, ca.key));
    return refreshTime(edition, this.#duration);
  }

  /**
   * Notes that the issuer has another CA now. If the old key is still in memory, it signs one last CRL that
   * lasts as long as the CA, since its certificates are still in use and nobody can sign another.
   */
  async replace(issuer: string, configMap: ConfigMap, record: CrlRecord, key?: SigningKey): Promise<Date> {
    if (record.issuers[issuer] === "replaced") return await this.deleteWhenExpired(configMap, record);

    const [ca] = record.path;
    const now = this.#runtime.clock.now();
    let next: CrlRecord = { ...record, issuers: { ...record.issuers, [issuer]: "replaced" } };
    if (key && !hasOtherHolder(record, issuer) && ca.notAfter > record.nextUpdate) {
      const edition = { ...nextEdition(record, now, this.#duration), nextUpdate: ca.notAfter };
      next = await sign({ ...next, ...edition }, this.#linesOf(record, record), key);
    }
    await this.#save(configMap, next);
    return next.nextUpdate;
  }

  /** Takes an issuer that is gone off a CRL. The last one stays on it until the CRL has run out. */
  async leave(issuer: string, configMap: ConfigMap, record: CrlRecord): Promise<Date | undefined> {
    const { [issuer]: _, ...issuers } = record.issuers;
    if (Object.keys(issuers).length === 0) return await this.deleteWhenExpired(configMap, record);
    await this.#save(configMap, { ...record, issuers });
    return undefined;
  }

  /** Deletes a CRL that has run out and that nobody will sign again. The revocations stay. */
  async deleteWhenExpired({ metadata }: ConfigMap, record: CrlRecord): Promise<Date> {
    const { store, clock } = this.#runtime;
    if (clock.now() >= record.nextUpdate) {
      await store.delete(ConfigMap, metadata, { resourceVersion: metadata.resourceVersion });
    }
    return record.nextUpdate;
  }

  #linesOf({ path }: Pick<CrlRecord, "path">, record: CrlRecord | undefined): string[] {
    const lines = this.#stored.revocations.linesOf(publicKeySha256(path[0]));
    if (record && !isCoveredBy(record, lines))
      throw new RevocationsLost(lossMessage(record, this.#stored.namespace));
    return lines;
  }

  async #save(current: ConfigMap | undefined, record: CrlRecord): Promise<void> {
    const { store } = this.#runtime;
    const ref = { namespace: this.#stored.namespace, name: crlRecordName(caIdOf(record.path[0])) };
    const data = crlRecordData(record);
    if (current) {
      await store.patch(ConfigMap, ref, {
        metadata: { resourceVersion: current.metadata.resourceVersion },
        data,
      });
    } else {
      await store.create(ConfigMap, { metadata: { ...ref, labels: REVOCATION_LABELS }, data });
    }
  }
}

async function sign(
  fields: Edition & Pick<CrlRecord, "path" | "issuers">,
  lines: readonly string[],
  key: SigningKey,
): Promise<CrlRecord> {
  const unsigned = { ...fields, lines: lines.length, digest: hashOfLines(lines) };
  return { ...unsigned, signature: await key.sign(bodyOfRecord(unsigned, lines)) };
}
