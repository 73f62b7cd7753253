import { PkiError } from "./pki-error.js";

/** PEM as it comes from a manifest, a Secret or a file. */
export type PemInput = string | Uint8Array;

/** One `-----BEGIN label-----` section. */
export interface PemBlock {
  readonly label: string;
  readonly der: Buffer;
  /** The line of its BEGIN marker, from 1. */
  readonly line: number;
  /** Whether a passphrase protects it, by PKCS#8 or by OpenSSL's older headers. */
  readonly encrypted: boolean;
}

/** A public trust bundle has about 150 certificates in 220 kB, and a Secret holds at most 1 MiB. */
export const pemLimits = { bytes: 16 * 1024 * 1024, blocks: 10_000 } as const;

const marker = /-----(BEGIN|END) ([A-Z0-9 #.]{1,64})-----/g;
const header = /^[ \t]*(Proc-Type|DEK-Info):.*$/gm;

function readBody(label: string, body: string, line: number): PemBlock {
  const base64 = body.replace(header, "").replace(/\s+/g, "");
  if (base64 === "") throw new PkiError(`the ${label} block at line ${line} is empty`);
  if (!/^[A-Za-z0-9+/]+={0,2}$/.test(base64)) {
    const cause = body.includes("\\n")
      ? 'has the characters "\\n" in place of line breaks'
      : "is not valid base64";
    throw new PkiError(`the ${label} block at line ${line} ${cause}`);
  }

  const encrypted = label.startsWith("ENCRYPTED ") || /Proc-Type:\s*4,\s*ENCRYPTED/.test(body);
  return { label, der: Buffer.from(base64, "base64"), line, encrypted };
}

function toText(input: PemInput): string {
  return typeof input === "string" ? input : new TextDecoder().decode(input);
}

/**
 * Every block of a PEM text, in order. Text between blocks, lines that start with `#`, indentation
 * and the kind of line ending make no difference (RFC 7468, 2).
 */
export function readPem(input: PemInput): PemBlock[] {
  if (input.length > pemLimits.bytes) {
    throw new PkiError(`the PEM data is over the limit of ${pemLimits.bytes / 1024 / 1024} MiB`);
  }

  const text = toText(input)
    .replace(/\r\n?/g, "\n")
    .replace(/^[ \t\uFEFF]*#.*$/gm, "");
  const lineAt = lineCounter(text);
  const blocks: PemBlock[] = [];
  let open: { label: string; line: number; bodyStart: number } | undefined;

  for (const { 0: whole, 1: edge, 2: label = "", index } of text.matchAll(marker)) {
    if (!open) {
      if (edge === "END") throw new PkiError(`the END ${label} at line ${lineAt(index)} has no BEGIN line`);
      if (blocks.length === pemLimits.blocks) {
        throw new PkiError(`the PEM data is over the limit of ${pemLimits.blocks} blocks`);
      }
      open = { label, line: lineAt(index), bodyStart: index + whole.length };
      continue;
    }
    if (edge !== "END" || label !== open.label) break;
    blocks.push(readBody(label, text.slice(open.bodyStart, index), open.line));
    open = undefined;
  }

  if (open)
    throw new PkiError(`the ${open.label} block at line ${open.line} has no END line: is it cut short?`);
  return blocks;
}

/** Line numbers for rising offsets, in one pass over the text. */
function lineCounter(text: string): (offset: number) => number {
  let line = 1;
  let nextBreak = text.indexOf("\n");
  return (offset) => {
    while (nextBreak !== -1 && nextBreak < offset) {
      line += 1;
      nextBreak = text.indexOf("\n", nextBreak + 1);
    }
    return line;
  };
}

function describeContent(input: PemInput, blocks: readonly PemBlock[]): string {
  const labels = [...new Set(blocks.map((block) => block.label))];
  if (labels.includes("TRUSTED CERTIFICATE"))
    return "a TRUSTED CERTIFICATE block is a form that only OpenSSL reads; convert it with `openssl x509 -in FILE`";
  if (labels.length > 0) return `the PEM data holds only ${labels.slice(0, 5).join(", ")}`;

  const text = toText(input).trim();
  if (text === "") return "the data is empty";
  if (text.startsWith("LS0tLS1CRUdJTi")) return "the data is PEM that was base64-encoded once too often";
  if (text.includes("\0")) return "the data is binary (DER, PKCS#12 or UTF-16), not PEM text in UTF-8";
  return "the data is not PEM (it has no -----BEGIN line)";
}

/** The blocks whose label matches. If there is none, the error says what the input holds instead. */
export function requirePem(input: PemInput, label: RegExp, wanted: string): [PemBlock, ...PemBlock[]] {
  const blocks = readPem(input);
  const [first, ...rest] = blocks.filter((block) => label.test(block.label));
  if (!first) throw new PkiError(`no ${wanted} found: ${describeContent(input, blocks)}`);
  return [first, ...rest];
}

/** Parses a block's content, and says which block is at fault if that fails. */
export function parseBlock<T>(block: PemBlock, parse: (der: Buffer) => T): T {
  try {
    return parse(block.der);
  } catch (error) {
    if (!(error instanceof PkiError)) throw error;
    throw new PkiError(`the ${block.label} block at line ${block.line} cannot be used: ${error.message}`);
  }
}

/** One block in the strict form: 64 columns, LF, a final line break. */
export function writePem(label: string, der: Buffer): string {
  const body = der.toString("base64").replace(/.{1,64}/g, "$&\n");
  return `-----BEGIN ${label}-----\n${body}-----END ${label}-----\n`;
}
