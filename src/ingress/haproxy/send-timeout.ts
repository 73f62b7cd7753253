/**
 * HAProxy has one timeout for both directions. A shorter send timeout is applied by a filter. A longer one
 * replaces the timeout of an upload, for its response too. A filter cannot time that response: while one waits for
 * it, HAProxy drops the answer of an endpoint that hangs up.
 */
import type { Backend } from "../model/backend.js";
import type { BackendRules } from "./rules.js";
import { bodyIsLongerThan } from "./samples.js";
import { SEND_TIMEOUT_SCRIPT } from "./scripts/send-timeout.js";

/** A body of this many bytes fits the sockets' buffers, so sending it never has to wait. */
const SMALL_BODY = 64 * 1024;

/** A request of HTTP/2 may have a body without announcing it. */
const MAY_BE_UPLOAD = [
  bodyIsLongerThan(SMALL_BODY),
  "{ req.fhdr(transfer-encoding) -m found }",
  "!METH_GET { fc_http_major gt 1 } !{ req.fhdr(content-length) -m found }",
].join(" || ");

function addFilter(sendTimeout: number, rules: BackendRules): void {
  rules.script(SEND_TIMEOUT_SCRIPT);
  rules.addOnce("settings", "filter compression");
  rules.add("settings", "filter lua.send_timeout");
  rules.add(
    "prepare",
    `http-request set-var(txn.send_timeout) int(${sendTimeout}) if ${MAY_BE_UPLOAD}`,
    "http-after-response set-status 504 if { var(txn.send_timed_out) -m found }",
  );
}

/** Adds the lines for a backend's `sendTimeout`, if it has one. */
export function addSendTimeout(backend: Backend, rules: BackendRules): void {
  const { sendTimeout, timeouts, protocol, fastCgi } = backend;
  if (!sendTimeout || !timeouts.response) return;
  if (sendTimeout > timeouts.response)
    rules.add("prepare", `http-request set-timeout server ${sendTimeout} if ${MAY_BE_UPLOAD}`);
  // As with the body limit, gRPC and FastCGI get no filter.
  else if (protocol === "h1" && !fastCgi) addFilter(sendTimeout, rules);
}
