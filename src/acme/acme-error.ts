import type { AcmeProblem } from "./messages.js";

const ERROR_NAMESPACE = "urn:ietf:params:acme:error:";
const LONGEST_TEXT = 2000;

/** A problem document as one line: the server's own words, then the problem's type. */
export function problemText({ type, detail, subproblems }: AcmeProblem): string {
  const details = (subproblems ?? []).map((part) =>
    [part.identifier?.value, part.detail].filter(Boolean).join(": "),
  );
  const text = [detail ?? "no detail given", ...details].join("; ").slice(0, LONGEST_TEXT);
  return type ? `${text} (${type})` : text;
}

/** An ACME server's refusal. */
export class AcmeError extends Error {
  override readonly name = "AcmeError";
  readonly status: number;
  /** The problem's type without its namespace, such as `badNonce`. */
  readonly type: string | undefined;
  /** The time before which the server does not want to be asked again. */
  readonly retryAt: Date | undefined;

  constructor(status: number, problem: AcmeProblem, retryAt?: Date) {
    super(problemText(problem));
    this.status = status;
    this.type = problem.type?.replace(ERROR_NAMESPACE, "");
    this.retryAt = retryAt;
  }

  /** Whether the server wants fewer requests. */
  get isRateLimit(): boolean {
    return this.status === 429 || this.type === "rateLimited";
  }

  /**
   * Whether the same request would be refused again. An error page without a problem type comes from
   * something in front of the server, and says nothing about the request, unless it is a 404.
   */
  get isFinal(): boolean {
    if (this.isRateLimit || this.type === "badNonce" || this.status === 408) return false;
    return this.status >= 400 && this.status < 500 && (this.type !== undefined || this.status === 404);
  }
}

/** Whether `error` is a refusal that trying again will not change. */
export function isFinalRefusal(error: unknown): error is AcmeError {
  return error instanceof AcmeError && error.isFinal;
}
