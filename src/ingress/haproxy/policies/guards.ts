import { fingerprint } from "../../model/material.js";
import type {
  Access,
  Addresses,
  AnyOf,
  BasicAuth,
  BlockedHeader,
  CertificateRefusal,
  ClientCertificate,
  EndpointNames,
  SameServerName,
  User,
} from "../../model/policies.js";
import { CLIENT_IS_ROOT } from "../chain-depth.js";
import type { BackendRules } from "../rules.js";
import { fetchOf } from "../samples.js";
import { ENDPOINT_NAMES_SCRIPT } from "../scripts/endpoint-names.js";
import { PASSWORDS_SCRIPT } from "../scripts/passwords.js";
import { argument, quote, section } from "../text.js";
import { addExternalAuth } from "./consulting.js";
import { hasDigest, hashesByUser } from "./digest.js";
import { returning } from "./pages.js";

/** The conditions for refusing a client. Any one of them is enough. */
function exclusions({ allow, deny, addressHeader }: Access, rules: BackendRules): string[] {
  const sample =
    addressHeader && rules.mode === "http" ? quote(`req.hdr_ip(${argument(addressHeader)},-1)`) : "src";
  const testsOf = (addresses: Addresses | undefined): (string | undefined)[] =>
    [addresses?.ranges, addresses?.except].map((list) =>
      list?.length ? rules.isAmong(sample, list) : undefined,
    );

  const [allowed, notAllowed] = testsOf(allow);
  const [denied, notDenied] = testsOf(deny);
  const denial = [denied, notDenied && `!${notDenied}`].filter(Boolean).join(" ");
  return [allowed && `!${allowed}`, notAllowed, denial].filter((condition): condition is string =>
    Boolean(condition),
  );
}

export function addAccess(access: Access, rules: BackendRules): void {
  for (const condition of exclusions(access, rules)) {
    if (rules.mode === "http") rules.refuse("access", 403, `if ${condition}`);
    else rules.add("access", `tcp-request content reject if ${condition}`);
  }
}

/** Whether a user's hash is of a kind that only Apache's tools know. */
function hasApacheHash(user: User): user is User & { hash: string } {
  return "hash" in user && /^(\$apr1\$|\{SHA\})[\w./+=$-]+$/.test(user.hash);
}

/** The condition that a request has a user's password. */
function hasPassword({ users }: BasicAuth, rules: BackendRules): string {
  const lines = users
    .filter((user: User): boolean => !hasApacheHash(user))
    .map((user) => {
      const secret =
        "hash" in user ? `password ${quote(user.hash)}` : `insecure-password ${quote(user.password)}`;
      return `user ${quote(user.name)} ${secret}`;
    });
  const name = `_users_${fingerprint(lines.join("\n"))}`;
  rules.sections.add(section(`userlist ${name}`, lines));

  const hashes = users.filter(hasApacheHash);
  if (hashes.length === 0) return `{ http_auth(${name}) }`;

  rules.script(PASSWORDS_SCRIPT);
  rules.add(
    "basicAuth",
    `http-request set-var(txn.password_hash) http_auth_user,hex,map(${rules.file(hashesByUser(hashes))})`,
    `acl has_password http_auth(${name})`,
    "acl has_password lua.has_password -m bool",
  );
  return "has_password";
}

function askForPassword({ realm }: BasicAuth, condition: string, rules: BackendRules): void {
  rules.refuse("basicAuth", 401, condition, `auth realm ${quote(realm)}`);
  if (!rules.pagedStatuses.includes(401)) return;
  const challenge = rules.format([`Basic realm="${realm}"`]);
  rules.add(
    "responseHeaders",
    `http-after-response set-header WWW-Authenticate ${challenge} if { var(txn.refused) -m int 401 }`,
  );
}

export function addBasicAuth(auth: BasicAuth, rules: BackendRules): void {
  askForPassword(auth, `unless ${hasPassword(auth, rules)}`, rules);
}

/**
 * Admits a request that passes any guard. Cheap guards run first. If all refuse, the client gets the last
 * one's answer.
 */
