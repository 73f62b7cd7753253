import type { Policy } from "../../model/policies.js";
import type { BackendRules } from "../rules.js";
import { snippetPrerequisites } from "../snippets.js";
import { quote } from "../text.js";
import { addErrorService, addExternalAuth } from "./consulting.js";
import { addDigestAuth } from "./digest.js";
import {
  addAccess,
  addAnyOf,
  addBasicAuth,
  addBlockedHeader,
  addClientCertificate,
  addEndpointNames,
  addSameServerName,
} from "./guards.js";
import {
  addCors,
  addReplaceInResponse,
  addRequestHeaders,
  addRequestId,
  addResponseHeaders,
} from "./headers.js";
import { addBodyLimit, addRateLimit, addResponseRate } from "./limits.js";
import { errorFileLines } from "./pages.js";
import { addHttpsRedirect, addRedirect, addRewrite } from "./redirects.js";
import { addSessionCookie } from "./sessions.js";

type Renderer<P> = (policy: P, rules: BackendRules) => void;

const renderers: { [Type in Policy["type"]]: Renderer<Extract<Policy, { type: Type }>> } = {
  redirect: addRedirect,
  httpsRedirect: addHttpsRedirect,
  rewrite: addRewrite,
  requestHeaders: addRequestHeaders,
  responseHeaders: addResponseHeaders,
  replaceInResponse: addReplaceInResponse,
  requestId: addRequestId,
  sessionCookie: addSessionCookie,
  blockedHeader: addBlockedHeader,
  access: addAccess,
  basicAuth: addBasicAuth,
  digestAuth: addDigestAuth,
  externalAuth: addExternalAuth,
  anyOf: addAnyOf,
  clientCertificate: addClientCertificate,
  sameServerName: addSameServerName,
  endpointNames: addEndpointNames,
  rateLimit: addRateLimit,
  bodyLimit: addBodyLimit,
  responseRate: addResponseRate,
  cors: addCors,
  errorService: addErrorService,
  compression({ mediaTypes }, rules) {
    const types = mediaTypes.map((type) => `compression type ${quote(type)}`);
    rules.addOnce("settings", "filter compression");
    rules.add("settings", "compression algo gzip", ...types);
  },
  serverHeader({ value }, rules) {
    const lacksIt = "!{ res.fhdr(server) -m found }";
    rules.add("prepare", `http-response add-header Server ${rules.format([value])} if ${lacksIt}`);
  },
  errorPages({ pages }, rules) {
    rules.add("settings", ...errorFileLines(pages, (content) => rules.file(content)));
  },
  respond({ status }, rules) {
    rules.add("respond", `http-request return status ${status} default-errorfiles`);
  },
  noAccessLog(_, rules) {
    rules.add("prepare", "http-request set-log-level silent");
  },
  noTraversal(_, rules) {
    rules.add("access", "http-request deny if { path_sub -i .. %2e }");
  },
  label({ name, value }, rules) {
    rules.add("prepare", `http-request set-var-fmt(txn.${name}) ${rules.format([value])}`);
  },
  snippet({ place, lines }, rules) {
    for (const line of rules.mode === "http" ? snippetPrerequisites(lines) : [])
      rules.addOnce("prepare", line);
    // A line between `.if` and `.endif` must stay there.
    const canSplit = place === "late" && !lines.some((line) => line.startsWith("."));
    for (const line of lines)
      rules.add(
        canSplit && /^http-after-response\s/.test(line) ? "responseSnippet" : `${place}Snippet`,
        line,
      );
  },
};

/** Adds the lines that carry out a policy, each in its phase. */
export function addPolicy(policy: Policy, rules: BackendRules): void {
  (renderers[policy.type] as Renderer<Policy>)(policy, rules);
}
