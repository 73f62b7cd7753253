import { InvalidArgumentError } from "commander";

/** The exit statuses that scripts rely on. */
export const EXIT = { ok: 0, notWell: 1, wrongCall: 2 } as const;

/** The call itself is wrong: the program says so and exits with 2. Any other error exits with 1. */
export class UsageError extends Error {}

/** Makes a flag's parser out of one that throws, so that the message names the flag. */
export function flagValue<T>(parse: (text: string) => T): (text: string) => T {
  return (text) => {
    try {
      return parse(text);
    } catch (error) {
      throw new InvalidArgumentError(error instanceof Error ? error.message : String(error));
    }
  };
}
