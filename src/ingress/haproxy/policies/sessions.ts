import { regexText } from "../../model/patterns.js";
import type { SessionCookie } from "../../model/policies.js";
import type { BackendRules } from "../rules.js";
import { IS_HTTPS } from "../samples.js";
import { formatText, quote } from "../text.js";

/** The browsers that Chromium lists as refusing `SameSite=None`, or as taking it for `Strict`. */
const OLD_BROWSERS = [
  "Chrom[^ /]+/(5[1-9]|6[0-6])[.]",
  "[(]iP.+; CPU .*OS 12[_0-9]*.*[)] AppleWebKit/",
  "[(]Macintosh;.*Mac OS X 10_14[_0-9]*.*[)] AppleWebKit/.*Version/.* Safari/",
  "UCBrowser/([0-9]|1[01]|12[.]([0-9]|1[0-2]))[.]",
].join("|");

/** The rules that put the cookie's attributes in `txn.session_attributes`. */
function attributeRules(cookie: SessionCookie): string[] {
  const { path, domain, maxAge, expiresIn, sameSite } = cookie;
  const always = [
    expiresIn !== undefined && `Expires=%[date(${expiresIn}),http_date]`,
    maxAge !== undefined && `Max-Age=${maxAge}`,
    domain && `Domain=${formatText(domain)}`,
    `Path=${formatText(path)}`,
    "HttpOnly",
  ].filter(Boolean);
  const set = (text: string): string => `http-request set-var-fmt(txn.session_attributes) ${quote(text)}`;
  const append = (attribute: string): string => set(`%[var(txn.session_attributes)]; ${attribute}`);
  const isSpared = cookie.sparesOldBrowsers && sameSite === "None";
  const unlessOld = isSpared ? ` unless { req.fhdr(user-agent) -m reg ${quote(OLD_BROWSERS)} }` : "";
  return [
    set(always.join("; ")),
    append("Secure") + (cookie.alwaysSecure ? "" : ` if ${IS_HTTPS}`),
    ...(sameSite ? [append(`SameSite=${sameSite}`) + unlessOld] : []),
  ];
}

export function addSessionCookie(cookie: SessionCookie, rules: BackendRules): void {
  const { name, mark } = cookie;
  const ending = `|${mark}; %[var(txn.session_attributes)]`;
  rules.add("prepare", ...attributeRules(cookie));

  if (cookie.holds === "endpoint") {
    // HAProxy reads its cookie only up to the first `|`, so it ignores the mark after that.
    const own = `^(${regexText(name)}=[0-9a-f]{16}); path=/$`;
    rules.add("settings", `cookie ${quote(name)} insert dynamic`, `dynamic-cookie-key ${quote(name)}`);
    rules.add(
      "responseHeaders",
      `http-after-response replace-header Set-Cookie ${quote(own)} ${quote(`\\1${ending}`)}`,
    );
    return;
  }

  const isNew = "{ var(txn.session_is_new) -m found }";
  const ours = `^[0-9a-f-]+[|]${regexText(mark)}$`;
  rules.add("settings", "balance hash var(txn.session)", "hash-type consistent");
  rules.add(
    "prepare",
    `http-request set-var(txn.session) req.cook(${name}),field(1,|)`,
    `http-request set-var(txn.session_is_new) bool(true) unless { req.cook(${name}) -m reg ${quote(ours)} }`,
    `http-request set-var(txn.session) uuid() if ${isNew}`,
  );
  rules.add(
    "responseHeaders",
    `http-response add-header Set-Cookie ${quote(`${name}=%[var(txn.session)]${ending}`)} if ${isNew}`,
  );
}
