import { X509Certificate } from "node:crypto";
import { expect } from "vitest";
import { Certificate } from "../../src/api/cert-manager/certificate.js";
import { caIssuer, certificate, slowCertificates, tenant } from "../certificates/objects.js";
import { eventually } from "../harness/index.js";

/** A tenant of its own, by which a run sees that work goes on. */
export class Progress {
  #checks = 0;
  #flood = [];

  constructor(
    readonly t,
    readonly flooder,
    readonly patience,
  ) {}

  static async start(cluster, ca, patience) {
    // It renews by its timer, every six seconds.
    const due = certificate("due", { duration: "1m", renewBefore: "54s" });
    const t = await tenant(cluster, [...caIssuer(ca), due]);
    return new Progress(t, await tenant(cluster, caIssuer(ca)), { ...patience, interval: 200 });
  }

  /** Waits until a new Certificate has been issued, and one that has fallen due has been renewed. */
  async goesOn(when: string): Promise<void> {
    const name = `new-${++this.#checks}`;
    const serial = async (secret) => {
      const found = await this.t.secret(secret);
      expect(found, `Secret ${secret} is issued ${when}`).toBeDefined();
      return new X509Certificate(found.text["tls.crt"]).serialNumber;
    };
    const before = await eventually(() => serial("due"), this.patience);
    await eventually(() => this.t.apply([certificate(name)]), this.patience);
    await eventually(async () => {
      await serial(name);
      expect(await serial("due"), `a due Certificate is renewed ${when}`).not.toBe(before);
    }, this.patience);
  }

  /** Has another tenant ask for keys that take minutes. */
  async startFlood(): Promise<void> {
    this.#flood = slowCertificates(40);
    await this.flooder.apply(this.#flood);
  }

  async endFlood(): Promise<void> {
    for (const { metadata } of this.#flood.splice(0)) await this.flooder.remove(Certificate, metadata.name);
  }

  /** Ends the renewals, so that the cluster can come to rest. */
  async end(): Promise<void> {
    await this.t.remove(Certificate, "due");
  }
}
