import { fingerprint } from "../../model/material.js";
import type { DigestAuth } from "../../model/policies.js";
import type { BackendRules } from "../rules.js";
import { DIGEST_SCRIPT, NONCE_LIFETIME } from "../scripts/digest.js";
import { formatText, quote, section } from "../text.js";

/** Each worker has a key of its own, so credentials that one has seen cannot be replayed to another. */
const KEY_SECTION = section("global", ["set-var-fmt proc.digest_key %[uuid]%[uuid]"]);

/** The lines of a map from each user's name, as `hex` writes it, to the user's hash. */
export function hashesByUser(users: readonly { name: string; hash: string }[]): string {
  return users
    .map(({ name, hash }) => `${Buffer.from(name).toString("hex").toUpperCase()} ${hash}\n`)
    .join("");
}

/** Adds the rules that check a digest and prepare a challenge. Gives the condition that the request passes. */
export function hasDigest({ realm, users, scope }: DigestAuth, rules: BackendRules): string {
  const table = `_digests_${fingerprint(scope)}`;
  const passes = "{ var(txn.digest_uses) -m int 1 }";
  const isProven = "{ var(txn.digest_proof) -m len 32 }";
  const challenge = `Digest realm="${formatText(realm)}", qop="auth", algorithm=MD5, nonce="%[lua.digest_nonce]"`;
  const hasChallenge = "{ var(txn.challenge) -m found }";

  rules.script(DIGEST_SCRIPT);
  rules.sections.add(KEY_SECTION);
  rules.sections.add(
    section(`backend ${table}`, [
      `stick-table type string len 32 size 1m expire ${NONCE_LIFETIME + 5}s store http_req_cnt`,
    ]),
  );
  rules.add(
    "basicAuth",
    `http-request set-var(txn.password_hash) lua.digest_user,hex,map(${rules.file(hashesByUser(users))})`,
    "http-request set-var(txn.digest_proof) lua.digest_proof",
    `http-request track-sc0 var(txn.digest_proof) table ${table} if ${isProven}`,
    `http-request set-var(txn.digest_uses) var(txn.digest_proof),table_http_req_cnt(${table}) if ${isProven}`,
    `http-request set-var-fmt(txn.challenge) ${quote(challenge)} unless ${passes}`,
    // The password was right, so the client may try again without asking its user.
    `http-request set-var-fmt(txn.challenge) '%[var(txn.challenge)], stale=true' if ${hasChallenge} { var(txn.digest_proof) -m len gt 0 }`,
  );
  rules.add(
    "responseHeaders",
    `http-after-response add-header WWW-Authenticate %[var(txn.challenge)] if { status 401 } ${hasChallenge}`,
  );
  return passes;
}

export function addDigestAuth(auth: DigestAuth, rules: BackendRules): void {
  rules.refuse("basicAuth", 401, `unless ${hasDigest(auth, rules)}`);
}
