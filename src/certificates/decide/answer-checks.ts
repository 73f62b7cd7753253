import { certificateLabel, keyMatches, PkiError, splitChain } from "../../pki/index.js";
import { timestamp } from "../../time/clock.js";
import type { CertificateKey } from "../keys/key-device.js";
import type { Answer } from "../request.js";
import { type KeyPair, keyPairOf } from "../secret/stored-secret.js";
import { namesGranted } from "./spec-changes.js";
import type { Wanted } from "./wanted.js";

/** The key pair to store from an issuer's answer, or why the answer is of no use. */
export function checkAnswer(
  answer: Extract<Answer, { kind: "issued" }>,
  key: CertificateKey,
  wanted: Wanted,
  now: Date,
): KeyPair | string {
  if (!answer.chain.some((certificate) => keyMatches(certificate, key)))
    return "the certificate is for another key";

  let pair: KeyPair;
  try {
    const chain = keyMatches(answer.chain[0], key)
      ? answer.chain
      : splitChain(answer.chain, { spki: key.spki, now }).chain;
    pair = keyPairOf(key, chain, answer.cas, now);
  } catch (error) {
    if (error instanceof PkiError) return error.message;
    throw error;
  }

  const { firstToExpire, leaf } = pair;
  if (firstToExpire.notAfter <= now)
    return `${certificateLabel(firstToExpire)} expired at ${timestamp(firstToExpire.notAfter)}`;

  const { granted, missing } = namesGranted(wanted.profile.names, leaf);
  if (granted.length === 0 && missing.length > 0)
    return `the certificate has none of the names asked for (${missing.join(", ")})`;
  return pair;
}
