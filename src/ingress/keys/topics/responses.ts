import type { Page } from "../../model/policies.js";
import { type Context, type Key, type KeyScope, key, type Topic, type ValueType } from "../key.js";

/** It must fit HAProxy's buffer, with room for the headers that rules add. */
const LONGEST_RESPONSE = 14_000;
const STATUS_LINE = /^([2-5]\d\d)(?: ([ -~]*))?$/;
const HEADER_LINE = /^([\w-]+):\s*([ -~]*)$/;

export const response: ValueType<Page> = {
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

function responseKey(status: number, scope: KeyScope): Key<Page> {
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

/** The answer for a client whose certificate is bad (495) or missing (496). */
export function certificatePage(status: 495 | 496, { settings }: Context): Page {
  const body =
    status === 495 ? "The client certificate is not valid here.\n" : "A client certificate is needed.\n";
  return settings.get(certificateKeys[status]) ?? { headers: [], body };
}

function errorPages(wanted: (key: Key) => boolean, { settings }: Context): Map<number, Page> {
  const pages = new Map<number, Page>();
  for (const [status, statusKey] of errorFileKeys) {
    const page = wanted(statusKey) && settings.get(statusKey);
    if (page) pages.set(status, page);
  }
  return pages;
}

export const responses: Topic = {
  title: "The proxy's own answers",
  keys: [...errorFileKeys.values(), ...Object.values(certificateKeys)],

  proxy(proxy, context) {
    proxy.errorPages = errorPages(() => true, context);
  },

  backend({ mode, policies }, context) {
    if (mode !== "http") return;
    const pages = errorPages((statusKey) => context.settings.isLocal(statusKey), context);
    if (pages.size > 0) policies.push({ type: "errorPages", pages });
  },
};
