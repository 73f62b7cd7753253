import type { Condition } from "../api/condition.js";
import { messageOf } from "../runtime/log.js";

/** What an error from `check` or `sign` can carry beside its message. */
export interface IssuerErrorOptions extends ErrorOptions {
  /** The reason of the issuer's Ready condition, in place of `Pending` or `Failed`. */
  readonly reason?: string;
  /** A condition of your own to set on the object that was being checked or signed. */
  readonly condition?: Pick<Condition, "type" | "status" | "reason" | "message">;
  /** Milliseconds until the next try, in place of the usual backoff. */
  readonly retryAfter?: number;
  /** For a `PendingError` from `sign`: the wait is too short to be worth a write, so nothing is shown. */
  readonly quiet?: boolean;
}

/** The details of `IssuerErrorOptions`, as an error holds them. */
export abstract class DetailedError extends Error {
  readonly details: IssuerErrorOptions;

  constructor(message: string, options: IssuerErrorOptions = {}) {
    super(message, options);
    this.details = options;
  }
}

/** Treated like any plain `Error`: tried again, from `sign` until `maxRetryDuration` has passed. */
export class RetryableError extends DetailedError {
  override readonly name = "RetryableError";
}

/** The CA is still at work. `sign` is called again, for as long as it takes. */
export class PendingError extends DetailedError {
  override readonly name = "PendingError";
}

/** Trying again cannot help. A request fails now; an issuer waits until its spec, or a Secret it read, changes. */
export class PermanentError extends DetailedError {
  override readonly name = "PermanentError";
}

/** The fault is the issuer's. It turns not Ready and is checked again, and the request waits for it. */
export class IssuerError extends DetailedError {
  override readonly name = "IssuerError";
}

/** What `error` carries, whatever was thrown. */
export function errorDetails(error: unknown): IssuerErrorOptions {
  return error instanceof DetailedError ? error.details : {};
}

const LONGEST_MESSAGE = 2000;

/** The text of whatever was thrown, short enough for a condition. */
export function causeOf(error: unknown): string {
  return messageOf(error).slice(0, LONGEST_MESSAGE);
}
