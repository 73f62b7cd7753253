import { Counter, type Registry } from "prom-client";
import type { ConfigMap } from "../../api/kubernetes/core.js";
import { publicKeySha256 } from "../../authority/history/entry.js";
import { type CrlRecord, isCoveredBy, readCrlRecord } from "../../authority/revocation/crl-record.js";
import type { FollowedRevocations } from "../../authority/revocation/index.js";
import { PkiError, type SigningKey } from "../../pki/index.js";
import { assembleOcspResponse, type OcspRefusal, type OcspStatus, ocspResponseBody } from "../../pki/ocsp.js";
import { type CertId, ocspHashes, ocspNameOf, parseOcspRequest } from "../../pki/ocsp-request.js";
import type { Index } from "../../runtime/cache.js";
import type { Logger } from "../../runtime/log.js";
import { type Clock, later } from "../../time/clock.js";
import { ANSWER_LIFE, AnswerCache, type AnswerLimits, type SignedAnswer } from "./answer-cache.js";

/**
 * Each kind of answer has limits of its own. Anybody can make up serial numbers, read revoked ones from the
 * CRL, and combine them, and none of that must keep the CA from answering for its good certificates.
 */
const LIMITS = {
  good: { perSecond: 50, burst: 1000, kept: 20_000 },
  revoked: { perSecond: 10, burst: 200, kept: 5000 },
  unknown: { perSecond: 1, burst: 20, kept: 200 },
  several: { perSecond: 1, burst: 20, kept: 200 },
} as const satisfies Record<string, AnswerLimits>;

const MOST_CERTIFICATES_IN_A_REQUEST = 20;

/** What the responder needs. */
export interface ResponderDependencies {
  readonly clock: Clock;
  readonly log: Logger;
  readonly metrics: Registry;
  readonly stored: FollowedRevocations;
  /** The key of the CA that signed a CRL, if an issuer still has it. */
  keyFor(record: CrlRecord): Promise<SigningKey | undefined>;
  /** Whether a CA key signed a certificate with this serial number; nothing if that cannot be told now. */
  wasIssued(caKey: string, serial: string): Promise<boolean | undefined>;
}

/** A signed answer, or why there is none. */
export type OcspResult =
  | { readonly kind: keyof typeof LIMITS; readonly answer: SignedAnswer }
  | { readonly kind: OcspRefusal; readonly answer?: undefined };

class Refused extends Error {
  constructor(readonly refusal: OcspRefusal) {
    super(refusal);
  }
}

/**
 * Answers OCSP requests (RFC 6960) for every CA that has a CRL. The status is looked up for each request, and is
 * part of the key under which an answer is kept, so a revocation counts at once. Nonces are passed over, as
 * RFC 5019, 2.2.1 allows: each would need a signature of its own.
 */
export class OcspResponder {
  readonly #dependencies: ResponderDependencies;
  readonly #recordsByName: Index<ConfigMap>;
  readonly #caches = new Map<keyof typeof LIMITS, AnswerCache>();
  /** For each CRL, its CA's key hash, or nothing if revocations are lost. Emptied on every change. */
  readonly #intactKeys = new Map<CrlRecord, string | undefined>();
  readonly #responses: Counter<"status">;
  readonly #signatures: Counter;

