import type { Listener } from "../../model/routing.js";
import { type Context, key, type Topic } from "../key.js";
import { boolean, matching, oneOf } from "../values.js";
import { bindKeys, isOffloaded } from "./binds.js";
import { certificateHeaderPrefix } from "./client-certificates.js";
import { NOT_A_CHALLENGE } from "./https.js";

const headerOrNone = matching(/^[\w-]*$/, "the name of a header, or empty");

const keys = {
  mode: key({
    name: "forwardfor",
    scope: "global",
    type: oneOf("add", "update", "ignore", "ifmissing"),
    default: "add",
    meaning:
      "`X-Forwarded-For`: `add` puts the client's address in the place of what it sent, `update` after it, `ifmissing` only if it sent none, `ignore` never.",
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
  useProto: key({
    name: "use-forwarded-proto",
    scope: "frontend",
    type: boolean,
    default: "true",
    meaning: "On a port for `http-passthrough`, redirects to HTTPS unless `X-Forwarded-Proto` is `https`.",
  }),
};

const WAS_FORWARDED = "{ req.fhdr(x-forwarded-for) -m found }";
/** Turning an address into text costs a fiftieth of a request, so it is done once for each connection. */
const NOTE_ADDRESS = "tcp-request session set-var(sess.address) src,concat()";

function addressRules({ settings }: Context, address: string): string[] {
  const setForwarded = `set-header X-Forwarded-For ${address}`;
  const original = settings.get(keys.original);
  const realIp = settings.get(keys.realIp);
  const byMode = {
    add: [
      ...(original ? [`set-header ${original} %[req.fhdr(x-forwarded-for)] if ${WAS_FORWARDED}`] : []),
      setForwarded,
    ],
    update: [
      `set-header X-Forwarded-For '%[req.fhdr(x-forwarded-for)], ${address}' if ${WAS_FORWARDED}`,
      `${setForwarded} unless ${WAS_FORWARDED}`,
    ],
    ifmissing: [`${setForwarded} unless ${WAS_FORWARDED}`],
    ignore: [],
  };
  return [...byMode[settings.get(keys.mode)], ...(realIp ? [`set-header ${realIp} ${address}`] : [])];
}

function schemeRules(listener: Listener, context: Context): string[] {
  const { settings } = context;
  const own = [
    `set-header X-Forwarded-Proto ${listener.protocol}`,
    `del-header ${certificateHeaderPrefix(context).toLowerCase()} -m beg`,
  ];
  if (!isOffloaded(listener, context)) return own;

  const mark = "set-var(txn.offloaded) bool(true)";
  if (!settings.get(keys.useProto)) return [mark];
  const isSecure = "{ req.hdr(x-forwarded-proto) -i https }";
  const redirect = `redirect scheme https if !${isSecure} ${NOT_A_CHALLENGE}`;
  const isShared = settings.get(bindKeys.httpPort) === settings.get(bindKeys.offloadedPort);
  if (!isShared) return [redirect, mark];

  // On a port that serves plain HTTP too, a request without the header has come by itself.
  const isTold = "{ req.hdr(x-forwarded-proto) -m found }";
  return [
    `${redirect} ${isTold}`,
    `${mark} if ${isSecure}`,
    ...own.map((rule) => `${rule} unless ${isSecure}`),
  ];
}

export const forwarded: Topic = {
  title: "Headers about the client",
  keys: Object.values(keys),

  listener(listener, context) {
    if (listener.protocol !== "http" && listener.protocol !== "https") return;
    listener.early.push(...schemeRules(listener, context).map((rule) => `http-request ${rule}`));
    // After the snippets, which may take the client's address from a header of each request.
    const isReplaced = [...listener.early, ...listener.late].some((line) => line.includes("set-src"));
    if (!isReplaced) listener.early.unshift(NOTE_ADDRESS);
    const address = isReplaced ? "%[src]" : "%[var(sess.address)]";
    listener.late.push(...addressRules(context, address).map((rule) => `http-request ${rule}`));
  },
};
