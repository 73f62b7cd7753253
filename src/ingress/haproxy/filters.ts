import type { Filter, HeaderChanges, PathChange, Phase } from "../model/backend.js";
import { withoutTrailingSlash } from "../model/precedence.js";
import { CHALLENGE_PATH } from "../model/routing.js";
import { encodePath, formatText, quote, regexText } from "./text.js";

/** The lines that carry out a filter, and the phase in which they stand. */
export function renderFilter(filter: Filter): { phase: Phase; lines: string[] } {
  switch (filter.type) {
    case "requestHeaders":
      return { phase: "request", lines: headerLines("http-request", filter.changes) };
    case "responseHeaders":
      return { phase: "response", lines: headerLines("http-after-response", filter.changes) };
    case "rewrite": {
      const host = filter.host ? [`http-request set-header Host ${quote(formatText(filter.host))}`] : [];
      return { phase: "request", lines: [...host, ...pathLines(filter.path)] };
    }
    case "redirect": {
      const host = filter.host ? formatText(filter.host) : "%[var(txn.host)]";
      const location = `${formatText(filter.scheme)}://${host}${filter.port ? `:${filter.port}` : ""}%[pathq]`;
      const lines = [
        `http-request return status 404 if { path_beg ${CHALLENGE_PATH} }`,
        ...pathLines(filter.path),
        `http-request redirect location ${quote(location)} code ${filter.status}`,
      ];
      return { phase: "answer", lines };
    }
    case "respond":
      return { phase: "request", lines: [`http-request return status ${filter.status} default-errorfiles`] };
  }
}

function headerLines(rule: string, { set = [], add = [], remove = [] }: HeaderChanges): string[] {
  const line = (action: string, [name, value]: readonly [string, string]): string =>
    `${rule} ${action} ${quote(name)} ${quote(formatText(value) || "%[str()]")}`;
  return [
    ...remove.map((name) => `${rule} del-header ${quote(name)}`),
    ...set.map((header) => line("set-header", header)),
    ...add.map((header) => line("add-header", header)),
  ];
}

function pathLines(change: PathChange | undefined): string[] {
  if (!change) return [];
  if ("whole" in change)
    return [`http-request set-path ${quote(formatText(encodePath(change.whole || "/")))}`];

  const prefix = regexText(encodePath(withoutTrailingSlash(change.prefix)));
  const becomes = formatText(encodePath(withoutTrailingSlash(change.becomes)).replaceAll("\\", "%5C"));
  const [pattern, replacement] = becomes ? [`^${prefix}(.*)`, `${becomes}\\1`] : [`^${prefix}/?(.*)`, "/\\1"];
  return [`http-request replace-path ${quote(pattern)} ${quote(replacement)}`];
}
