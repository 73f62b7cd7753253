/** Policies that ask another service. It is reached through the inner listener, as any route's backend is. */
import { innerName } from "../../model/backend.js";
import type { ErrorService, ExternalAuth, Header } from "../../model/policies.js";
import { innerSocket } from "../layout.js";
import type { BackendPhase } from "../phases.js";
import type { BackendRules } from "../rules.js";
import { CONSULTING_SCRIPT } from "../scripts/consulting.js";
import { quote } from "../text.js";

const listed = (items: readonly (string | number)[]): string => items.join(",").toLowerCase() || "-";

/** Puts the headers' values in the variables that the script reads, and gives the list of their names. */
function prepareHeaders(
  headers: readonly Header[],
  use: "auth" | "error",
  phase: BackendPhase,
  rules: BackendRules,
): string {
  headers.forEach(([, value], index) => {
    rules.add(phase, `http-request set-var-fmt(txn.${use}_header_${index + 1}) ${rules.format(value)}`);
  });
  return listed(headers.map(([name]) => name));
}

/** With `onlyIf`, a request that fails that condition passes unasked. */
export function addExternalAuth(auth: ExternalAuth, rules: BackendRules, onlyIf?: string): void {
  const { service, method = "*", host = "-", signIn } = auth;
  const passed = auth.passedHeaders.map((name) =>
    typeof name === "string" ? name : `${name.to}=${name.from}`,
  );
  const words = [
    innerSocket(rules.layout),
    innerName(service),
    method,
    host,
    listed(auth.shownHeaders),
    prepareHeaders(auth.extraHeaders ?? [], "auth", "externalAuth", rules),
    listed(passed),
    listed(auth.refusalHeaders),
    signIn ? listed(signIn.statuses ?? ["3*", "4*"]) : "-",
  ];
  const when = (...tests: (string | undefined)[]): string => tests.filter(Boolean).join(" ");
  const refusal = signIn ? `redirect location ${rules.format(signIn.location)}` : "deny";

  rules.script(CONSULTING_SCRIPT);
  rules.add(
    "externalAuth",
    `http-request set-var-fmt(txn.auth_path) ${rules.format(auth.path)}`,
    "http-request unset-var(txn.auth_response_successful)",
    `http-request lua.authenticate ${words.map(quote).join(" ")}${onlyIf ? ` if ${onlyIf}` : ""}`,
    `http-request deny deny_status 503 if ${when(onlyIf, "!{ var(txn.auth_response_successful) -m found }")}`,
    `http-request ${refusal} if ${when(onlyIf, "!{ var(txn.auth_response_successful) -m bool }")}`,
  );
}

export function addErrorService(
  { service, statuses, extraHeaders = [] }: ErrorService,
  rules: BackendRules,
): void {
  const names = prepareHeaders(extraHeaders, "error", "requestHeaders", rules);
  const words = [innerSocket(rules.layout), innerName(service), names];
  rules.script(CONSULTING_SCRIPT);
  rules.add(
    "errorService",
    `http-response lua.replace_error ${words.map(quote).join(" ")} if { status ${statuses.join(" ")} }`,
  );
}
