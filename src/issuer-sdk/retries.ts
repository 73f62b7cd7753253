import { type Backoff, backoffDelay } from "../time/backoff.js";
import { later, MINUTE } from "../time/clock.js";
import { causeOf, errorDetails, IssuerError, PendingError, PermanentError } from "./errors.js";
import type { RequestOutcome } from "./request-resource.js";

const RETRY: Backoff = { first: 500, longest: MINUTE };

/** The conditions that belong to the SDK or to an approver, and that an error cannot set. */
const RESERVED_CONDITIONS = ["Ready", "Approved", "Denied", "Failed"];

/** The failed calls to `sign` for one request. */
export interface Attempts {
  readonly count: number;
  /** When the present run of plain errors began. */
  readonly failingSince?: Date;
}

/** What follows from an error: a verdict, which is final unless there is a retry. */
export interface Consequence {
  readonly verdict: RequestOutcome;
  readonly retry?: { readonly at: Date; readonly attempts: Attempts };
}

/** Decides what an error from `sign` means for its request. */
export function afterError(
  error: unknown,
  before: Attempts | undefined,
  { issuer, maxRetryDuration, now }: { issuer: string; maxRetryDuration: number; now: Date },
): Consequence {
  const details = errorDetails(error);
  const condition = RESERVED_CONDITIONS.includes(details.condition?.type ?? "")
    ? undefined
    : details.condition;
  const verdict = (state: "Pending" | "Failed", message: string): RequestOutcome => ({
    state,
    message,
    condition,
  });
  const cause = causeOf(error);
  const count = (before?.count ?? 0) + 1;
  const at = later(now, details.retryAfter ?? backoffDelay(RETRY, count));

  if (error instanceof PermanentError) return { verdict: verdict("Failed", cause) };
  if (error instanceof PendingError) {
    return { verdict: verdict("Pending", cause), retry: { at, attempts: { count } } };
  }
  if (error instanceof IssuerError) {
    return {
      verdict: verdict("Pending", `${issuer} is not Ready: ${cause}`),
      retry: { at, attempts: { count } },
    };
  }

  const failingSince = before?.failingSince ?? now;
  const deadline = later(failingSince, maxRetryDuration);
  if (now >= deadline) return { verdict: verdict("Failed", `Gave up retrying: ${cause}`) };
  return {
    verdict: verdict("Pending", `Signing failed and will be tried again: ${cause}`),
    retry: { at: new Date(Math.min(at.getTime(), deadline.getTime())), attempts: { count, failingSince } },
  };
}
