import { request } from "undici";
import { Outbound } from "../../network/outbound.js";
import { crlProblem, type ParsedCrl, parseCrls } from "../../pki/crl.js";
import type { ParsedCertificate } from "../../pki/index.js";
import { readOcspResponse } from "../../pki/ocsp.js";
import { certIdOf, createOcspRequest } from "../../pki/ocsp-request.js";
import { normaliseSerial, type RevocationReason, type RevocationUrls } from "../../pki/revocation.js";
import { messageOf } from "../../runtime/log.js";
import { type Clock, SECOND } from "../../time/clock.js";
import { checkedUrl, guardedLookup } from "./guard.js";

/** A certificate, and where to ask about it. */
export interface StatusQuery {
  readonly serial: string;
  readonly ca: ParsedCertificate;
  readonly urls: RevocationUrls;
}

/** What its CA says. Only an answer that the CA signed counts. */
export type RevocationStatus =
  | { readonly state: "good" }
  | { readonly state: "revoked"; readonly reason: RevocationReason; readonly source: string }
  | { readonly state: "unknown"; readonly why: string };

const TIMEOUT = 5 * SECOND;
const LARGEST_CRL = 16 * 1024 * 1024;
const LARGEST_OCSP_ANSWER = 64 * 1024;

/** Of each kind. A certificate can hold any number of addresses. */
const MOST_ADDRESSES = 2;

/** All the CRLs that are kept have no more entries than this, apart from the latest. */
const MOST_ENTRIES_KEPT = 200_000;
const MOST_CRLS_KEPT = 500;

interface Kept {
  readonly until: number;
  readonly crl: Promise<ParsedCrl>;
  entries: number;
}

/** Asks OCSP responders and reads CRLs. It follows no redirect, and never shows what a server answered. */
export class StatusClient {
  readonly #clock: Clock;
  readonly #keepFor: number;
  readonly #forCrls = new Outbound({ lookup: guardedLookup(), maxResponseSize: LARGEST_CRL });
  readonly #forOcsp = new Outbound({ lookup: guardedLookup(), maxResponseSize: LARGEST_OCSP_ANSWER });
  /** By CA and address, oldest first. Failures are kept too, so that a dead server is not asked for each certificate. */
  readonly #crls = new Map<string, Kept>();

  /** A CRL serves all the certificates of its CA for `keepFor` milliseconds. */
  constructor(clock: Clock, keepFor: number) {
    this.#clock = clock;
    this.#keepFor = keepFor;
  }

  /** Never rejects. OCSP is asked first, as its answer is small. */
  async ask(question: StatusQuery, signal: AbortSignal): Promise<RevocationStatus> {
    const { ocsp, crl } = question.urls;
    const ways = [
      ...ocsp
        .slice(0, MOST_ADDRESSES)
        .map((url) => ({ url, ask: () => this.#byOcsp(question, url, signal) })),
      ...crl.slice(0, MOST_ADDRESSES).map((url) => ({ url, ask: () => this.#byCrl(question, url, signal) })),
    ];
    const failures: string[] = [];
    for (const { url, ask } of ways) {
      try {
        const reason = await ask();
        return reason ? { state: "revoked", reason, source: url.slice(0, 200) } : { state: "good" };
      } catch (error) {
        failures.push(`${url.slice(0, 200)}: ${messageOf(error)}`);
      }
    }
    return { state: "unknown", why: failures.join("; ") };
  }

  async #byOcsp(
    { serial, ca }: StatusQuery,
    url: string,
    signal: AbortSignal,
  ): Promise<RevocationReason | undefined> {
    const der = await fetchBytes(this.#forOcsp, url, signal, createOcspRequest([certIdOf(serial, ca)]));
    const answer = readOcspResponse(der, serial, ca, this.#clock.now());
    if (answer.status === "unknown") throw new Error("the responder does not know the certificate");
    return answer.status === "revoked" ? answer.reason : undefined;
  }

  async #byCrl(
    { serial, ca }: StatusQuery,
    url: string,
    signal: AbortSignal,
  ): Promise<RevocationReason | undefined> {
    const key = `${ca.fingerprint} ${url}`;
    this.#makeRoom();
    const kept = this.#crls.get(key) ?? this.#keep(key, this.#fetchCrl(url, ca, signal));
    const { revoked } = await kept.crl;
    kept.entries = revoked.size;
    const reason = revoked.get(normaliseSerial(serial))?.reason;
    return reason === "removeFromCRL" ? undefined : reason;
  }

  async #fetchCrl(url: string, ca: ParsedCertificate, signal: AbortSignal): Promise<ParsedCrl> {
    const [crl] = parseCrls(await fetchBytes(this.#forCrls, url, signal));
    const problem = crlProblem(crl, ca, this.#clock.now());
    if (problem) throw new Error(problem);
    return crl;
  }

  #keep(key: string, crl: Promise<ParsedCrl>): Kept {
    const kept = { until: this.#clock.now().getTime() + this.#keepFor, crl, entries: 0 };
    this.#crls.set(key, kept);
    return kept;
  }

  #makeRoom(): void {
    const now = this.#clock.now().getTime();
    let entries = [...this.#crls.values()].reduce((sum, kept) => sum + kept.entries, 0);
    for (const [key, kept] of this.#crls) {
      const isTooMuch =
        this.#crls.size > MOST_CRLS_KEPT || (entries > MOST_ENTRIES_KEPT && this.#crls.size > 1);
      if (kept.until > now && !isTooMuch) return;
      this.#crls.delete(key);
      entries -= kept.entries;
    }
  }
}

async function fetchBytes(
  dispatcher: Outbound,
  url: string,
  stop: AbortSignal,
  ocspRequest?: Buffer,
): Promise<Buffer> {
  const signal = AbortSignal.any([stop, AbortSignal.timeout(TIMEOUT)]);
  const post =
    ocspRequest &&
    ({ method: "POST", body: ocspRequest, headers: { "content-type": "application/ocsp-request" } } as const);
  const { statusCode, body } = await request(checkedUrl(url), { dispatcher, signal, reset: true, ...post });
  if (statusCode === 200) return Buffer.from(await body.arrayBuffer());
  await body.dump();
  throw new Error(`it answers with status ${statusCode}`);
}
