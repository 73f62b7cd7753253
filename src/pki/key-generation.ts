import { generateKeyPair, generateKeyPairSync } from "node:crypto";
import { availableParallelism } from "node:os";
import { promisify } from "node:util";
import { FairLimit } from "../concurrency/fair-limit.js";
import type { QueuePosition } from "../concurrency/fair-line.js";
import { PkiError } from "./pki-error.js";
import { type PrivateKey, parsePrivateKey, toPrivateKey } from "./private-key.js";
import type { KeyAlgorithm, KeySpec } from "./public-key.js";
import { generateRsaInProcess } from "./rsa-process.js";

const generate = promisify(generateKeyPair);

/** Fills in cert-manager's defaults (RSA 2048, ECDSA 256) and refuses sizes that it refuses. */
export function keySpec(wanted: { algorithm?: KeyAlgorithm; size?: number } = {}): KeySpec {
  const algorithm = wanted.algorithm ?? "RSA";
  if (algorithm === "Ed25519") return { algorithm, size: 256 };

  const size = wanted.size || (algorithm === "RSA" ? 2048 : 256);
  if (algorithm === "RSA" && (size < 2048 || size > 8192)) {
    throw new PkiError(`the size of an RSA key must be from 2048 to 8192, not ${size}`);
  }
  if (algorithm === "ECDSA" && ![256, 384, 521].includes(size)) {
    throw new PkiError(`the size of an ECDSA key must be 256, 384 or 521, not ${size}`);
  }
  return { algorithm, size };
}

const cores = availableParallelism();
const poolSize = Number(process.env.UV_THREADPOOL_SIZE) || 4;
const slots = (most: number): FairLimit => new FairLimit(Math.max(1, Math.floor(most)));

// Each range of key sizes has its own concurrency limit, so a key never waits for a much slower one. The
// limits are global, because the whole process shares the cores and the thread pool.
/** Threads of libuv's pool. File access and DNS look-ups share that pool, so one thread stays free. */
const usualKeys = slots(Math.min(cores, poolSize - 1));
/** Child processes, for keys of up to 4096 bits, which take seconds. */
const largeKeys = slots(Math.min(cores, 4));
/** Child processes, for keys that can take minutes. They leave half the cores to all other work. */
const hugeKeys = slots(Math.min(cores / 2, 2));

/** Whether such a key takes seconds or minutes to make. */
export function isSlowKey({ algorithm, size }: KeySpec): boolean {
  return algorithm === "RSA" && size > 2048;
}

/**
 * Generates a key. RSA keys are queued by `place` and generated off the main thread. `signal` cancels a key
 * that is still queued, and stops a slow one that is being generated.
 */
export async function generateKey(
  spec: KeySpec,
  signal?: AbortSignal,
  place: QueuePosition = { tenant: "", priority: "ordinary" },
): Promise<PrivateKey> {
  const { algorithm, size } = spec;
  // Generating an elliptic-curve key is faster than handing the job to another thread.
  if (algorithm === "Ed25519") return toPrivateKey(generateKeyPairSync("ed25519").privateKey);
  if (algorithm === "ECDSA")
    return toPrivateKey(generateKeyPairSync("ec", { namedCurve: `P-${size}` }).privateKey);

  if (isSlowKey(spec)) {
    const limit = size > 4096 ? hugeKeys : largeKeys;
    return parsePrivateKey(await limit.run(place, () => generateRsaInProcess(size, signal), signal));
  }
  const { privateKey } = await usualKeys.run(place, () => generate("rsa", { modulusLength: size }), signal);
  return toPrivateKey(privateKey);
}
