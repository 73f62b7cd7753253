import type { HttpsRedirect, Redirect, Rewrite } from "../../model/policies.js";
import { CHALLENGE_PATH } from "../../model/routing.js";
import type { BackendRules } from "../rules.js";
import { OFFLOADED } from "../samples.js";
import { quote } from "../text.js";

/** A condition that holds for all paths but ACME's and those that begin with one of these. */
export function outside(paths: readonly string[] = []): string {
  return [CHALLENGE_PATH, ...paths].map((path) => `!{ path_beg ${quote(path)} }`).join(" ");
}

export function addRedirect(
  { location, status, onlyPath, exceptUnder }: Redirect,
  rules: BackendRules,
): void {
  const condition = onlyPath ? `{ path ${quote(onlyPath)} }` : outside(exceptUnder);
  rules.add(
    "redirect",
    `http-request redirect location ${rules.format(location)} code ${status} if ${condition}`,
  );
}

/** The frontend has put the host, with the port of HTTPS, in `txn.https_host`. */
export function addHttpsRedirect(
  { status, location, exceptUnder }: HttpsRedirect,
  rules: BackendRules,
): void {
  const isPlain = `!{ ssl_fc } !{ var(${OFFLOADED}) -m found }`;
  const target = location ? `location ${rules.format(location)}` : "prefix https://%[var(txn.https_host)]";
  rules.add(
    "httpsRedirect",
    `http-request redirect ${target} code ${status} if ${isPlain} ${outside(exceptUnder)}`,
  );
}

export function addRewrite({ host, path, pathAndQuery }: Rewrite, rules: BackendRules): void {
  if (host) rules.add("rewrite", `http-request set-header Host ${rules.format(host)}`);
  if (path) rules.add("rewrite", `http-request set-path ${rules.format(path)}`);
  if (!pathAndQuery) return;
  // Regex groups can give a path that is empty or has no leading slash. In an absolute URL it would become
  // part of the host.
  rules.add(
    "rewrite",
    `http-request set-var-fmt(txn.rewritten) ${rules.format(pathAndQuery)}`,
    "http-request set-pathq %[var(txn.rewritten)] if { var(txn.rewritten) -m beg / }",
    "http-request set-pathq /%[var(txn.rewritten)] unless { var(txn.rewritten) -m beg / }",
  );
}
