import { withSamples } from "../formats.js";
import { type Key, key, type Topic } from "../key.js";
import { boolean, headerLines, listOf, token } from "../values.js";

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

export const headers: Topic = {
  title: "Headers",
  keys: [plain, ...Object.values(request), ...Object.values(response), namespaceVariable],

  backend({ mode, lines }, { settings, service }) {
    if (mode !== "http") return;
    const { name = "", namespace = "" } = service?.object.metadata ?? {};
    const filled = (value: string): string =>
      withSamples(value.replaceAll("%[service]", name).replaceAll("%[namespace]", namespace));
    const writing = (action: string, listed: Key<Headers>): string[] =>
      (settings.get(listed) ?? []).map(([header, value]) => `${action}-header ${header} ${filled(value)}`);
    const actions = ({ del, set, add }: typeof request): string[] => [
      ...(settings.get(del) ?? []).map((header) => `del-header ${header}`),
      ...writing("set", set),
      ...writing("add", add),
    ];

    if (settings.get(namespaceVariable))
      lines.redirect.unshift(`http-request set-var-fmt(txn.namespace) ${filled("%[namespace]")}`);
    lines.request.push(
      ...[...writing("set", plain), ...actions(request)].map((action) => `http-request ${action}`),
    );
    lines.response.push(...actions(response).map((action) => `http-after-response ${action}`));
  },
};