  constructor(dependencies: ResponderDependencies) {
    const { stored, metrics } = dependencies;
    this.#dependencies = dependencies;
    this.#recordsByName = stored.cache.index((configMap) => {
      const ca = readCrlRecord(configMap)?.path[0];
      return ca ? ocspHashes.map((hash) => ocspNameOf(ca, hash)) : [];
    });
    stored.cache.subscribe(() => this.#intactKeys.clear());

    this.#responses = new Counter({
      name: "certloom_ocsp_responses_total",
      help: "OCSP responses, by the certificate's status or the reason for a refusal.",
      labelNames: ["status"],
      registers: [metrics],
    });
    this.#signatures = new Counter({
      name: "certloom_ocsp_signatures_total",
      help: "Signatures that CA keys have made for OCSP responses.",
      registers: [metrics],
    });
  }

  /** The result for a DER request. It never rejects. */
  async respond(request: Buffer): Promise<OcspResult> {
    const result = await this.#answer(request).catch((error: unknown): OcspResult => {
      if (error instanceof Refused) return { kind: error.refusal };
      this.#dependencies.log.warn({ err: error }, "cannot sign an OCSP answer");
      return { kind: "tryLater" };
    });
    this.#responses.inc({ status: result.kind });
    return result;
  }

  async #answer(request: Buffer): Promise<OcspResult> {
    const ids = readRequest(request);
    const record = this.#recordOf(ids[0]);
    if (!record || ids.some((id) => this.#recordOf(id) !== record)) return { kind: "unauthorized" };
    // A replica that has lost touch with the store must not vouch for certificates for ever.
    if (this.#dependencies.clock.now() > record.nextUpdate) return { kind: "tryLater" };

    const caKey = this.#intactKeyOf(record);
    if (!caKey) return { kind: "internalError" };
    const answers = await Promise.all(ids.map(async (id) => ({ id, ...(await this.#statusOf(caKey, id)) })));

    const kind = answers.length > 1 ? "several" : (answers[0]?.status ?? "unknown");
    const key = answers.map(cacheKeyOf).join();
    const answer = await this.#cacheOf(kind).get(caKey, key, (now) => this.#sign(record, answers, now));
    return answer ? { kind, answer } : { kind: "tryLater" };
  }

  #recordOf(id: CertId): CrlRecord | undefined {
    return readCrlRecord(this.#recordsByName(id.ca)[0]);
  }

  #intactKeyOf(record: CrlRecord): string | undefined {
    if (!this.#intactKeys.has(record)) {
      const caKey = publicKeySha256(record.path[0]);
      const isIntact = isCoveredBy(record, this.#dependencies.stored.revocations.linesOf(caKey));
      this.#intactKeys.set(record, isIntact ? caKey : undefined);
    }
    return this.#intactKeys.get(record);
  }

  async #statusOf(caKey: string, { serial }: CertId): Promise<OcspStatus> {
    const revoked = this.#dependencies.stored.revocations.find(caKey, serial);
    if (revoked) return { status: "revoked", revokedAt: revoked.revokedAt, reason: revoked.reason };
    const wasIssued = await this.#dependencies.wasIssued(caKey, serial);
    if (wasIssued === undefined) throw new Refused("tryLater");
    return { status: wasIssued ? "good" : "unknown" };
  }

  #cacheOf(kind: keyof typeof LIMITS): AnswerCache {
    const cache = this.#caches.get(kind) ?? new AnswerCache(this.#dependencies.clock, LIMITS[kind]);
    this.#caches.set(kind, cache);
    return cache;
  }

  async #sign(
    record: CrlRecord,
    statuses: readonly (OcspStatus & { id: CertId })[],
    now: Date,
  ): Promise<Buffer> {
    const key = await this.#dependencies.keyFor(record);
    if (!key) throw new Refused("unauthorized");

    const [ca] = record.path;
    const answers = statuses.map((status) => ({
      ...status,
      thisUpdate: now,
      nextUpdate: later(now, ANSWER_LIFE),
    }));
    const body = ocspResponseBody(answers, ca, now);
    this.#signatures.inc();
    return assembleOcspResponse(body, await key.sign(body), ca);
  }
}

function readRequest(request: Buffer): [CertId, ...CertId[]] {
  try {
    const ids = parseOcspRequest(request);
    if (ids.length <= MOST_CERTIFICATES_IN_A_REQUEST) return ids;
  } catch (error) {
    if (!(error instanceof PkiError)) throw error;
  }
  throw new Refused("malformedRequest");
}

function cacheKeyOf(answer: OcspStatus & { id: CertId }): string {
  const { hash, ca, serial, omitsParameter } = answer.id;
  return `${hash} ${ca} ${serial} ${omitsParameter} ${answer.status === "revoked" ? answer.reason : answer.status}`;
}
