import { type Dispatcher, request } from "undici";
import type { z } from "zod";
import { jsonOf } from "../../../api/json.js";
import { Outbound } from "../../../network/outbound.js";
import { retryTime } from "../../../time/backoff.js";
import { later, MINUTE, SECOND } from "../../../time/clock.js";
import { type ProviderContext, ThrottledError } from "./provider.js";

const TIMEOUT = 30 * SECOND;
const LARGEST_REPLY = 4 * 1024 * 1024;
const LONGEST_EXPLANATION = 500;

/** The connections to all DNS services. */
export const dispatcher = new Outbound({
  headersTimeout: TIMEOUT,
  bodyTimeout: TIMEOUT,
  maxResponseSize: LARGEST_REPLY,
});

/** An answer other than success. */
export interface ProviderRefusal {
  readonly status: number;
  readonly body: unknown;
  header(name: string): string | undefined;
}

/** What is particular to one service's API. */
export interface ProviderApi {
  readonly name: string;
  /** What every path is appended to. */
  readonly url: string;
  readonly headers?: Readonly<Record<string, string>>;
  /** Finds the service's own words in the body of a refusal. No other part of a body is ever shown. */
  readonly explanation: z.ZodType<string>;
  /** When a rate limit ends, where HTTP 429 and `Retry-After` do not tell. */
  throttledUntil?(refusal: ProviderRefusal, now: Date): Date | undefined;
}

/** The parts of a request that not all have. */
export interface HttpCall {
  readonly query?: Readonly<Record<string, string | number | undefined>>;
  readonly headers?: Readonly<Record<string, string>>;
  readonly json?: object;
  readonly form?: Readonly<Record<string, string>>;
}

/** A service's refusal of one request. */
class ApiError extends Error {
  constructor(
    message: string,
    readonly refusal: ProviderRefusal,
  ) {
    super(message);
  }
}

/** Whether `error` is a refusal with one of these HTTP statuses. */
export function refusedWith(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.refusal.status);
}

/** For `catch`: what is not there needs no reading and no deleting. */
export function unlessMissing(error: unknown): undefined {
  if (!refusedWith(error, 404)) throw error;
}

/** A template for a URL's path, in which each value stays one segment. */
export function path(fixed: TemplateStringsArray, ...values: (string | number)[]): string {
  const segments = values.map((value) => {
    if (/^\.*$/.test(String(value))) throw new Error(`"${value}" is not a name`);
    return encodeURIComponent(value);
  });
  return String.raw({ raw: fixed }, ...segments);
}

/** JSON over HTTP to one service. It follows no redirect. */
export class HttpApi {
  readonly #service: ProviderApi;
  readonly #context: Pick<ProviderContext, "clock" | "signal">;

  constructor(service: ProviderApi, context: Pick<ProviderContext, "clock" | "signal">) {
    this.#service = service;
    this.#context = context;
  }

  /** Makes a request, and checks the answer against `schema`. */
  async read<T>(
    method: Dispatcher.HttpMethod,
    target: string,
    schema: z.ZodType<T>,
    call?: HttpCall,
  ): Promise<T> {
    const result = schema.safeParse(await this.send(method, target, call));
    if (result.success) return result.data;
    throw new Error(`${this.#service.name} gave an answer to ${method} ${target} that is not of its API`);
  }

  /** Makes a request. Anything but success is thrown. */
  async send(method: Dispatcher.HttpMethod, target: string, call: HttpCall = {}): Promise<unknown> {
    const { name, explanation, throttledUntil } = this.#service;
    const answer = await this.#exchange(method, target, call);
    if (answer.status < 300) return answer.body;

    const words = explanation.safeParse(answer.body).data?.slice(0, LONGEST_EXPLANATION);
    const message = `${name} refused ${method} ${target} with HTTP ${answer.status}${words ? `: ${words}` : ""}`;
    const now = this.#context.clock.now();
    const asked = [429, 503].includes(answer.status)
      ? retryTime(answer.header("retry-after"), now)
      : undefined;
    const retryAt = asked ?? throttledUntil?.(answer, now) ?? (answer.status === 429 && later(now, MINUTE));
    throw retryAt ? new ThrottledError(message, retryAt) : new ApiError(message, answer);
  }

  async #exchange(method: Dispatcher.HttpMethod, target: string, call: HttpCall): Promise<ProviderRefusal> {
    const { query = {}, json, form } = call;
    const url = new URL(this.#service.url.replace(/\/+$/, "") + target);
    for (const [name, value] of Object.entries(query)) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }
    const type = form ? "application/x-www-form-urlencoded" : json && "application/json";

    try {
      const { statusCode, headers, body } = await request(url, {
        method,
        dispatcher,
        signal: this.#context.signal,
        headers: {
          "user-agent": "certloom",
          "content-type": type,
          ...this.#service.headers,
          ...call.headers,
        },
        body: form ? String(new URLSearchParams(form)) : JSON.stringify(json),
      });
      return {
        status: statusCode,
        body: jsonOf(await body.text()),
        header: (name) => [headers[name]].flat()[0],
      };
    } catch (cause) {
      const { message, code } = cause as NodeJS.ErrnoException;
      throw new Error(`Cannot reach ${this.#service.name} at ${url.origin}: ${message || code}`, { cause });
    }
  }
}
