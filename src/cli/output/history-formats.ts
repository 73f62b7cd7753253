import type { HistoryEntry, IssuedEntry } from "../../authority/history/entry.js";
import { formatCsv } from "./csv.js";
import { formatTable } from "./print.js";

/** A denial has only some of these fields. */
type Fields = Partial<Omit<IssuedEntry, "outcome">> & Pick<HistoryEntry, "outcome" | "issuer" | "request">;

type Columns = Record<string, (entry: Fields) => string | undefined>;

const issuerOf = ({ issuer }: Fields): string => `${issuer.kind}/${issuer.name}`;

/** The first name, which is usually the one that people know, and how many follow. */
function firstName({ names = [], subject }: Fields): string | undefined {
  const [first = subject, ...others] = names.map((name) => name.replace(/^\w+:/, ""));
  return others.length > 0 ? `${first} +${others.length}` : first;
}

const TABLE: Columns = {
  TIME: ({ time }) => time,
  OUTCOME: ({ outcome }) => outcome,
  NAMESPACE: ({ namespace }) => namespace,
  FOR: ({ certificate, request }) => certificate ?? `${request.kind}/${request.name}`,
  NAMES: firstName,
  SERIAL: ({ serial }) => serial,
  EXPIRES: ({ notAfter }) => notAfter,
  ISSUER: issuerOf,
  REQUESTER: ({ requester }) => requester,
  "DECIDED BY": ({ decision }) => decision?.by,
};

const CSV: Columns = {
  time: ({ time }) => time,
  outcome: ({ outcome }) => outcome,
  namespace: ({ namespace }) => namespace,
  certificate: ({ certificate }) => certificate,
  serial: ({ serial }) => serial,
  fingerprint: ({ fingerprint }) => fingerprint,
  subject: ({ subject }) => subject,
  names: ({ names }) => names?.join(" "),
  isCA: ({ isCA }) => isCA?.toString(),
  keyType: ({ keyType }) => keyType,
  publicKeySha256: ({ publicKeySha256 }) => publicKeySha256,
  notBefore: ({ notBefore }) => notBefore,
  notAfter: ({ notAfter }) => notAfter,
  issuer: issuerOf,
  issuerGroup: ({ issuer }) => issuer.group,
  signingCa: ({ signingCa }) => signingCa?.subject,
  signingCaKeyId: ({ signingCa }) => signingCa?.keyId,
  request: ({ request }) => `${request.kind}/${request.name}`,
  requester: ({ requester }) => requester,
  decidedBy: ({ decision }) => decision?.by,
  decisionMessage: ({ decision }) => decision?.message,
};

function rowsOf(columns: Columns, entries: readonly HistoryEntry[], missing: string): string[][] {
  const cells = Object.values(columns);
  return [Object.keys(columns), ...entries.map((entry) => cells.map((cell) => cell(entry) || missing))];
}

/** Entries as a table for people. */
export function historyTable(entries: readonly HistoryEntry[]): string {
  return formatTable(rowsOf(TABLE, entries, "-"));
}

/** Entries as CSV, with a heading. */
export function historyCsv(entries: readonly HistoryEntry[]): string {
  return formatCsv(rowsOf(CSV, entries, ""));
}
