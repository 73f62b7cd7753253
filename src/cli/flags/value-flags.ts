import { isIP } from "node:net";
import { Option } from "commander";
import { commaList } from "../../api/text-values.js";
import { parseDuration } from "../../time/duration.js";
import { flagValue } from "../exit.js";

/** A flag that takes a length of time such as `90s`. Its value is in milliseconds. */
export function durationFlag(name: string, description: string, byDefault?: string): Option {
  const option = new Option(`--${name} <duration>`, description).argParser(flagValue(parsePositiveDuration));
  return byDefault === undefined ? option : option.default(parseDuration(byDefault), byDefault);
}

/** A flag that takes a list with commas. Given twice, its lists are joined. */
export function listFlag(name: string, description: string, byDefault = ""): Option {
  const initial = commaList(byDefault);
  return new Option(`--${name} <list>`, description)
    .default(initial, byDefault || "none")
    .argParser((text: string, earlier: string[]) => [
      ...(earlier === initial ? [] : earlier),
      ...commaList(text),
    ]);
}

/** A flag that takes a TCP port. */
export function portFlag(name: string, description: string, byDefault: number): Option {
  return new Option(`--${name} <port>`, description).argParser(flagValue(parsePort)).default(byDefault);
}

/** A flag that takes an IP address. */
export function addressFlag(name: string, description: string): Option {
  return new Option(`--${name} <ip>`, description).argParser(flagValue(parseAddress));
}

function parseAddress(text: string): string {
  if (!isIP(text)) throw new Error("It must be an IP address, without a port.");
  return text;
}

function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) < 1 || Number(text) > 65535)
    throw new Error("It must be from 1 to 65535.");
  return Number(text);
}

function parsePositiveDuration(text: string): number {
  const duration = parseDuration(text);
  if (duration <= 0) throw new Error("It must be longer than zero.");
  return duration;
}
