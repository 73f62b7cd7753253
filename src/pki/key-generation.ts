import { generateKeyPair, generateKeyPairSync } from "node:crypto";
import { availableParallelism } from "node:os";
import { promisify } from "node:util";
import pLimit from "p-limit";
import { PkiError } from "./pki-error.js";
import { type PrivateKey, toPrivateKey } from "./private-key.js";
import type { KeyAlgorithm, KeySpec } from "./public-key.js";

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

// An RSA key takes a thread of libuv's pool for up to seconds. File access and DNS look-ups share
// that pool, so one thread stays free. The pool belongs to the process, and so does this bound.
const poolSize = Number(process.env.UV_THREADPOOL_SIZE) || 4;
const rsaSlots = pLimit(Math.max(1, Math.min(availableParallelism(), poolSize - 1)));

function generatePair({ algorithm, size }: KeySpec, signal?: AbortSignal) {
  // A key on a curve costs less than handing the job to another thread would.
  if (algorithm === "Ed25519") return generateKeyPairSync("ed25519");
  if (algorithm === "ECDSA") return generateKeyPairSync("ec", { namedCurve: `P-${size}` });
  return rsaSlots(() => {
    signal?.throwIfAborted();
    return generate("rsa", { modulusLength: size });
  });
}

/** Makes a key. RSA keys are made off the main thread, and `signal` drops a job that still waits for its turn. */
export async function generateKey(spec: KeySpec, signal?: AbortSignal): Promise<PrivateKey> {
  const { privateKey } = await generatePair(spec, signal);
  return toPrivateKey(privateKey);
}