export function addAnyOf({ guards }: AnyOf, rules: BackendRules): void {
  const admit = "http-request set-var(txn.admitted) bool(true)";
  const notAdmitted = "!{ var(txn.admitted) -m found }";
  const passwords = guards.filter((guard) => guard.type === "basicAuth");
  const digests = guards.filter((guard) => guard.type === "digestAuth");
  const [service, ...moreServices] = guards.filter((guard) => guard.type === "externalAuth");
  if (moreServices.length > 0) throw new Error("anyOf takes one externalAuth at most");

  for (const access of guards.filter((guard) => guard.type === "access")) {
    const conditions = exclusions(access, rules);
    rules.add("access", conditions.length > 0 ? `${admit} unless ${conditions.join(" || ")}` : admit);
  }
  for (const auth of passwords)
    rules.add("basicAuth", `${admit} if ${notAdmitted} ${hasPassword(auth, rules)}`);
  for (const auth of digests) rules.add("basicAuth", `${admit} if ${hasDigest(auth, rules)}`);

  if (service) addExternalAuth(service, rules, notAdmitted);
  else if (passwords[0]) askForPassword(passwords[0], `if ${notAdmitted}`, rules);
  else if (digests.length > 0) rules.refuse("basicAuth", 401, `if ${notAdmitted}`);
  else rules.refuse("access", 403, `if ${notAdmitted}`);
}

export function addClientCertificate(
  { ifMissing, ifInvalid, subjectPattern }: ClientCertificate,
  rules: BackendRules,
): void {
  const refuse = (status: 495 | 496, refusal: CertificateRefusal, condition: string): void => {
    if (refusal === "close") {
      rules.add("clientCertificate", `tcp-request content reject ${condition}`);
    } else if ("page" in refusal) {
      rules.refuse("clientCertificate", status, condition, returning(status, refusal.page));
    } else {
      const redirect = `redirect location ${rules.format([refusal.redirect])} code ${refusal.status ?? 303}`;
      rules.add("clientCertificate", `http-request ${redirect} ${condition}`);
    }
  };
  if (ifMissing) refuse(496, ifMissing, "unless { ssl_c_used }");
  const isInvalid = `{ ssl_c_used } !{ ssl_c_verify 0 } !{ var(${CLIENT_IS_ROOT}) -m found }`;
  if (ifInvalid) refuse(495, ifInvalid, `if ${isInvalid}`);
  if (subjectPattern) {
    const matches = `{ ${fetchOf({ field: "clientSubjectRfc2253" })} -m reg ${quote(`(?:${subjectPattern})`)} }`;
    rules.refuse("clientCertificate", 403, `unless ${matches}`);
  }
}

export function addSameServerName({ allowsNone }: SameServerName, rules: BackendRules): void {
  const differs = "!{ ssl_fc_sni,lower,strcmp(txn.host) eq 0 }";
  rules.add(
    "serverName",
    `http-request deny deny_status 421 if { ${allowsNone ? "ssl_fc_has_sni" : "ssl_fc"} } ${differs}`,
  );
}

export function addBlockedHeader({ name, patterns }: BlockedHeader, rules: BackendRules): void {
  const file = rules.file(patterns.map((pattern) => `(?:${pattern})\n`).join(""));
  rules.refuse("access", 403, `if { ${quote(`req.fhdr(${argument(name)})`)} -m reg -f ${file} }`);
}

/**
 * Checks the endpoint's certificate when its response arrives, since HAProxy exposes it no earlier. The
 * handshake itself checks only the name that HAProxy asked for.
 */
export function addEndpointNames({ names }: EndpointNames, rules: BackendRules): void {
  const list = names.map(({ type, value }) => `${type}:${Buffer.from(value).toString("hex")}`);
  rules.script(ENDPOINT_NAMES_SCRIPT);
  rules.add(
    "endpointNames",
    `http-response lua.check_names ${list.join()}`,
    "http-response deny deny_status 502 unless { var(txn.endpoint_named) -m found }",
  );
}
