/** Policies that ask another service. It is reached through the inner listener, as any route's backend is. */
import { innerName } from "../../model/backend.js";
import {
  type ErrorService,
  type ExternalAuth,
  type Header,
  NO_ERROR_STATUSES,
} from "../../model/policies.js";
import { innerSocket } from "../layout.js";
import type { BackendPhase } from "../phases.js";
import type { BackendRules } from "../rules.js";
import { CONSULTING_SCRIPT, FAILURE, MOST_COOKIES } from "../scripts/consulting.js";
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

/** The rules for what the script does only if a variable asks for it. */
function addOptions({ refusalStatuses, cookies, cache }: ExternalAuth, rules: BackendRules): void {
  const set = (name: string, value: string): void =>
    rules.add("externalAuth", `http-request set-var-fmt(txn.auth_${name}) ${value}`);
  if (refusalStatuses) set("refusals", listed(refusalStatuses));
  if (cache) {
    set("cache_key", rules.format(cache.key));
    set("cache_times", listed([...cache.seconds].map((entry) => entry.join("="))));
  }
  const isWanted = cookies === "always" ? "" : ` { status ${NO_ERROR_STATUSES.join(" ")} }`;
  for (let number = 1; cookies && number <= MOST_COOKIES; number++) {
    const cookie = `var(txn.auth_cookie_${number})`;
    rules.add(
      "responseHeaders",
      `http-after-response add-header Set-Cookie %[${cookie}] if { ${cookie} -m found }${isWanted}`,
    );
  }
}

/** Adds external authentication. With `onlyIf`, a request that does not meet that condition skips it. */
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
  addOptions(auth, rules);
  rules.add(
    "externalAuth",
    `http-request set-var-fmt(txn.auth_path) ${rules.format(auth.path)}`,
    "http-request unset-var(txn.auth_response_successful)",
    `http-request lua.authenticate ${words.map(quote).join(" ")}${onlyIf ? ` if ${onlyIf}` : ""}`,
  );
  rules.refuse("externalAuth", 503, `if ${when(onlyIf, "!{ var(txn.auth_response_successful) -m found }")}`);
  rules.add(
    "externalAuth",
    `http-request ${refusal} if ${when(onlyIf, "!{ var(txn.auth_response_successful) -m bool }")}`,
  );
  if (auth.only200)
    rules.add(
      "externalAuth",
      `http-request deny if ${when(onlyIf, "!{ var(txn.auth_response_code) -m int 200 }")}`,
    );
}

export function addErrorService(policy: ErrorService, rules: BackendRules): void {
  const { service, statuses, extraHeaders = [], leavesEndpointAnswers } = policy;
  const settings = {
    address: innerSocket(rules.layout),
    service: innerName(service),
    statuses: listed(statuses),
    headers: prepareHeaders(extraHeaders, "error", "errorHeaders", rules),
  };
  rules.script(CONSULTING_SCRIPT);
  for (const [name, value] of Object.entries(settings))
    rules.add("errorHeaders", `http-request set-var-fmt(txn.error_${name}) ${rules.format([value])}`);

  const list = statuses.join(" ");
  const cases = [
    `{ var(${FAILURE}) -m int ${list} }`,
    ...(leavesEndpointAnswers ? [] : [`{ status ${list} } !{ var(${FAILURE}) -m found }`]),
  ];
  rules.add("errorService", ...cases.map((condition) => `http-response lua.replace_error if ${condition}`));
}
