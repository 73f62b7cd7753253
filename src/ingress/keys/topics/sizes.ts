import type { Policy } from "../../model/policies.js";
import { key, type Topic, type ValueType } from "../key.js";
import { boolean, listOf, matching } from "../values.js";

const size: ValueType<number> = {
  expects: "a size such as 512k, 10m or 1g, or unlimited",
  parse(text) {
    if (text === "unlimited") return 0;
    const [, amount, unit = ""] = /^(\d{1,12})([kmg]?)$/.exec(text.toLowerCase()) ?? [];
    return amount ? Number(amount) * 1024 ** ["", "k", "m", "g"].indexOf(unit) : undefined;
  },
};

const headerSize: ValueType<number> = {
  expects: "a size from 15k to 1m",
  parse(text) {
    const bytes = size.parse(text) ?? 0;
    return bytes >= 15 * 1024 && bytes <= 1024 ** 2 ? bytes : undefined;
  },
};

const keys = {
  headers: key({
    name: "max-header-size",
    scope: "global",
    type: headerSize,
    default: "31k",
    meaning:
      "The most that the headers of a request or an answer may take together. Each open request needs about twice that much memory.",
  }),
  body: key({
    name: "proxy-body-size",
    scope: "path",
    type: size,
    meaning: "The longest body of a request, such as `10m`, or `unlimited`. A longer one gets 413.",
  }),
  chunked: key({
    name: "proxy-body-size-chunked",
    scope: "path",
    type: boolean,
    meaning:
      "Whether `proxy-body-size` applies to a body without `Content-Length`. Counting about doubles HAProxy's work for each request of the route. On unless endpoints speak HTTP/2, as for gRPC streams, or a snippet has a filter or a cache.",
  }),
  compression: key({
    name: "compression",
    scope: "backend",
    type: boolean,
    default: "false",
    meaning: "Compresses answers with gzip for clients that take it.",
  }),
  compressed: key({
    name: "compression-types",
    scope: "backend",
    type: listOf(matching(/^[\w.+-]+\/[\w.+-]+$/, "a media type such as text/html"), /[,\s]/),
    default:
      "text/html,text/plain,text/css,text/xml,text/javascript,application/javascript,application/json,application/xml,image/svg+xml",
    meaning: "The media types that are compressed.",
  }),
};

/** With a filter of ours, HAProxy would refuse a snippet's cache or its second compression filter. */
function hasOwnFilter(policy: Policy): boolean {
  return (
    policy.type === "snippet" && policy.lines.some((line) => /^filter\s|\scache-(use|store)\s/.test(line))
  );
}

/** This topic must come after those that set the backend's protocol and snippets. */
export const sizes: Topic = {
  title: "Sizes and compression",
  keys: Object.values(keys),

  proxy(proxy, { settings }) {
    proxy.process.maxHeaderBytes = settings.get(keys.headers);
  },

  backend({ mode, protocol, policies }, { settings }) {
    if (mode !== "http") return;
    const bytes = settings.get(keys.body);
    const counts = settings.get(keys.chunked) ?? (protocol !== "h2" && !policies.some(hasOwnFilter));
    if (bytes) policies.push({ type: "bodyLimit", bytes, counts });
    if (settings.get(keys.compression))
      policies.push({ type: "compression", mediaTypes: settings.get(keys.compressed) });
  },
};
