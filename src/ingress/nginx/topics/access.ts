import type { ValueType } from "../../keys/key.js";
import { listOf, oneLine, oneOf, urlPath } from "../../keys/values.js";
import { regexText } from "../../model/patterns.js";
import type { Access, Guard, Policy } from "../../model/policies.js";
import { type AnnotationTopic, annotation, type RouteContext } from "../annotation.js";
import { ranges } from "../values.js";
import { basicAuthKeys, basicAuthOf } from "./basic-auth.js";
import { externalAuthOf } from "./external-auth.js";

const someRanges: ValueType<string[]> = {
  expects: ranges.expects,
  parse: (text) => (ranges.parse(text)?.length ? ranges.parse(text) : undefined),
};

/** Keys of a `map` of nginx's, as regular expressions. */
const mapKeys = listOf<string>({
  expects: "a text, or a regular expression after ~ or ~*",
  parse(text) {
    const [, mark, rest = ""] =
      /^(~\*?)?(.+)$/.exec(oneLine.parse(text.replace(/^"(.*)"$/, "$1")) ?? "") ?? [];
    if (!rest) return undefined;
    return mark ? `${mark === "~*" ? "(?i)" : ""}${rest}` : `(?i)^${regexText(rest)}$`;
  },
});

const everywhere = { scope: "backend", guards: true } as const;
const global = { scope: "global", guards: true } as const;

const keys = {
  allow: annotation(
    "allowlist-source-range",
    someRanges,
    "The only addresses and ranges that are let in. Its older name `whitelist-source-range` works too.",
    { ...everywhere, takesEmpty: true },
  ),
  deny: annotation("denylist-source-range", ranges, "Addresses and ranges that get 403.", everywhere),
  satisfy: annotation(
    "satisfy",
    oneOf("all", "any"),
    "With `any`, one of the allow list, the password and `auth-url` is enough.",
    { default: "all" },
  ),
  blocked: annotation("block-cidrs", ranges, "Ranges that get 403 on every path.", global),
  agents: annotation("block-user-agents", mapKeys, "Values of `User-Agent` that get 403.", global),
  referers: annotation("block-referers", mapKeys, "Values of `Referer` that get 403.", global),
  open: annotation("no-auth-locations", listOf(urlPath), "Paths that need no authentication.", {
    scope: "global",
  }),
};

/** The guards that go by the client's address. They hold for TCP and for ACME solvers too. */
export function addressGuardsOf({ settings }: RouteContext): { listed?: Access; blocked?: Access } {
  const [allowed, denied, blocked] = [keys.allow, keys.deny, keys.blocked].map((key) => {
    const found = settings.get(key);
    return found?.length ? { ranges: found } : undefined;
  });
  return {
    listed: (allowed || denied) && { type: "access", allow: allowed, deny: denied },
    blocked: blocked && { type: "access", deny: blocked },
  };
}

function blockedHeaders({ settings }: RouteContext): Policy[] {
  return Object.entries({ "User-Agent": keys.agents, Referer: keys.referers }).flatMap(([name, key]) => {
    const patterns = settings.get(key);
    return patterns ? [{ type: "blockedHeader", name, patterns } as const] : [];
  });
}

export const nginxAccess: AnnotationTopic = {
  title: "Addresses and passwords",
  annotations: [...Object.values(keys), ...basicAuthKeys],

  apply({ policies }, context) {
    const { settings, location } = context;
    const { listed, blocked } = addressGuardsOf(context);
    const isOpen = settings.get(keys.open)?.some((start) => location.path.startsWith(start));
    const [password, service] = isOpen ? [] : [basicAuthOf(context), externalAuthOf(context)];
    policies.push(...(blocked ? [blocked] : []), ...blockedHeaders(context));

    const guards: Guard[] = [listed, password, service].filter((guard) => guard !== undefined);
    // A deny list can only refuse clients, never admit them. So it stays a separate guard, outside `anyOf`.
    const admitting = guards.filter((guard) => guard.type !== "access" || guard.allow);
    if (settings.get(keys.satisfy) === "any" && admitting.length > 1) {
      policies.push(
        { type: "anyOf", guards: admitting },
        ...guards.filter((guard) => !admitting.includes(guard)),
      );
      // A client that is admitted without asking the service must not be able to forge the service's headers.
      const remove = service?.passedHeaders.filter((name) => typeof name === "string");
      if (remove) policies.push({ type: "requestHeaders", beforeAuthentication: true, remove });
    } else {
      policies.push(...guards);
    }
    const isOwn = (name: unknown): boolean => /^authorization$/i.test(String(name));
    const setsItsOwn = policies.some(
      (policy) => policy.type === "requestHeaders" && policy.set?.some(([name]) => isOwn(name)),
    );
    if (password && !setsItsOwn && !service?.passedHeaders.some(isOwn))
      policies.push({ type: "requestHeaders", remove: ["Authorization"] });
  },
};
