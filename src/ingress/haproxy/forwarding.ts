import type { Forwarding, Listener } from "../model/listener.js";
import type { Snippet } from "../model/policies.js";
import type { FrontendPhase, PhasedLines } from "./phases.js";
import { outside } from "./policies/redirects.js";
import { OFFLOADED } from "./samples.js";
import { endsRules } from "./snippets.js";
import { argument, quote } from "./text.js";

const WAS_FORWARDED = "{ req.fhdr(x-forwarded-for) -m found }";
const SAYS_HTTPS = "{ req.hdr(x-forwarded-proto) -i https }";
const FROM_PROXY = "{ var(txn.from_proxy) -m found }";
const PEER_ADDRESS = "%[var(sess.address)]";

/** The most trusted proxies in a row that are skipped to find the client's address. */
const MOST_HOPS = 5;
/** A line holds only 64 words. */
const RANGES_PER_LINE = 50;

const asRule = (action: string): string => `http-request ${action}`;

/** Sets the client's address to the last address in the header that is not a trusted proxy. */
function trustLines({ ranges, addressHeader }: NonNullable<Forwarding["trustedProxies"]>): string[] {
  const declarations = Array.from({ length: Math.ceil(ranges.length / RANGES_PER_LINE) }, (_, line) => {
    const some = ranges.slice(line * RANGES_PER_LINE, (line + 1) * RANGES_PER_LINE);
    return `acl trusted_proxy src ${some.map(quote).join(" ")}`;
  });
  const hops = Array.from({ length: MOST_HOPS }, (_, hop) => {
    return `set-src ${quote(`req.hdr_ip(${argument(addressHeader)},-${hop + 1})`)}`;
  });
  const actions = ["set-var(txn.from_proxy) bool(true)", ...hops];
  return [...declarations, ...actions.map((action) => asRule(`${action} if trusted_proxy`))];
}

function removalActions({ hostHeaders, offloaded, trustedProxies }: Forwarding): string[] {
  if (hostHeaders === "leave" || offloaded === "all" || offloaded === "told") return [];
  const spared = [trustedProxies && FROM_PROXY, offloaded && SAYS_HTTPS].filter(Boolean).join(" || ");
  return ["x-forwarded-host", "x-forwarded-port", "forwarded"].map(
    (name) => `del-header ${name}${spared && ` unless ${spared}`}`,
  );
}

/**
 * Uses the port that the client asked for, since a Service or a load balancer in front of us may change the
 * port.
 */
function hostActions({ protocol }: Listener): string[] {
  const lacksPort = "!{ req.fhdr(x-forwarded-port) -m found }";
  return [
    "set-header X-Forwarded-Host %[req.fhdr(host)] unless { req.fhdr(x-forwarded-host) -m found }",
    `set-header X-Forwarded-Port %[req.fhdr(host),field(-1,:)] if ${lacksPort} { req.fhdr(host) -m reg ':[0-9]+$' }`,
    `set-header X-Forwarded-Port 443 if ${lacksPort} { var(${OFFLOADED}) -m found }`,
    `set-header X-Forwarded-Port ${protocol === "https" ? 443 : 80} if ${lacksPort}`,
  ];
}

/** `peer` is the address to append, which is a trusted proxy's if the request came through one. */
function forwardedForActions(
  { forwardedFor, originalHeader }: Forwarding,
  client: string,
  peer: string,
): string[] {
  const setForwarded = `set-header X-Forwarded-For ${client}`;
  const byMode = {
    replace: [
      ...(originalHeader
        ? [`set-header ${originalHeader} %[req.fhdr(x-forwarded-for)] if ${WAS_FORWARDED}`]
        : []),
      setForwarded,
    ],
    append: [
      `set-header X-Forwarded-For '%[req.fhdr(x-forwarded-for)], ${peer}' if ${WAS_FORWARDED}`,
      `${setForwarded} unless ${WAS_FORWARDED}`,
    ],
    setIfMissing: [`${setForwarded} unless ${WAS_FORWARDED}`],
    leave: [],
  };
  return byMode[forwardedFor];
}

/**
 * Whether X-Forwarded-For should be replaced only after this snippet, because the snippet reads it. Not if
 * the snippet can end rule processing: the client's own header would then reach the endpoint.
 */
function readsForwardedFor(snippet: Snippet): boolean {
  return snippet.some((line) => /hdr\w*\(x-forwarded-for\b/i.test(line)) && !endsRules(snippet);
}

function schemeActions({ protocol }: Listener, forwarding: Forwarding): string[] {
  const setScheme = `set-header X-Forwarded-Proto ${protocol}`;
  const removeCertificate = `del-header ${forwarding.certificateHeaderPrefix.toLowerCase()} -m beg`;
  const mark = `set-var(${OFFLOADED}) int(1)`;
  const redirect = `redirect scheme https if !${SAYS_HTTPS} ${outside()}`;
  switch (forwarding.offloaded) {
    case undefined:
      if (!forwarding.trustedProxies) return [setScheme, removeCertificate];
      return [
        `${mark} if ${FROM_PROXY} ${SAYS_HTTPS}`,
        `${setScheme} unless ${FROM_PROXY} { req.hdr(x-forwarded-proto) -m found }`,
        removeCertificate,
      ];
    case "all":
      return [mark];
    case "told":
      return [redirect, mark];
    case "toldOrDirect":
      return [
        `${redirect} { req.hdr(x-forwarded-proto) -m found }`,
        `${mark} if ${SAYS_HTTPS}`,
        ...[setScheme, removeCertificate].map((action) => `${action} unless ${SAYS_HTTPS}`),
      ];
  }
}

/** Adds the rules that tell endpoints of the client. */
export function addForwarding(listener: Listener, rules: PhasedLines<FrontendPhase>): void {
  const { forwarding, snippets } = listener;
  if (!forwarding) return;
  const { trustedProxies, hostHeaders, forwardedFor, addressHeader } = forwarding;
  if (trustedProxies) rules.add("trust", ...trustLines(trustedProxies));
  rules.add("trust", ...removalActions(forwarding).map(asRule));
  rules.add("scheme", ...schemeActions(listener, forwarding).map(asRule));
  if (hostHeaders === "set") rules.add("scheme", ...hostActions(listener).map(asRule));

  const [early, late] = [snippets.early, snippets.late].map((lines) =>
    lines?.some((line) => line.includes("set-src")),
  );
  // Formatting an address takes about 2% of a request's time, so do it once for each connection.
  rules.add("connection", "tcp-request session set-var(sess.address) src,concat()");
  const peer = early || late ? "%[src]" : PEER_ADDRESS;
  const client = trustedProxies ? "%[src]" : peer;
  const phase = late ? "changedAddress" : "clientAddress";
  const isRead = forwardedFor === "replace" && readsForwardedFor(snippets.late ?? []);
  rules.add(isRead ? "changedAddress" : phase, ...forwardedForActions(forwarding, client, peer).map(asRule));
  if (addressHeader) rules.add(phase, asRule(`set-header ${addressHeader} ${client}`));
}
