import { isRecord, jsonOf } from "../../api/json.js";
import { StoreError, type StoreFailure } from "../store-error.js";

/** The API server's account of a failure. */
export interface Status {
  code?: number;
  reason?: string;
  message?: string;
  metadata?: { continue?: string };
  details?: { name?: string; causes?: { reason?: string }[] };
}

/** A failure that the API server itself reported. */
export class ApiRefusal extends StoreError {
  readonly code: number;
  /** Whether the server no longer has, or has never had, the moment that a list or watch asked for. */
  readonly lostTrack: boolean;
  /** If that was a list's moment: the token that goes on from the same object, as of now. */
  readonly continueToken: string | undefined;

  constructor(what: string, status: Status) {
    const { code = 500, message = `the API server answered with status ${code}`, details } = status;
    super(failureOf(status), `${what}: ${message}`);
    this.code = code;
    this.continueToken = code === 410 ? status.metadata?.continue : undefined;
    this.lostTrack =
      code === 410 || (details?.causes ?? []).some(({ reason }) => reason === "ResourceVersionTooLarge");
  }
}

/** Faults of the request that the API server reports as its own, with status 500. */
const HOPELESS = /failed to create typed patch object|request is too large|message larger than max/;

function failureOf({ code = 500, reason, message = "", details }: Status): StoreFailure {
  if (code === 404) return details?.name ? "NotFound" : "Unserved";
  if (code === 409) return reason === "AlreadyExists" ? "AlreadyExists" : "Conflict";
  if ([401, 403, 405].includes(code)) return "Forbidden";
  if ([400, 406, 413, 415, 422].includes(code) || HOPELESS.test(message)) return "Invalid";
  return "Unavailable";
}

/** The Status in an answer. Anything else, such as a proxy's error page, tells only its code. */
export function statusIn(code: number, body: string): Status {
  const status = jsonOf(body);
  return isRecord(status) && status.kind === "Status" ? { ...status, code } : { code };
}

/**
 * A message about a Secret, less its data. The API server quotes the whole patched object when a
 * patch does not decode, and an admission webhook may quote what it was sent.
 */
export function withoutSecretData(message: string, sent: object | undefined): string {
  const { data, stringData } = (sent ?? {}) as Record<string, Record<string, unknown> | null | undefined>;
  const values = Object.values({ ...data, ...stringData })
    .filter((value) => typeof value === "string")
    .flatMap((value) => [value, ...Buffer.from(value, "base64").toString().split("\n")])
    .filter((value) => value.length >= 4);

  const unquoted = message
    .replace(/(patch: Invalid value: )"(?:[^"\\]|\\.)*"/g, "$1[withheld]")
    .replace(/&value\.\w+\{.*\}/g, "[withheld]");
  return values.reduce((text, value) => text.replaceAll(value, "[withheld]"), unquoted);
}
