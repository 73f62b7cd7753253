import type { Addresses } from "../../model/policies.js";
import { type Key, key, type Topic, type ValueType } from "../key.js";
import { ipRange, listOf, token, wholeNumber } from "../values.js";

const rangeOrException: ValueType<string> = {
  expects: `${ipRange.expects}, with ! before an exception`,
  parse: (text) => (ipRange.parse(text.replace(/^!/, "")) ? text : undefined),
};

function ranges(name: string, meaning: string): Key<string[]> {
  return key({
    name: `${name}-source-range`,
    scope: "path",
    type: listOf(rangeOrException),
    guards: true,
    meaning,
  });
}

const keys = {
  allow: ranges("allowlist", "The only addresses and ranges that are let in. One after `!` is an exception."),
  oldAllow: ranges("whitelist", "Used if `allowlist-source-range` is not set."),
  deny: ranges("denylist", "Addresses and ranges that are kept out. One after `!` is an exception."),
  header: key({
    name: "allowlist-source-header",
    scope: "path",
    type: token,
    guards: true,
    meaning:
      "The allowlist and the denylist check the last address in this header, and not the client's address.",
  }),
  connections: key({
    name: "limit-connections",
    scope: "backend",
    type: wholeNumber(),
    meaning: "How many requests or TCP connections one address may have open. More get 429.",
  }),
  rate: key({
    name: "limit-rps",
    scope: "backend",
    type: wholeNumber(),
    meaning: "How many requests or TCP connections one address may begin in a second.",
  }),
  unlimited: key({
    name: "limit-whitelist",
    scope: "backend",
    type: listOf(ipRange),
    meaning: "Addresses and ranges to which `limit-connections` and `limit-rps` do not apply.",
  }),
};

function addressesOf(list: readonly string[] | undefined): Addresses | undefined {
  return (
    list && {
      ranges: list.filter((range) => !range.startsWith("!")),
      except: list.filter((range) => range.startsWith("!")).map((range) => range.slice(1)),
    }
  );
}

export const access: Topic = {
  title: "Addresses and limits",
  keys: Object.values(keys),

  backend({ mode, policies }, { settings }) {
    const addressHeader = mode === "http" ? settings.get(keys.header) : undefined;
    const allow = addressesOf(settings.get(keys.allow) ?? settings.get(keys.oldAllow));
    const deny = addressesOf(settings.get(keys.deny));
    if (allow || deny) policies.push({ type: "access", allow, deny, addressHeader });

    const atOnce = settings.get(keys.connections);
    const perSecond = settings.get(keys.rate);
    if (atOnce || perSecond)
      policies.push({
        type: "rateLimit",
        atOnce,
        perSecond,
        exempt: settings.get(keys.unlimited),
        status: 429,
      });
  },
};
