import type { Header } from "../../model/policies.js";
import { templateOf, withServiceNames } from "../formats.js";
import { type Key, key, type Topic } from "../key.js";
import { boolean, headerLines, listOf, oneLine, token } from "../values.js";

type Headers = (readonly [name: string, value: string])[];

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
      meaning: `Headers to set on each ${message}, in the place of any of that name.`,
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

export const headers: Topic = {
  title: "Headers",
  keys: [plain, ...Object.values(request), ...Object.values(response), serverHeader, namespaceVariable],

  backend({ mode, policies }, context) {
    if (mode !== "http") return;
    const { settings, service } = context;
    const headersOf = (listed: Key<Headers>): Header[] =>
      (settings.get(listed) ?? []).map(([name, value]) => [
        name,
        templateOf(withServiceNames(value, context), listed, context),
      ]);

    if (settings.get(namespaceVariable))
      policies.push({ type: "label", name: "namespace", value: service?.object.metadata.namespace ?? "" });

    // A header that is both set and removed ends up removed, so the removals are policies of their own.
    const set = [...headersOf(plain), ...headersOf(request.set)];
    policies.push(
      { type: "requestHeaders", beforeAuthentication: true, set, add: headersOf(request.add) },
      { type: "requestHeaders", beforeAuthentication: true, remove: settings.get(request.del) },
      { type: "responseHeaders", set: headersOf(response.set), add: headersOf(response.add) },
      { type: "responseHeaders", remove: settings.get(response.del) },
    );
  },

  route(_route, { policies }, _host, { settings }) {
    const value = settings.get(serverHeader);
    if (value) policies.push({ type: "serverHeader", value });
  },
};
