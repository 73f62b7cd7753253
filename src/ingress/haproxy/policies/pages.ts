import { STATUS_CODES } from "node:http";
import type { Page } from "../../model/policies.js";
import { formatText, quote } from "../text.js";

/** The action that answers with a page. */
export function returning(usual: number, { status = usual, headers, body }: Page): string {
  const type = headers.find(([name]) => name === "content-type")?.[1] ?? "text/plain";
  return [
    `return status ${status}`,
    ...(body ? [`content-type ${quote(type)} string ${quote(body)}`] : []),
    ...headers
      .filter(([name]) => name !== "content-type")
      .map(([name, value]) => `hdr ${quote(name)} ${quote(formatText(value))}`),
  ].join(" ");
}

/** The lines that make pages HAProxy's own answers. `addFile` stores a content and gives its path. */
export function errorFileLines(
  pages: ReadonlyMap<number, Page>,
  addFile: (content: string) => string,
): string[] {
  return [...pages].map(([usual, page]) => {
    const { status = usual, reason = STATUS_CODES[status] ?? "Unknown", headers, body } = page;
    const head = [
      `HTTP/1.1 ${status} ${reason}`,
      ...headers.map((header) => header.join(": ")),
      `content-length: ${Buffer.byteLength(body)}`,
    ];
    return `errorfile ${usual} ${addFile(`${head.join("\r\n")}\r\n\r\n${body}`)}`;
  });
}
