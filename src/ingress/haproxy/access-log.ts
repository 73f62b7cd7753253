import type { AccessLog } from "../model/listener.js";
import { type Layout, namesMap } from "./layout.js";
import { quote } from "./text.js";
import { NAME_FIELDS } from "./traffic-names.js";

type Mode = "http" | "tcp";

/** What `option httplog` and `option tcplog` stand for. */
const USUAL: Record<Mode, string> = {
  http: "%ci:%cp [%tr] %ft %b/%s %TR/%Tw/%Tc/%Tr/%Ta %ST %B %CC %CS %tsc %ac/%fc/%bc/%sc/%rc %sq/%bq %hr %hs %{+Q}r",
  tcp: "%ci:%cp [%t] %ft %b/%s %Tw/%Tc/%Tt %B %ts %ac/%fc/%bc/%sc/%rc %sq/%bq",
};

/**
 * Text from a client as a JSON string. It is truncated, so that HAProxy need not truncate the whole log line.
 */
const text = (sample: string, longest: number): string => `"%[${sample},bytes(0,${longest}),json(utf8s)]"`;

const JSON_FIELDS: Record<Mode, Record<string, string>> = {
  http: {
    method: text("capture.req.method", 16),
    path: text("var(txn.path)", 1024),
    status: "%ST",
    userAgent: text("var(txn.user_agent)", 256),
    responseMs: "%Tr",
    totalMs: "%Ta",
  },
  tcp: { totalMs: "%Tt" },
};

function jsonFormat(mode: Mode, layout: Layout): string {
  const names = NAME_FIELDS.map((field, index) => [
    field,
    `"%[be_name,map(${namesMap(layout)}),field(${index + 2},/)]"`,
  ]);
  const fields = {
    time: '"%[date,utime(%Y-%m-%dT%H:%M:%SZ)]"',
    ...Object.fromEntries(names),
    client: '"%ci"',
    host: text("var(txn.host)", 253),
    ...JSON_FIELDS[mode],
    receivedBytes: "%U",
    sentBytes: "%B",
    endpoint: '"%si:%sp"',
    termination: '"%ts"',
  };
  return `{${Object.entries(fields).map(([name, value]) => `"${name}":${value}`)}}`;
}

/** Makes `%b` log the real backend's name instead of the spare's. `word` skips an empty name. */
function withBackendNames(format: string, layout: Layout): string {
  const name = `be_name,set-var(txn.logged),map(${namesMap(layout)},/),concat(/,txn.logged),word(1,/)`;
  // Samples are passed over, since the `%b` in `%[date,utime(%d/%b)]` is the month.
  return format.replace(/%%|%(\{[^}]*\})?(?:\[[^\]]*\]|b(?![A-Za-z\d]))/g, (found, flags = "") =>
    found.endsWith("b") ? `%${flags}[${name}]` : found,
  );
}

/** A frontend's lines for its log. */
export function logLines(log: AccessLog | undefined, mode: Mode, layout: Layout): string[] {
  if (!log) return [];
  if (log === "none") return ["no log"];
  if (log !== "json")
    return [`log-format ${quote(withBackendNames(log === "usual" ? USUAL[mode] : log.snippet, layout))}`];

  const noteAgent = "http-request set-var(txn.user_agent) req.fhdr(user-agent)";
  return [`log-format ${quote(jsonFormat(mode, layout))}`, ...(mode === "http" ? [noteAgent] : [])];
}
