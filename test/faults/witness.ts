import { createPrivateKey, X509Certificate } from "node:crypto";
import { readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { ConfigMap, Secret, secretText } from "../../src/api/kubernetes/core.js";
import { keyOf } from "../../src/api/object.js";
import { onCleanup } from "../harness/index.js";
import { isLong } from "./chance.js";

/** Whether OpenSSL, by way of Node, finds that a key belongs to a certificate. */
export function isPair(cert, key): boolean {
  try {
    return new X509Certificate(cert).checkPrivateKey(createPrivateKey(key));
  } catch {
    return false;
  }
}

/** Notes what must never happen. */
export class Witness {
  readonly violations: string[] = [];
  served = 0;
  /** How many states of Secrets and bundles have been judged. */
  judged = 0;
  readonly #stop = new AbortController();

  constructor() {
    onCleanup(() => this.stop());
  }

  /** Sees every state that a cluster's Secrets and bundles pass through. */
  watch(store, bundleName: string): void {
    const follow = (kind, selection, isSound) => {
      const judge = ({ type, object }) => {
        if (object) this.judged += 1;
        if (!object || (type !== "deleted" && isSound(object))) return;
        this.violations.push(
          `${kind.kind} ${keyOf(object.metadata)} was ${type === "deleted" ? type : "broken"}`,
        );
      };
      void store.watch(kind, selection, judge, this.#stop.signal);
    };
    follow(Secret, { fields: { type: "kubernetes.io/tls" } }, (secret) =>
      isPair(secretText(secret, "tls.crt"), secretText(secret, "tls.key")),
    );
    follow(ConfigMap, { fields: { "metadata.name": bundleName } }, ({ data }) =>
      data?.["ca.crt"]?.includes("BEGIN CERTIFICATE"),
    );
  }

  /** Keeps reading these Secrets of a state folder in turn, as a server that reloads its files would. */
  async read(folders: string[]): Promise<void> {
    for (let turn = 0; !this.#stop.signal.aborted; turn++) {
      const folder = folders[turn % folders.length];
      const version = () => readlinkSync(join(folder, "..data"));
      try {
        const before = version();
        const [cert, key] = ["tls.crt", "tls.key"].map((name) => readFileSync(join(folder, name), "utf8"));
        if (!isPair(cert, key) && version() === before) this.violations.push(`${folder} was broken`);
      } catch (error) {
        this.violations.push(String(error));
      }
      this.judged += 1;
      await setTimeout(10);
    }
  }

  /** Has clients keep sending `request`, which must always be answered with 200. */
  load(request: () => Promise<{ status: number }>): void {
    for (let client = 0; client < (isLong ? 4 : 1); client++) void this.#keepSending(request);
  }

  async #keepSending(request: () => Promise<{ status: number }>): Promise<void> {
    while (!this.#stop.signal.aborted) {
      const outcome = await request().then(({ status }) => status, String);
      if (outcome === 200) this.served += 1;
      else if (!this.#stop.signal.aborted) this.violations.push(`a served request ended in ${outcome}`);
      await setTimeout(50);
    }
  }

  stop(): void {
    this.#stop.abort();
  }
}
