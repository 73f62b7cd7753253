/** Why a store refused. After `Unavailable`, a write may or may not have landed. */
export type StoreFailure =
  "NotFound" | "AlreadyExists" | "Conflict" | "Invalid" | "Forbidden" | "Unserved" | "Unavailable";

/** A failed call to a store. Its message never holds the data of a Secret. */
export class StoreError extends Error {
  override readonly name = "StoreError";
  readonly reason: StoreFailure;

  constructor(reason: StoreFailure, message: string, options?: ErrorOptions) {
    super(message, options);
    this.reason = reason;
  }
}

/** Whether `error` is a store's refusal for one of `reasons`. */
export function failedWith(error: unknown, ...reasons: StoreFailure[]): error is StoreError {
  return error instanceof StoreError && reasons.includes(error.reason);
}
