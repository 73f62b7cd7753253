import type { Forwarding, Listener } from "../../model/listener.js";
import { type Context, key, type Topic } from "../key.js";
import { boolean, ipRange, listOf, matching, oneOf, token } from "../values.js";
import { bindKeys, isOffloaded, offloadedPort } from "./binds.js";
import { certificateHeaderPrefix } from "./client-certificates.js";

const headerOrNone = matching(/^[\w-]*$/, "the name of a header, or empty");

const keys = {
  mode: key({
    name: "forwardfor",
    scope: "global",
    type: oneOf("add", "update", "ignore", "ifmissing"),
    default: "add",
    meaning:
      "How `X-Forwarded-For` gets the client's address. `add` replaces what the client sent, and `update` appends to it. `ifmissing` sets the header only if the client sent none. `ignore` leaves it as it is.",
  }),
  original: key({
    name: "original-forwarded-for-hdr",
    scope: "global",
    type: headerOrNone,
    default: "X-Original-Forwarded-For",
    takesEmpty: true,
    meaning: "The header that keeps what `add` replaces. Empty for none.",
  }),
  realIp: key({
    name: "real-ip-hdr",
    scope: "global",
    type: headerOrNone,
    default: "X-Real-IP",
    takesEmpty: true,
    meaning: "A header for the client's address alone. Empty for none.",
  }),
  hostHeaders: key({
    name: "forwarded-host-headers",
    scope: "global",
    type: oneOf("remove", "set", "leave"),
    meaning:
      "A client's `X-Forwarded-Host`, `X-Forwarded-Port` and `Forwarded`: `remove` them, also `set` the first two from the Host header, or `leave` them. By default they are removed. They are left if `forwardfor` keeps the client's header and `trusted-proxies` is empty.",
  }),
  trusted: key({
    name: "trusted-proxies",
    scope: "global",
    type: listOf(ipRange),
    meaning:
      "The addresses and ranges of proxies before this one. Their requests keep those headers and `X-Forwarded-Proto`, and count as HTTPS if that says so.",
  }),
  trustedHeader: key({
    name: "trusted-proxies-header",
    scope: "global",
    type: token,
    default: "X-Forwarded-For",
    meaning:
      "In a request from a trusted proxy, the last untrusted address in this header counts as the client's address.",
  }),
  useProto: key({
    name: "use-forwarded-proto",
    scope: "frontend",
    type: boolean,
    default: "true",
    meaning: "On a port for `http-passthrough`, redirects to HTTPS unless `X-Forwarded-Proto` is `https`.",
  }),
};

const MODES = { add: "replace", update: "append", ifmissing: "setIfMissing", ignore: "leave" } as const;

function offloadingOf(listener: Listener, context: Context): Forwarding["offloaded"] {
  const { settings } = context;
  if (!isOffloaded(listener, context)) return undefined;
  if (!settings.get(keys.useProto)) return "all";
  return settings.get(bindKeys.httpPort) === offloadedPort(context) ? "toldOrDirect" : "told";
}

export const forwarded: Topic = {
  title: "Headers about the client",
  keys: Object.values(keys),

  listener(listener, context) {
    const { settings } = context;
    if (listener.protocol !== "http" && listener.protocol !== "https") return;
    const mode = settings.get(keys.mode);
    const ranges = settings.get(keys.trusted);
    listener.forwarding = {
      forwardedFor: MODES[mode],
      hostHeaders: settings.get(keys.hostHeaders) ?? (mode === "add" || ranges ? "remove" : "leave"),
      trustedProxies: ranges?.length
        ? { ranges, addressHeader: settings.get(keys.trustedHeader) }
        : undefined,
      originalHeader: settings.get(keys.original),
      addressHeader: settings.get(keys.realIp),
      certificateHeaderPrefix: certificateHeaderPrefix(context),
      offloaded: offloadingOf(listener, context),
    };
  },
};
