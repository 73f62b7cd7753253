import { CertificateRequest } from "../api/cert-manager/certificate-request.js";
import { fullIssuerRef } from "../api/cert-manager/issuer-ref.js";
import { keyOf, type ObjectRef } from "../api/object.js";
import { type Decision, decisionPatch } from "../api/policy/approval.js";
import type { Runtime } from "../runtime/runtime.js";
import type { Wake, Watch } from "../runtime/watch.js";
import { MINUTE } from "../time/clock.js";

/**
 * After the store accepts an approval for an issuer, we assume for this long that it will accept the next.
 */
const PROOF_LIFETIME = MINUTE;

/** An approval that is decided and not written yet. */
export interface Offer<T> {
  /** The request as it will be once approved. Its `resourceVersion` is the one that was judged. */
  readonly approved: T;
  /** Tells the approver that the approval was written with the answer, or that it must write it alone. */
  end(how: "written" | "declined"): void;
}

/** The offers that a controller of requests may take up. It is woken for each, and must end each. */
export interface Offers<T> extends Watch {
  of(request: ObjectRef): Offer<T> | undefined;
}

/**
 * Saves a write for each certificate of a burst: the approver offers its approval to the signer of the
 * same process, which writes it together with the answer. Either works without the other.
 */
export class JointApprovals implements Offers<CertificateRequest> {
  readonly #runtime: Pick<Runtime, "store" | "clock">;
  readonly #offers = new Map<string, Offer<CertificateRequest>>();
  /** When an approval was last stored for each issuer, oldest first. */
  readonly #provenAt = new Map<string, number>();
  #wake: Wake | undefined;

  constructor(runtime: Pick<Runtime, "store" | "clock">) {
    this.#runtime = runtime;
  }

  /** Stores an approver's decision. It fails with `Conflict` if the request has changed since it was judged. */
  async record(request: CertificateRequest, decision: Decision): Promise<void> {
    const { store, clock } = this.#runtime;
    const patch = decisionPatch(request, decision, clock.now());
    const issuer = issuerKeyOf(request);
    const approved = { ...request, status: { ...request.status, ...patch.status } };

    // Permission to approve is granted for each issuer. Do not sign early until a stored approval has proved
    // that we have it.
    const mayOffer = decision.type === "Approved" && this.#isProven(issuer);
    if (!mayOffer || (await this.#offer(approved)) === "declined") {
      this.#provenAt.delete(issuer);
      await store.patch(CertificateRequest, request.metadata, patch, { subresource: "status" });
    }
    this.#provenAt.delete(issuer);
    this.#provenAt.set(issuer, clock.now().getTime());
  }

  of(request: ObjectRef): Offer<CertificateRequest> | undefined {
    return this.#offers.get(keyOf(request));
  }

  async loaded(): Promise<void> {}

  follow(wake: Wake): () => void {
    this.#wake = wake;
    return () => {
      this.#wake = undefined;
      this.#provenAt.clear();
      for (const offer of this.#offers.values()) offer.end("declined");
    };
  }

  #isProven(issuer: string): boolean {
    const now = this.#runtime.clock.now().getTime();
    for (const [each, time] of this.#provenAt) {
      if (now - time < PROOF_LIFETIME) break;
      this.#provenAt.delete(each);
    }
    return this.#provenAt.has(issuer);
  }

  async #offer(approved: CertificateRequest): Promise<"written" | "declined"> {
    const wake = this.#wake;
    if (!wake) return "declined";
    const key = keyOf(approved.metadata);
    return await new Promise((resolve) => {
      const offer: Offer<CertificateRequest> = {
        approved,
        end: (how) => {
          if (this.#offers.get(key) === offer) this.#offers.delete(key);
          resolve(how);
        },
      };
      this.#offers.get(key)?.end("declined");
      this.#offers.set(key, offer);
      wake(approved.metadata);
    });
  }
}

function issuerKeyOf({ metadata, spec }: CertificateRequest): string {
  const { group, kind, name } = fullIssuerRef(spec.issuerRef);
  return JSON.stringify([group, kind, kind.includes("Cluster") ? "" : metadata.namespace, name]);
}
