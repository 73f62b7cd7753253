/** Translates the snippets that only set headers. Nothing of a snippet reaches the proxy as a directive. */
import type { Key } from "../keys/key.js";
import { token } from "../keys/values.js";
import { type Header, NO_ERROR_STATUSES, type Policy } from "../model/policies.js";
import type { Template } from "../model/template.js";
import type { RouteContext } from "./annotation.js";
import { directivesOf } from "./directives.js";
import { namedBy, refuse } from "./layers.js";
import { nginxTemplate } from "./variables.js";

/** Gives nothing if it cannot take these arguments. */
type Translator = (args: readonly string[], fill: (text: string) => Template) => Policy[] | undefined;

/** These headers say where a message ends. Changing them could split one message into two. */
const FRAMING = /^(content-length|transfer-encoding)$/i;
/** HAProxy sets these by itself, for WebSockets too. */
const HOP_BY_HOP = /^(connection|upgrade)$/i;

/** Whether a tenant may set or remove a header of this name. */
export const isSettable = (name: string): boolean => token.parse(name) !== undefined && !FRAMING.test(name);

/** The policies that set a request's header, or remove it if its value is empty. */
export function requestHeader(name: string, value: Template): Policy[] {
  if (HOP_BY_HOP.test(name)) return [];
  if (/^host$/i.test(name)) return value.length > 0 ? [{ type: "rewrite", host: value }] : [];
  if (value.length === 0) return [{ type: "requestHeaders", remove: [name] }];
  return [{ type: "requestHeaders", set: [[name, value]], omitsEmpty: true }];
}

/** The same for a response. */
export function responseHeader(name: string, value: Template): Policy[] {
  if (value.length === 0) return [{ type: "responseHeaders", remove: [name] }];
  return [{ type: "responseHeaders", set: [[name, value]], omitsEmpty: true }];
}

/** For the directives whose every argument is `NAME: VALUE`, or a name alone. */
function eachLine(change: typeof requestHeader, takesValue: boolean): Translator {
  return (args, fill) => {
    const lines = args.map((line) => /^([^:]*):?\s*(.*)$/s.exec(line) ?? []);
    if (!lines.every(([, name = ""]) => isSettable(name))) return undefined;
    return lines.flatMap(([, name = "", value = ""]) => change(name, takesValue ? fill(value) : []));
  };
}

const setRequestHeader: Translator = ([name = "", value, ...more], fill) => {
  if (value === undefined || more.length > 0 || !isSettable(name)) return undefined;
  return HOP_BY_HOP.test(name) ? [] : requestHeader(name, fill(value));
};

const TRANSLATORS = new Map<string, Translator>([
  ["more_set_headers", eachLine(responseHeader, true)],
  ["more_clear_headers", eachLine(responseHeader, false)],
  ["proxy_hide_header", eachLine(responseHeader, false)],
  ["more_set_input_headers", eachLine(requestHeader, true)],
  ["more_clear_input_headers", eachLine(requestHeader, false)],
  ["proxy_set_header", setRequestHeader],
  ["grpc_set_header", setRequestHeader],
  [
    "add_header",
    ([name = "", value, ...more], fill) => {
      if (value === undefined || !isSettable(name) || !["", "always"].includes(more.join())) return undefined;
      const onlyStatuses = more.length > 0 ? undefined : NO_ERROR_STATUSES;
      return value ? [{ type: "responseHeaders", add: [[name, fill(value)]], onlyStatuses }] : [];
    },
  ],
]);

/** The directives that are translated. */
export const HEADER_DIRECTIVES = [...TRANSLATORS.keys()];

/** The policies for a key's snippet. It refuses any directive but those `allowed`. */
export function readSnippet(key: Key<string>, context: RouteContext, allowed = HEADER_DIRECTIVES): Policy[] {
  const { settings } = context;
  return directivesOf(settings.get(key) ?? "").flatMap(({ name, args, isSimple }) => {
    const translate = allowed.includes(name) ? TRANSLATORS.get(name) : undefined;
    const shown = JSON.stringify(name.slice(0, 60));
    if (!translate)
      refuse(
        key,
        settings,
        `has the directive ${shown}, and Certloom translates only those that set headers`,
      );
    const policies = isSimple ? translate(args, (text) => nginxTemplate(text, key, context)) : undefined;
    return (
      policies ??
      refuse(
        key,
        settings,
        `has a ${shown} without its semicolon, or with arguments that Certloom cannot apply`,
      )
    );
  });
}

/** The headers of the ConfigMap that a key names. Their values have variables unless `asText`. */
export function headersNamedBy(key: Key<string>, context: RouteContext, asText = false): Header[] {
  const entries = [...(namedBy(key, "ConfigMap", context)?.data ?? [])];
  return entries.map(([name, given]) => {
    if (!isSettable(name))
      refuse(key, context.settings, `names a ConfigMap with ${name}, which cannot be set`);
    const value = given.trim();
    return [name, nginxTemplate(asText ? value.replaceAll("$", `\${literal_dollar}`) : value, key, context)];
  });
}
