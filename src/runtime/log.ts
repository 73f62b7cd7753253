import { destination, type Logger, pino, stdTimeFunctions } from "pino";

export type { Logger };

/** The levels that `--log-level` takes, from the most to the least talkative. */
export const LOG_LEVELS = ["debug", "info", "warn", "error", "silent"] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

/** What a thrown value has to say. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** A log of JSON lines on standard error. */
export function createLog(level: LogLevel = "info"): Logger {
  return pino(
    {
      level,
      base: undefined,
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      // Errors from libraries carry the request that failed, credentials and all: only the message is safe.
      serializers: { err: messageOf, error: messageOf },
    },
    destination({ fd: 2, sync: true }),
  );
}
