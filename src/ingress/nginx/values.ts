import { SECOND } from "../../time/clock.js";
import type { ValueType } from "../keys/key.js";
import { ipRange, listOf, matching, wholeNumber } from "../keys/values.js";

/** Any text, of any number of lines. */
export const anyText: ValueType<string> = { expects: "text", parse: (text) => text };

export const onOrOff: ValueType<boolean> = {
  expects: "on or off",
  parse: (text) => (/^(on|off)$/.test(text) ? text === "on" : undefined),
};

/** A number of seconds, read as milliseconds. */
export const seconds: ValueType<number> = {
  expects: "a whole number of seconds, without a unit",
  // HAProxy counts up to 24 days, and people write more to mean no limit.
  parse: (text) => (/^\d+$/.test(text) ? Math.min(Number(text) * SECOND, 2 ** 31 - 1) : undefined),
};

export const size: ValueType<number> = {
  expects: "a size such as 512k, 8m or 1g",
  parse(text) {
    const [, amount, unit = ""] = /^(\d{1,15})([kmg]?)$/i.exec(text) ?? [];
    const bytes = Number(amount) * 1024 ** ["", "k", "m", "g"].indexOf(unit.toLowerCase());
    return amount ? Math.min(bytes, Number.MAX_SAFE_INTEGER) : undefined;
  },
};

export const nameOfObject = matching(/^([a-z0-9-]+\/)?[a-z0-9.-]+$/, "NAME or NAMESPACE/NAME");

export const word = matching(/^[!-~]+$/, "text without blanks");

export const ranges = listOf(ipRange);

export const errorStatus = wholeNumber(400, 599);

export const cipherList = matching(/^[\w:+!@=.-]+$/, "OpenSSL's names of ciphers, with colons between them");
