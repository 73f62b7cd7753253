import type { Snippet } from "../model/policies.js";
import { CHALLENGE_PATH } from "../model/routing.js";
import { type Layout, namesMap } from "./layout.js";
import { OFFLOADED } from "./samples.js";

/** The variables and ACLs that haproxy-ingress's configuration has, and that snippets therefore use. */
const PROVIDED: readonly (readonly [mention: RegExp, ...lines: string[]])[] = [
  [/\breq\.path\b/, "http-request set-var(req.path) var(txn.path)"],
  [/\breq\.host\b/, "http-request set-var(req.host) var(txn.host)"],
  [/\breq\.base\b/, "http-request set-var(req.base) 'var(txn.host),concat(#,txn.path)'"],
  [/(?<![\w/.-])https-request\b/, "acl https-request ssl_fc", `acl https-request var(${OFFLOADED}) -m found`],
  [/\btxn\.proto\b/, "http-request set-var(txn.proto) req.hdr(x-forwarded-proto)"],
  [/(?<![\w/.-])fronting-proxy\b/, `acl fronting-proxy var(${OFFLOADED}) -m found`],
  [/(?<![\w/.-])http-passthrough\b/, `acl http-passthrough var(${OFFLOADED}) -m found`],
  [/(?<![\w/.-])acme-challenge\b/, `acl acme-challenge path_beg ${CHALLENGE_PATH}`],
  [/(?<![\w/.-])local-offload\b/, "acl local-offload ssl_fc"],
  [/(?<![\w/.-])tls-has-crt\b/, "acl tls-has-crt ssl_c_used"],
  [/(?<![\w/.-])tls-has-invalid-crt\b/, "acl tls-has-invalid-crt ssl_c_verify gt 0"],
];

/** The lines that define the variables and ACLs which a snippet uses. Without a snippet, none are added. */
export function snippetPrerequisites(snippet: Snippet): string[] {
  const text = snippet.join("\n");
  const declares = (line: string): boolean =>
    line.startsWith("acl ") &&
    snippet.some((own) => own.split(/\s+/, 2).join() === line.split(" ", 2).join());
  return PROVIDED.flatMap(([mention, ...lines]) => (mention.test(text) ? lines : [])).filter(
    (line) => !declares(line),
  );
}

/** The variables in which haproxy-ingress stores the chosen backend, each with its field in our names map. */
const CHOICES = { "req.backend": 1, "req.hostbackend": 1, "txn.namespace": 2 };

/** The lines that set those of these variables which a frontend's snippet uses. */
export function choicePrerequisites(snippet: Snippet, layout: Layout): string[] {
  return Object.entries(CHOICES)
    .filter(([name]) => snippet.some((line) => line.includes(`var(${name})`)))
    .map(
      ([name, field]) =>
        `http-request set-var(${name}) var(txn.route),map(${namesMap(layout)}),field(${field},/)`,
    );
}

/**
 * Whether a frontend's snippet can end rule processing. If so, the route must be looked up before the
 * snippet.
 */
export function endsRules(snippet: Snippet): boolean {
  return snippet.some((line) => /^http-request\s+allow\b/.test(line));
}
