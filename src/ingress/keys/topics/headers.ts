import type { Header, HeaderChanges, RequestHeaders } from "../../model/policies.js";
import { templateOf, withServiceNames } from "../formats.js";
import { type Context, type Key, key, type Topic } from "../key.js";
import { boolean, headerLines, listOf, oneLine, token } from "../values.js";

type Headers = (readonly [name: string, value: string])[];
type Changes = Required<Pick<HeaderChanges, "remove" | "set" | "add">>;

function keysFor(message: "request" | "response"): {
  del: Key<string[]>;
  set: Key<Headers>;
  add: Key<Headers>;
} {
  return {
    del: key({
      name: `${message}-del-headers`,
      scope: "backend",
      type: listOf(token),
      meaning: `The names of headers to remove from each ${message}.`,
    }),
    set: key({
      name: `${message}-set-headers`,
      scope: "backend",
      type: headerLines,
      meaning: `Headers to set on each ${message}, replacing any of that name.`,
    }),
    add: key({
      name: `${message}-add-headers`,
      scope: "backend",
      type: headerLines,
      meaning: `Headers to add to each ${message}, beside any of that name.`,
    }),
  };
}

const plain = key({
  name: "headers",
  scope: "backend",
  type: headerLines,
  meaning:
    "Headers to set on each request, one a line, as `NAME: VALUE`. Here and below, `%[service]`, `%[namespace]` and samples of the request such as `%[src]` are filled in.",
});
const request = keysFor("request");
const response = keysFor("response");
const namespaceVariable = key({
  name: "var-namespace",
  scope: "host",
  type: boolean,
  default: "false",
  meaning: "Puts the Service's namespace in the variable `txn.namespace`, for log formats and snippets.",
});
const serverHeader = key({
  name: "server-header",
  scope: "backend",
  type: oneLine,
  default: "certloom",
  takesEmpty: true,
  meaning: "The `Server` header for an endpoint's answer that has none. Empty for none.",
});

/** Quotes are part of these headers' syntax, so they are not read as HAProxy's. */
const QUOTED_HEADER = /^(etag|if-(none-)?match|clear-site-data)$/i;
const CREDENTIAL_HEADER = /^(authorization|cookie)$/i;

const isSameName = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

function headersOf(listed: Key<Headers>, context: Context): Header[] {
  return (context.settings.get(listed) ?? []).map(([name, value]) => [
    name,
    QUOTED_HEADER.test(name) && /^"[^\\%]*"$/.test(value)
      ? [value]
      : templateOf(withServiceNames(value, context), listed, context),
  ]);
}

/**
 * The header changes of a request or response, in order. Headers are removed last, so that their values can
 * be copied first. A header that is both removed and written is replaced, unless a more specific object asks
 * for the removal.
 */
function changesOf(keys: typeof request, context: Context, first: Header[] = []): Changes[] {
  const { settings } = context;
  const distanceOf = (listed: Key): number => {
    const origin = settings.origin(listed);
    return origin ? settings.layers.indexOf(origin) : Number.POSITIVE_INFINITY;
  };
  const isReplaced = (name: string): boolean =>
    [keys.set, keys.add].some(
      (listed) =>
        distanceOf(listed) <= distanceOf(keys.del) &&
        settings.get(listed)?.some(([written]) => isSameName(written, name)),
    );
  const removed = settings.get(keys.del) ?? [];
  const set = [...first, ...headersOf(keys.set, context)];
  return [
    { remove: removed.filter(isReplaced), set, add: headersOf(keys.add, context) },
    { remove: removed.filter((name) => !isReplaced(name)), set: [], add: [] },
  ];
}

function onlyFor(isWanted: (name: string) => boolean, { remove, set, add }: Changes): Changes {
  return {
    remove: remove.filter(isWanted),
    set: set.filter(([name]) => isWanted(name)),
    add: add.filter(([name]) => isWanted(name)),
  };
}

/**
 * An authentication service sees the changed headers. But credentials are removed, or set to fixed text, only
 * after it has answered. Otherwise it would refuse every client, or admit every client.
 */
function requestPolicies(context: Context): RequestHeaders[] {
  const steps = changesOf(request, context, headersOf(plain, context));
  const sampled = steps
    .flatMap(({ set, add }) => [...set, ...add])
    .filter(([, value]) => value.some((part) => typeof part !== "string"));
  const isEarly = (name: string): boolean =>
    !CREDENTIAL_HEADER.test(name) || sampled.some(([written]) => isSameName(written, name));
  return steps.flatMap((changes) => [
    { type: "requestHeaders", beforeAuthentication: true, ...onlyFor(isEarly, changes) },
    { type: "requestHeaders", ...onlyFor((name) => !isEarly(name), changes) },
  ]);
}

export const headers: Topic = {
  title: "Headers",
  keys: [plain, ...Object.values(request), ...Object.values(response), serverHeader, namespaceVariable],

  backend({ mode, policies }, context) {
    if (mode !== "http") return;
    const { settings, service } = context;
    if (settings.get(namespaceVariable))
      policies.push({ type: "label", name: "namespace", value: service?.object.metadata.namespace ?? "" });

    policies.push(...requestPolicies(context));
    for (const changes of changesOf(response, context))
      policies.push({ type: "responseHeaders", ...changes });
  },

  route(_route, { policies }, _host, { settings }) {
    const value = settings.get(serverHeader);
    if (value) policies.push({ type: "serverHeader", value });
  },
};
