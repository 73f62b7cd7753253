import { isDeepStrictEqual } from "node:util";
import { annotations } from "../../api/cert-manager/annotations.js";
import { fullIssuerRef, sameIssuer } from "../../api/cert-manager/issuer-ref.js";
import { conditionOf } from "../../api/condition.js";
import { certificateLabel, describeKey } from "../../pki/index.js";
import { CLOCK_SKEW, later, timestamp } from "../../time/clock.js";
import { keyIsOutsideDevice } from "../keys/key-device.js";
import { wasAnsweredWith } from "../request.js";
import { FIELD_OWNER } from "../secret/secret-content.js";
import type { KeyPair, StoredSecret } from "../secret/stored-secret.js";
import { isTemporary } from "../secret/temporary-certificate.js";
import { certificateIsRevoked } from "./barred-key.js";
import { type Cause, type Check, firstCause } from "./cause.js";
import type { Observed } from "./observed.js";
import { changesSinceRequest, exactMismatches, nameMismatches } from "./spec-changes.js";

/** A Certificate whose Secret holds a key with its certificate. */
type Stored = Observed & { readonly secret: StoredSecret; readonly pair: KeyPair };

/** Why a readable Secret does not serve its Certificate. The first that applies is reported. */
const reissueChecks: readonly Check<Stored>[] = [
  certificateIsRevoked,
  certificateIsTemporary,
  secretWasOverwritten,
  caIsUnreadable,
  issuerChanged,
  keyTypeChanged,
  keyIsOutsideDevice,
  specChangedSinceRequest,
  certificateMissesSpec,
  chainHasExpired,
  certificateIsNotValidYet,
];

/** Why a Certificate is not Ready, if it is not. */
export function defectOf(seen: Observed, now: Date): Cause | undefined {
  const { secret, certificate } = seen;
  if (!secret)
    return { reason: "DoesNotExist", message: `Secret ${certificate.spec.secretName} does not exist` };
  return secret.pair ? firstCause(reissueChecks, { ...seen, secret, pair: secret.pair }, now) : secret.defect;
}

function certificateIsTemporary({ pair, certificate }: Stored): Cause | undefined {
  if (!isTemporary(pair)) return undefined;
  return {
    reason: "TemporaryCertificate",
    message: `Secret ${certificate.spec.secretName} holds a temporary certificate`,
  };
}

function secretWasOverwritten({ current, next, pair, secret }: Stored): Cause | undefined {
  if (current?.answer.kind !== "issued") return undefined;
  if (wasAnsweredWith(current, pair.leaf) || wasAnsweredWith(next, pair.leaf)) return undefined;

  const { name, managedFields = [] } = secret.object.metadata;
  const writer = managedFields.find(
    ({ manager, fieldsV1 }) => manager !== FIELD_OWNER && fieldsV1?.["f:data"]?.["f:tls.crt"],
  );
  const by = writer ? `, written by ${writer.manager}` : "";
  return {
    reason: "SecretOverwritten",
    message: `Secret ${name} holds another certificate than the one that was issued${by}`,
  };
}

/**
 * Re-issue only if the issuer returns a CA. Otherwise `ca.crt` would stay unreadable, and re-issuing would never
 * end.
 */
function caIsUnreadable({ secret, current, issuer }: Stored): Cause | undefined {
  const issuerNamesCa =
    current?.answer.kind === "issued" ? current.answer.cas.length > 0 : issuer.signsLocally;
  if (!secret.caProblem || !issuerNamesCa) return undefined;
  return {
    reason: "InvalidCertificate",
    message: `ca.crt of Secret ${secret.object.metadata.name} cannot be read: ${secret.caProblem}`,
  };
}

function issuerChanged({ certificate, secret }: Stored): Cause | undefined {
  const noted = secret.object.metadata.annotations ?? {};
  const name = noted[annotations.issuerName];
  if (!name) return undefined;

  const was = fullIssuerRef({
    name,
    kind: noted[annotations.issuerKind],
    group: noted[annotations.issuerGroup],
  });
  if (sameIssuer(was, certificate.spec.issuerRef)) return undefined;
  return {
    reason: "IncorrectIssuer",
    message: `The certificate is from ${was.kind} ${was.name}, which spec.issuerRef does not name`,
  };
}

function keyTypeChanged({ pair, wanted }: Stored): Cause | undefined {
  if (isDeepStrictEqual(pair.key.spec, wanted.key)) return undefined;
  return {
    reason: "SecretMismatch",
    message: `The key is ${describeKey(pair.key.spec)}, and spec.privateKey asks for ${describeKey(wanted.key)}`,
  };
}

function specChangedSinceRequest({ certificate, wanted, current }: Stored): Cause | undefined {
  const fields = current ? changesSinceRequest(certificate.spec, wanted, current) : [];
  if (fields.length === 0) return undefined;
  return {
    reason: "RequestChanged",
    message: `The certificate was issued before a change of ${fields.join(", ")}`,
  };
}

/**
 * When the request is gone, as after a restore, the certificate itself is compared with the spec. Names are always
 * compared. Other fields are compared only after an edit, and only for an issuer that signs exactly what it is
 * asked.
 */
function certificateMissesSpec({ certificate, wanted, current, issuer, pair }: Stored): Cause | undefined {
  if (current) return undefined;
  const judged = conditionOf(certificate, "Ready")?.observedGeneration ?? Infinity;
  const foundBefore = certificate.status?.conditions?.some(({ reason }) => reason === "SecretMismatch");
  const wasEdited = foundBefore || judged < (certificate.metadata.generation ?? 0);

  const fields =
    wasEdited && issuer.signsLocally
      ? exactMismatches(certificate.spec, wanted, pair.leaf)
      : nameMismatches(wanted, pair.leaf);
  if (fields.length === 0) return undefined;
  return { reason: "SecretMismatch", message: `The certificate does not match ${fields.join(", ")}` };
}

function chainHasExpired({ pair: { leaf, firstToExpire } }: Stored, now: Date): Cause | undefined {
  if (now < firstToExpire.notAfter) return undefined;
  const what =
    firstToExpire === leaf ? "The certificate" : `The CA ${certificateLabel(firstToExpire)} of its chain`;
  return { reason: "Expired", message: `${what} expired at ${timestamp(firstToExpire.notAfter)}` };
}

/** This happens when a clock that ran fast is corrected. It cannot loop, since such a certificate is never stored. */
function certificateIsNotValidYet({ pair: { leaf } }: Stored, now: Date): Cause | undefined {
  if (leaf.notBefore <= later(now, CLOCK_SKEW)) return undefined;
  return {
    reason: "NotYetValid",
    message: `The certificate is valid only from ${timestamp(leaf.notBefore)}`,
  };
}
