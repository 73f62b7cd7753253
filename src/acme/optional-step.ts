import { AcmeError } from "./acme-error.js";

const TRIES = 3;

/**
 * Makes a request that an Order can do without, and resolves to nothing if it keeps failing. A lost answer is
 * worth asking for again at once. A refusal, or a request to wait, is not.
 */
export async function optionalStep<T>(request: () => Promise<T>): Promise<T | undefined> {
  for (let tries = 0; tries < TRIES; tries++) {
    try {
      return await request();
    } catch (error) {
      if (error instanceof AcmeError && (error.isFinal || error.isRateLimit || error.retryAt)) break;
    }
  }
  return undefined;
}
