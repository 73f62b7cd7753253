import { randomBytes } from "node:crypto";
import { annotations } from "../../api/cert-manager/annotations.js";
import { CertificateRequest } from "../../api/cert-manager/certificate-request.js";
import { conditionOf, conditionPatch, isTrue } from "../../api/condition.js";
import { base64, Secret } from "../../api/kubernetes/core.js";
import type { ObjectRef } from "../../api/object.js";
import {
  buildNames,
  createRequest,
  encodePrivateKey,
  generateKey,
  type KeyAlgorithm,
  keySpec,
  type Names,
  type PrivateKey,
  subjectFromFields,
} from "../../pki/index.js";
import type { Store } from "../../store/store.js";
import { failedWith } from "../../store/store-error.js";
import { later, MINUTE, sleep, systemClock } from "../../time/clock.js";
import type { ConformanceOptions } from "./options.js";

/** What a case asks for, where that is not one DNS name and the usual key. */
export interface Wish {
  readonly algorithm?: KeyAlgorithm;
  readonly commonName?: string;
  readonly names?: Partial<Names>;
  readonly spec?: Pick<CertificateRequest["spec"], "duration" | "usages" | "isCA">;
  /** Damages the PEM request. */
  readonly spoil?: (csr: string) => string;
}

/** A request that has been made. */
export interface Asked {
  readonly ref: ObjectRef;
  readonly key: PrivateKey;
  readonly names: Names;
}

const POLL = 50;

const uniqueName = (): string => `conformance-${randomBytes(5).toString("hex")}`;

/** Makes, decides and follows the requests of one case. */
export class CaseRequester {
  readonly domain: string;

  readonly #store: Store;
  readonly #options: ConformanceOptions;
  readonly #made: ObjectRef[] = [];

  constructor(store: Store, options: ConformanceOptions) {
    this.domain = options.domain ?? "example.test";
    this.#store = store;
    this.#options = options;
  }

  /** A DNS name that no other request has. */
  hostname(): string {
    return `${uniqueName()}.${this.domain}`;
  }

  /** Makes a request. Its key goes into a Secret, as a Certificate's does, for issuers that sign with it. */
  async ask(wish: Wish = {}): Promise<Asked> {
    const { issuerRef, namespace = "default", unsupported = [] } = this.#options;
    const algorithm = wish.algorithm ?? (unsupported.includes("ecdsa") ? "RSA" : "ECDSA");
    const key = await generateKey(keySpec({ algorithm }));
    const names = buildNames({ dnsNames: [this.hostname()], ...wish.names });
    const { usages = [], isCA = false } = wish.spec ?? {};
    const subject = subjectFromFields({ commonName: wish.commonName });
    const csr = createRequest({ subject, names, usages, isCA }, key);

    const ref = { namespace, name: uniqueName() };
    this.#made.push(ref);
    await this.#store.create(Secret, { metadata: ref, data: { "tls.key": base64(encodePrivateKey(key)) } });
    await this.#store.create(CertificateRequest, {
      metadata: { ...ref, annotations: { [annotations.privateKeySecretName]: ref.name } },
      spec: { ...wish.spec, issuerRef, request: base64(wish.spoil?.(csr) ?? csr) },
    });
    return { ref, key, names };
  }

  async read({ ref }: Asked): Promise<CertificateRequest> {
    const request = await this.#store.get(CertificateRequest, ref);
    if (!request) throw new Error(`the request ${ref.name} was deleted`);
    return request;
  }

  /** Approves or denies a request, unless somebody else does. */
  async decide(asked: Asked, type: "Approved" | "Denied"): Promise<void> {
    if (this.#options.autoApproved) return;
    const request = await this.read(asked);
    if (isTrue(request, "Approved")) throw new Error("something else approves requests: set autoApproved");

    const patch = conditionPatch(request, { type, status: "True", reason: "Conformance" }, systemClock.now());
    try {
      await this.#store.patch(CertificateRequest, asked.ref, patch, { subresource: "status" });
    } catch (error) {
      if (!failedWith(error, "Conflict")) throw error;
      await this.decide(asked, type);
    }
  }

  /** Waits until the issuer has signed or failed a request. */
  async outcome(asked: Asked): Promise<CertificateRequest> {
    const { timeout = MINUTE } = this.#options;
    const deadline = later(systemClock.now(), timeout);
    for (;;) {
      const request = await this.read(asked);
      const { status, reason, message = "it has no Ready condition" } = conditionOf(request, "Ready") ?? {};
      if (status === "True" || reason === "Failed" || reason === "Denied") return request;
      if (systemClock.now() > deadline)
        throw new Error(`the request is open after ${timeout} ms: ${message}`);
      await sleep(systemClock, POLL);
    }
  }

  /** Deletes all that was made. */
  async cleanUp(): Promise<void> {
    for (const ref of this.#made) {
      await this.#store.delete(CertificateRequest, ref);
      await this.#store.delete(Secret, ref);
    }
  }
}
