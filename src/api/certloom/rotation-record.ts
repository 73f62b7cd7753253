import * as z from "zod";
import { type Certificates, encodeCertificates, parseCertificates } from "../../pki/index.js";
import { generatedName } from "../generated-name.js";
import { base64, type Secret, secretText } from "../kubernetes/core.js";
import { type KubeObject, type ObjectRef, refOf } from "../object.js";

/** On the Secret that holds a record: its issuer, as `NAMESPACE/NAME` or `NAME`, and the name of the CA's Secret. */
export const recordAnnotations = {
  issuer: "certloom.dev/rotation-of",
  caSecret: "certloom.dev/ca-secret",
} as const;

/** A CA: its signing certificate, then each issuer above it. */
export type CaPath = Certificates;

const steps = z.enum(["Idle", "Trust", "Reissue", "Retire", "Remove"]);

/** All that a staged issuer must remember. It is kept in a Secret, beside the key of `active`. */
export interface RotationRecord {
  /** `Remove` is the end of Retire: the old roots are on their way out. */
  readonly step: z.infer<typeof steps>;
  /** When the step began. */
  readonly since: Date;
  /** When all that the step waits for was first seen to be so. */
  readonly soakingSince?: Date;
  /** The CA that signs. */
  readonly active: CaPath;
  /** The CA that will sign once it is trusted. */
  readonly next?: CaPath;
  /** CAs that sign no more and are still trusted. */
  readonly former: readonly CaPath[];
  /** The fingerprints of CA certificates that are trusted no more. */
  readonly retired: readonly string[];
}

const RECORD_KEY = "rotation.json";

const path = z.string().transform((pem) => parseCertificates(pem));
const stored = z.object({
  version: z.literal(1),
  step: steps,
  since: z.coerce.date(),
  soakingSince: z.coerce.date().optional(),
  next: path.optional(),
  former: z.array(path),
  retired: z.array(z.string()),
});

/** Where the record of an issuer is: beside its CA's Secret. */
export function recordSecretOf(issuer: ObjectRef, caSecret: ObjectRef): ObjectRef {
  const name = generatedName(`${issuer.name}-rotation`, [issuer.namespace ?? ""]);
  return { namespace: caSecret.namespace, name };
}

/** Whose record a Secret says that it holds, if any. */
export function subjectOfRecord({
  metadata,
}: KubeObject): { issuer: ObjectRef; caSecret: ObjectRef } | undefined {
  const issuer = metadata.annotations?.[recordAnnotations.issuer];
  const name = metadata.annotations?.[recordAnnotations.caSecret];
  if (!issuer || !name) return undefined;
  return { issuer: refOf(issuer), caSecret: { namespace: metadata.namespace, name } };
}

/** The record in a Secret, or nothing if it is damaged or of a later release. */
export function readRecord(secret: Secret): RotationRecord | undefined {
  try {
    const { version: _, ...fields } = stored.parse(JSON.parse(secretText(secret, RECORD_KEY) ?? ""));
    return { ...fields, active: parseCertificates(secretText(secret, "tls.crt") ?? "") };
  } catch {
    return undefined;
  }
}

/** The entries of a Secret that hold a record. */
export function recordData(record: RotationRecord): Record<string, string> {
  const { step, since, soakingSince, retired } = record;
  const next = record.next && encodeCertificates(record.next);
  const former = record.former.map((each) => encodeCertificates(each));
  return {
    "tls.crt": base64(encodeCertificates(record.active)),
    [RECORD_KEY]: base64(JSON.stringify({ version: 1, step, since, soakingSince, next, former, retired })),
  };
}

/** The CAs that clients must trust, oldest first. */
export function trustedCas({ former, active, next }: RotationRecord): CaPath[] {
  return [...former, active, ...(next ? [next] : [])];
}
