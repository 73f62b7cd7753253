import { STATUS_CODES } from "node:http";
import { quote } from "../../haproxy/text.js";
import type { ProxyFile } from "../../model/material.js";
import { literally } from "../formats.js";
import { type Context, type Key, key, type Scope, type Topic, type ValueType } from "../key.js";
import { addFile } from "../plain-file.js";

/** An answer that the proxy gives in its own name. */
export interface Response {
  readonly status?: number;
  readonly reason?: string;
  readonly headers: readonly (readonly [name: string, value: string])[];
  readonly body: string;
}

/** It must fit HAProxy's buffer, with room for the headers that rules add. */
const LONGEST_RESPONSE = 14_000;
const STATUS_LINE = /^([2-5]\d\d)(?: ([ -~]*))?$/;
const HEADER_LINE = /^([\w-]+):\s*([ -~]*)$/;

export const response: ValueType<Response> = {
  expects: `a status line, headers, an empty line and a body, each optional, of at most ${LONGEST_RESPONSE} bytes`,
  parse(text) {
    if (Buffer.byteLength(text) > LONGEST_RESPONSE) return undefined;
    const lines = text.split(/\r?\n/);
    const end = lines.includes("") ? lines.indexOf("") : lines.length;
    const [, status, reason] = STATUS_LINE.exec(lines[0] ?? "") ?? [];
    const matches = lines.slice(status ? 1 : 0, end).map((line) => HEADER_LINE.exec(line));
    if (matches.includes(null)) return { headers: [], body: `${text}\n` };

    const headers = matches
      .map((match) => [match?.[1]?.toLowerCase() ?? "", match?.[2] ?? ""] as const)
      .filter(([name, value]) => value !== "" && name !== "content-length" && name !== "transfer-encoding");
    const body = lines
      .slice(end + 1)
      .map((line) => `${line}\n`)
      .join("");
    return { status: status ? Number(status) : undefined, reason, headers, body };
  },
};

function responseKey(status: number, scope: Scope): Key<Response> {
  return key({
    name: `http-response-${status}`,
    listedAs: "http-response-<code>",
    scope,
    type: response,
    meaning:
      "The proxy's own answer with this status: a status line, headers, an empty line and a body, each optional. " +
      "404 is global; 421, 495 and 496 are of the host; 200, 400, 401, 403, 405, 407, 408, 410, 413, 425, 429 and 500 to 504 are of the backend.",
  });
}

const BACKEND_STATUSES = [200, 400, 401, 403, 405, 407, 408, 410, 413, 425, 429, 500, 501, 502, 503, 504];
const errorFileKeys = new Map([
  ...BACKEND_STATUSES.map((status) => [status, responseKey(status, "backend")] as const),
  [404, responseKey(404, "global")],
  [421, responseKey(421, "host")],
]);
const certificateKeys = { 495: responseKey(495, "host"), 496: responseKey(496, "host") };

/** The action that gives a response. */
export function returning(usual: number, { status = usual, headers, body }: Response): string {
  const type = headers.find(([name]) => name === "content-type")?.[1] ?? "text/plain";
  return [
    `return status ${status}`,
    ...(body ? [`content-type ${quote(type)} string ${quote(body)}`] : []),
    ...headers
      .filter(([name]) => name !== "content-type")
      .map(([name, value]) => `hdr ${name} ${literally(value)}`),
  ].join(" ");
}

/** The action for a client whose certificate is bad (495) or missing (496). */
export function certificateRefusal(status: 495 | 496, { settings }: Context): string {
  const body =
    status === 495 ? "The client certificate is not valid here.\n" : "A client certificate is needed.\n";
  return returning(status, settings.get(certificateKeys[status]) ?? { headers: [], body });
}

function errorFiles(
  holder: { files: ProxyFile[] },
  wanted: (key: Key) => boolean,
  context: Context,
): string[] {
  return [...errorFileKeys].flatMap(([usual, statusKey]) => {
    const given = wanted(statusKey) && context.settings.get(statusKey);
    if (!given) return [];
    const { status = usual, reason = STATUS_CODES[status] ?? "Unknown", headers, body } = given;
    const head = [
      `HTTP/1.1 ${status} ${reason}`,
      ...headers.map((header) => header.join(": ")),
      `content-length: ${Buffer.byteLength(body)}`,
    ];
    return [`errorfile ${usual} ${addFile(holder, `${head.join("\r\n")}\r\n\r\n${body}`, context)}`];
  });
}

export const responses: Topic = {
  title: "The proxy's own answers",
  keys: [...errorFileKeys.values(), ...Object.values(certificateKeys)],

  proxy(proxy, context) {
    proxy.defaults.push(...errorFiles(proxy, () => true, context));
  },

  backend(backend, context) {
    if (backend.mode === "http")
      backend.lines.settings.push(
        ...errorFiles(backend, (statusKey) => context.settings.isLocal(statusKey), context),
      );
  },
};
