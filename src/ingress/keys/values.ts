import { isIP } from "node:net";
import { booleanOf } from "../../api/text-values.js";
import { DAY, HOUR, MINUTE, SECOND } from "../../time/clock.js";
import type { ValueType } from "./key.js";

/** Text that matches a pattern. */
export function matching(pattern: RegExp, expects: string): ValueType<string> {
  return { expects, parse: (text) => (pattern.test(text) ? text : undefined) };
}

/** One of some words, in any case. */
export function oneOf<const T extends string>(...words: T[]): ValueType<T> {
  return {
    expects: `one of ${words.join(", ")}`,
    parse: (text) => words.find((word) => word.toLowerCase() === text.toLowerCase()),
  };
}

/** A whole number within bounds. */
export function wholeNumber(least = 0, most = 2 ** 31 - 1): ValueType<number> {
  return {
    expects: `a whole number from ${least} to ${most}`,
    parse: (text) =>
      /^-?\d+$/.test(text) && Number(text) >= least && Number(text) <= most ? Number(text) : undefined,
  };
}

/** Values with commas or line breaks between them. */
export function listOf<T>(item: ValueType<T>, separator = /[,\n]/): ValueType<T[]> {
  return {
    expects: `a list in which each is ${item.expects}`,
    parse(text) {
      const texts = text.split(separator).map((part) => part.trim());
      const items = texts.filter(Boolean).map((part) => item.parse(part));
      return items.every((parsed) => parsed !== undefined) ? items : undefined;
    },
  };
}

export const boolean: ValueType<boolean> = { expects: "true or false", parse: booleanOf };

export const port = wholeNumber(1, 65535);

export const oneLine = matching(/^\P{Cc}*$/u, "one line of text");

/** Lines, trimmed, without the empty ones. */
export const lines = listOf(matching(/^[\t\P{Cc}]*$/u, "a line of text"), /\r?\n/);

export const hostname = matching(/^(?=.{1,253}$)(\*\.)?[\w-]+(\.[\w-]+)*$/, "a host name");

export const ipAddress: ValueType<string> = {
  expects: "an IP address",
  parse: (text) => (isIP(text) && !text.includes("%") ? text : undefined),
};

const UNITS: Record<string, number> = { us: 0.001, ms: 1, s: SECOND, m: MINUTE, h: HOUR, d: DAY };

/** A length of time as HAProxy writes it, read as milliseconds. */
export const time: ValueType<number> = {
  expects: "a time of at most 24d, such as 500ms, 30s or 5m",
  parse(text) {
    const [, amount, unit = "ms"] = /^(\d+)(us|ms|s|m|h|d)?$/.exec(text) ?? [];
    const milliseconds = Math.ceil(Number(amount) * (UNITS[unit] ?? 1));
    return milliseconds < 2 ** 31 ? milliseconds : undefined;
  },
};

/** The name of a Secret, or a file of the operator's. */
export const secretName = matching(
  /^((secret:\/\/)?([a-z0-9-]+\/)?[a-z0-9.-]+|file:\/\/\/\P{Cc}+)$/u,
  "NAME, NAMESPACE/NAME or file:///PATH",
);

/** The name of a header or a cookie. */
export const token = matching(/^\w[\w.-]*$/, "a name of letters, digits, dots and dashes");

export const urlPath = matching(/^\/[!-~]*$/, "a path that begins with /");

export const location = matching(/^(\/|https?:\/\/)[!-~]*$/i, "a URL or a path, without blanks");

export const redirectCode: ValueType<number> = {
  expects: "one of 301, 302, 303, 307, 308",
  parse: (text) => (/^30[12378]$/.test(text) ? Number(text) : undefined),
};

/** An address to listen on. */
export const bindAddress = matching(/^(\*|[\d.]+|\[?[\da-f:.]+\]?)$/i, "an IP address");

export const ipRange: ValueType<string> = {
  expects: "an IP address or a range such as 10.0.0.0/8",
  parse(text) {
    const [, address = "", bits = "0"] = /^([\da-f:.]+)(?:\/(\d+))?$/i.exec(text) ?? [];
    const version = isIP(address);
    return version && Number(bits) <= (version === 4 ? 32 : 128) ? text : undefined;
  },
};

/** Headers, one a line. */
export const headerLines = listOf<readonly [name: string, value: string]>(
  {
    expects: "a line such as NAME: VALUE",
    parse(text) {
      const [, name, value] = /^(\w[\w.-]*)(?:\s*:\s*|\s+)([\t\P{Cc}]*)$/u.exec(text) ?? [];
      return name === undefined || value === undefined ? undefined : [name, value];
    },
  },
  /\n/,
);

/** Words with blanks between them, which together match a pattern. */
export function words(option: RegExp, expects: string): ValueType<string[]> {
  const whole = new RegExp(`^((${option.source})( |$))+$`);
  return {
    expects,
    parse(text) {
      const parts = text.split(/\s+/);
      return whole.test(parts.join(" ")) ? parts : undefined;
    },
  };
}
