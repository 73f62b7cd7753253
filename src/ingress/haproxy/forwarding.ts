import type { Forwarding, Listener } from "../model/listener.js";
import type { FrontendPhase, PhasedLines } from "./phases.js";
import { outside } from "./policies/redirects.js";
import { OFFLOADED } from "./samples.js";

const WAS_FORWARDED = "{ req.fhdr(x-forwarded-for) -m found }";

function addressActions(
  { forwardedFor, originalHeader, addressHeader }: Forwarding,
  address: string,
): string[] {
  const setForwarded = `set-header X-Forwarded-For ${address}`;
  const byMode = {
    replace: [
      ...(originalHeader
        ? [`set-header ${originalHeader} %[req.fhdr(x-forwarded-for)] if ${WAS_FORWARDED}`]
        : []),
      setForwarded,
    ],
    append: [
      `set-header X-Forwarded-For '%[req.fhdr(x-forwarded-for)], ${address}' if ${WAS_FORWARDED}`,
      `${setForwarded} unless ${WAS_FORWARDED}`,
    ],
    setIfMissing: [`${setForwarded} unless ${WAS_FORWARDED}`],
    leave: [],
  };
  return [...byMode[forwardedFor], ...(addressHeader ? [`set-header ${addressHeader} ${address}`] : [])];
}

function schemeActions({ protocol }: Listener, { certificateHeaderPrefix, offloaded }: Forwarding): string[] {
  const own = [
    `set-header X-Forwarded-Proto ${protocol}`,
    `del-header ${certificateHeaderPrefix.toLowerCase()} -m beg`,
  ];
  const mark = `set-var(${OFFLOADED}) int(1)`;
  const isSecure = "{ req.hdr(x-forwarded-proto) -i https }";
  const redirect = `redirect scheme https if !${isSecure} ${outside()}`;
  switch (offloaded) {
    case undefined:
      return own;
    case "all":
      return [mark];
    case "told":
      return [redirect, mark];
    case "toldOrDirect":
      return [
        `${redirect} { req.hdr(x-forwarded-proto) -m found }`,
        `${mark} if ${isSecure}`,
        ...own.map((action) => `${action} unless ${isSecure}`),
      ];
  }
}

/** Adds the rules that tell endpoints of the client. */
export function addForwarding(listener: Listener, rules: PhasedLines<FrontendPhase>): void {
  const { forwarding, snippets } = listener;
  if (!forwarding) return;
  const asRule = (action: string): string => `http-request ${action}`;
  rules.add("scheme", ...schemeActions(listener, forwarding).map(asRule));

  // Turning an address into text costs a fiftieth of a request, so it is done once for each connection.
  const isReplaced = [...(snippets.early ?? []), ...(snippets.late ?? [])].some((line) =>
    line.includes("set-src"),
  );
  if (!isReplaced) rules.add("connection", "tcp-request session set-var(sess.address) src,concat()");
  rules.add(
    "clientAddress",
    ...addressActions(forwarding, isReplaced ? "%[src]" : "%[var(sess.address)]").map(asRule),
  );
}
