import { Certificate } from "../../api/cert-manager/certificate.js";
import { ClusterIssuer, Issuer } from "../../api/cert-manager/issuer.js";
import type { Kind } from "../../api/kind.js";
import { keyOf, refOf } from "../../api/object.js";
import { unlessAborted } from "../../runtime/abort.js";
import type { Cache } from "../../runtime/cache.js";
import { Caches } from "../../runtime/caches.js";
import type { Logger } from "../../runtime/log.js";
import type { Store } from "../../store/store.js";
import { failedWith } from "../../store/store-error.js";
import { SECOND, systemClock } from "../../time/clock.js";
import { type Rotation, rotationOf } from "../rotations.js";
import { Pulse } from "./pulse.js";
import { type Row, rowOf } from "./rows.js";

/** What a page is told: first everything, then what has changed. */
export interface Update {
  /** The one namespace that is shown, if not all are. */
  readonly namespace?: string;
  readonly changed: readonly Row[];
  readonly removed: readonly string[];
  readonly rotations: readonly Rotation[];
  /** Why the store cannot be reached, so that all this may be out of date. */
  readonly outage?: string;
}

/** Which namespaces to show. */
export interface Scope {
  readonly namespace: string;
  /** Otherwise all are shown, if the user may list them. */
  readonly isConfined: boolean;
}

const BATCH = SECOND / 2;
/** Certificates expire without any write, so all rows are made anew now and then. */
const REVIEW = 30 * SECOND;

/** The rows of the page, kept current by watches. */
export class Board {
  readonly #caches: Caches;
  readonly #namespace: string | undefined;
  readonly #certificates: Cache<Certificate>;
  readonly #issuers: readonly Cache<Issuer>[];
  /** Each row as JSON, as the pages last heard of it. */
  readonly #told = new Map<string, string>();
  readonly #touched = new Set<string>();
  readonly #listeners = new Set<(update: Update) => void>();
  readonly #timers: NodeJS.Timeout[];
  readonly #pulse: Pulse;
  #toldHeading = "";

  private constructor(
    caches: Caches,
    pulse: Pulse,
    namespace: string | undefined,
    issuerKinds: readonly Kind<Issuer>[],
  ) {
    this.#caches = caches;
    this.#pulse = pulse;
    this.#namespace = namespace;
    this.#certificates = caches.cache(Certificate, { namespace });
    this.#issuers = issuerKinds.map((kind) => caches.cache(kind, { namespace }));
    this.#certificates.subscribe((before, after) => {
      for (const each of [before, after]) if (each) this.#touched.add(keyOf(each.metadata));
    });
    const review = (): void => {
      for (const key of this.#told.keys()) this.#touched.add(key);
    };
    this.#timers = [setInterval(() => this.#tell(), BATCH), setInterval(review, REVIEW)];
  }

  /** Loads what the user may see. It fails if that is not even the Certificates of one namespace. */
  static async open(store: Store, log: Logger, scope: Scope, signal: AbortSignal): Promise<Board> {
    const seesAll = !scope.isConfined && (await mayList(store, Certificate, undefined));
    const namespace = seesAll ? undefined : scope.namespace;
    await store.list(Certificate, { namespace, ...NOTHING });

    const issuerKinds: Kind<Issuer>[] = [];
    for (const kind of [Issuer, ClusterIssuer])
      if (await mayList(store, kind, namespace)) issuerKinds.push(kind);

    const pulse = new Pulse(() => store.list(Certificate, { namespace: scope.namespace, ...NOTHING }));
    const board = new Board(new Caches(store, log), pulse, namespace, issuerKinds);
    await unlessAborted(
      signal,
      Promise.all([board.#certificates, ...board.#issuers].map((cache) => cache.loaded())),
    );
    return board;
  }

  /** Tells `listener` everything at once, and then each change. Returns a function that stops that. */
  follow(listener: (update: Update) => void): () => void {
    this.#tell();
    const changed = [...this.#told.values()].map((text): Row => JSON.parse(text));
    listener({ ...this.#heading(), changed, removed: [] });
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  async close(): Promise<void> {
    for (const timer of this.#timers) clearInterval(timer);
    this.#pulse.stop();
    await this.#caches.stop();
  }

  /** What every update tells in full. */
  #heading(): Omit<Update, "changed" | "removed"> {
    const issuers = this.#issuers.flatMap((cache) => cache.list());
    const rotations = issuers.flatMap((issuer) => rotationOf(issuer) ?? []);
    return { namespace: this.#namespace, rotations, outage: this.#pulse.outage };
  }

  #tell(): void {
    const now = systemClock.now();
    const changed: Row[] = [];
    const removed: string[] = [];
    for (const key of this.#touched) {
      const certificate = this.#certificates.get(refOf(key));
      const row = certificate && rowOf(certificate, now);
      const text = JSON.stringify(row);
      if (text === this.#told.get(key)) continue;
      if (row) {
        changed.push(row);
        this.#told.set(key, text);
      } else {
        removed.push(key);
        this.#told.delete(key);
      }
    }
    this.#touched.clear();

    const heading = this.#heading();
    if (changed.length + removed.length === 0 && JSON.stringify(heading) === this.#toldHeading) return;
    this.#toldHeading = JSON.stringify(heading);
    for (const listener of this.#listeners) listener({ ...heading, changed, removed });
  }
}

/** A list that matches no object tests a right at little cost. A watch would retry a refusal for ever. */
const NOTHING = { metadataOnly: true, fields: { "metadata.name": "-" } };

async function mayList(store: Store, kind: Kind, namespace: string | undefined): Promise<boolean> {
  try {
    await store.list(kind, { namespace, ...NOTHING });
    return true;
  } catch (error) {
    if (failedWith(error, "Forbidden", "Unserved")) return false;
    throw error;
  }
}
