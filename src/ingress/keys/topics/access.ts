import type { Backend } from "../../model/backend.js";
import { type Context, type Key, key, type Topic, type ValueType } from "../key.js";
import { addFile } from "../plain-file.js";
import { integer, ipRange, listOf, token } from "../values.js";

const rangeOrException: ValueType<string> = {
  expects: `${ipRange.expects}, with ! before an exception`,
  parse: (text) => (ipRange.parse(text.replace(/^!/, "")) ? text : undefined),
};

const size: ValueType<number> = {
  expects: "a size such as 512k, 10m or 1g, or unlimited",
  parse(text) {
    if (text === "unlimited") return 0;
    const [, amount, unit = ""] = /^(\d{1,12})([kmg]?)$/.exec(text.toLowerCase()) ?? [];
    return amount ? Number(amount) * 1024 ** ["", "k", "m", "g"].indexOf(unit) : undefined;
  },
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
  oldAllow: ranges("whitelist", "The same, unless that is set."),
  deny: ranges("denylist", "Addresses and ranges that are kept out. One after `!` is an exception."),
  header: key({
    name: "allowlist-source-header",
    scope: "path",
    type: token,
    guards: true,
    meaning: "A header whose last address those lists judge, in the place of the client's.",
  }),
  connections: key({
    name: "limit-connections",
    scope: "backend",
    type: integer(),
    meaning: "How many requests or TCP connections one address may have open. More get 429.",
  }),
  rate: key({
    name: "limit-rps",
    scope: "backend",
    type: integer(),
    meaning: "How many of them one address may begin in a second.",
  }),
  unlimited: key({
    name: "limit-whitelist",
    scope: "backend",
    type: listOf(ipRange),
    meaning: "Addresses and ranges that those two limits spare.",
  }),
  bodySize: key({
    name: "proxy-body-size",
    scope: "path",
    type: size,
    meaning:
      "The longest body that a request may announce, such as `10m`, or `unlimited`. A longer one gets 413.",
  }),
};

/** A condition on an address. The ranges are in a file, since a line holds only 64 words. */
function isAmong(sample: string, list: readonly string[], backend: Backend, context: Context): string {
  return `{ ${sample} -m ip -f ${addFile(backend, `${list.join("\n")}\n`, context)} }`;
}

/** The conditions under which the lists turn a client away. */
function exclusions(backend: Backend, context: Context): string[] {
  const { settings } = context;
  const header = backend.mode === "http" && settings.get(keys.header);
  const sample = header ? `req.hdr_ip(${header},-1)` : "src";
  const testsOf = (list: readonly string[] = []): (string | undefined)[] => {
    const rules = list.filter((range) => !range.startsWith("!"));
    const exceptions = list.filter((range) => range.startsWith("!")).map((range) => range.slice(1));
    return [rules, exceptions].map((part) =>
      part.length > 0 ? isAmong(sample, part, backend, context) : undefined,
    );
  };

  const [allowed, notAllowed] = testsOf(settings.get(keys.allow) ?? settings.get(keys.oldAllow));
  const [denied, notDenied] = testsOf(settings.get(keys.deny));
  const denial =
    denied || notDenied ? [denied, notDenied && `!${notDenied}`].filter(Boolean).join(" ") : undefined;
  return [allowed && `!${allowed}`, notAllowed, denial].filter((condition) => condition !== undefined);
}

function addLimits(backend: Backend, context: Context): void {
  const { settings } = context;
  const limits = Object.entries({
    sc1_conn_cur: settings.get(keys.connections),
    sc1_conn_rate: settings.get(keys.rate),
  }).filter(([, most]) => most);
  if (limits.length === 0) return;

  const spared = settings.get(keys.unlimited);
  const unlessSpared = spared?.length ? ` unless ${isAmong("src", spared, backend, context)}` : "";
  const [rule, refusal] =
    backend.mode === "http" ? ["http-request", "deny deny_status 429"] : ["tcp-request content", "reject"];
  backend.lines.settings.push("stick-table type ipv6 size 200k expire 5m store conn_cur,conn_rate(1s)");
  backend.lines.answer.push(
    `${rule} track-sc1 src${unlessSpared}`,
    ...limits.map(([counter, most]) => `${rule} ${refusal} if { ${counter} gt ${most} }`),
  );
}

export const access: Topic = {
  title: "Addresses and limits",
  keys: Object.values(keys),

  backend(backend, context) {
    const refusal = backend.mode === "http" ? "http-request deny" : "tcp-request content reject";
    backend.lines.answer.push(
      ...exclusions(backend, context).map((condition) => `${refusal} if ${condition}`),
    );
    addLimits(backend, context);

    const longest = backend.mode === "http" && context.settings.get(keys.bodySize);
    if (longest)
      backend.lines.guard.push(`http-request deny deny_status 413 if { req.body_size gt ${longest} }`);
  },
};
