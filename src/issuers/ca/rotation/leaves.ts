import type { CaPath } from "../../../api/certloom/rotation-record.js";
import { anchorOf } from "../../../api/certloom/rotation-trust.js";
import { Secret, secretText } from "../../../api/kubernetes/core.js";
import { keyOf, type ObjectRef } from "../../../api/object.js";
import {
  type Certificates,
  isIssuedBy,
  isSelfSigned,
  PkiError,
  parseCertificates,
} from "../../../pki/index.js";
import type { Reader } from "../../../runtime/reader.js";
import type { Runtime } from "../../../runtime/runtime.js";
import { inParallel } from "../../../time/in-parallel.js";
import { fingerprintsIn } from "./holder.js";

/** The public part of a TLS Secret. */
export class Leaf {
  readonly chain: Certificates | undefined;
  /** The fingerprints in `ca.crt`, if there is one. */
  readonly roots: ReadonlySet<string> | undefined;

  /** A signature is checked once, however often a rotation looks. */
  readonly #verdicts = new Map<string, boolean>();

  constructor(secret: Secret) {
    const cas = secretText(secret, "ca.crt");
    this.roots = cas ? fingerprintsIn(cas) : undefined;
    try {
      this.chain = parseCertificates(secretText(secret, "tls.crt") ?? "");
    } catch (error) {
      if (!(error instanceof PkiError)) throw error;
    }
  }

  /** Whether its chain ends as one does that `ca` signs, directly or through intermediates. */
  comesFrom(ca: CaPath): boolean {
    const key = ca.map(({ fingerprint }) => fingerprint).join();
    const verdict = this.#verdicts.get(key) ?? endsIn(this.chain ?? [], ca);
    this.#verdicts.set(key, verdict);
    return verdict;
  }
}

function endsIn(chain: Certificates | [], ca: CaPath): boolean {
  const tail = isSelfSigned(anchorOf(ca)) ? ca.slice(0, -1) : ca;
  const start = chain.length - tail.length;
  const signed = chain[start - 1];
  return (
    signed !== undefined &&
    tail.every(({ fingerprint }, index) => chain[start + index]?.fingerprint === fingerprint) &&
    isIssuedBy(signed, ca[0])
  );
}

const READS_AT_ONCE = 16;

/** Reads the Secrets under a CA, and remembers them for as long as it rotates. */
export class Leaves {
  readonly reader: Reader<Secret, Leaf>;
  readonly #remembered = new Map<string, readonly ObjectRef[]>();

  constructor(runtime: Runtime) {
    this.reader = runtime.reader(Secret, (secret) => new Leaf(secret));
  }

  /** The Secrets by key, without those that are gone. */
  async read(issuer: ObjectRef, secrets: readonly ObjectRef[]): Promise<Map<string, Leaf>> {
    this.#remembered.set(keyOf(issuer), secrets);
    const found = new Map<string, Leaf>();
    await inParallel(secrets, READS_AT_ONCE, async (ref) => {
      const leaf = await this.reader.read(ref);
      if (leaf) found.set(keyOf(ref), leaf);
    });
    return found;
  }

  forget(issuer: ObjectRef): void {
    for (const ref of this.#remembered.get(keyOf(issuer)) ?? []) this.reader.forget(ref);
    this.#remembered.delete(keyOf(issuer));
  }
}
