import * as z from "zod";
import { ROTATION_STATE } from "../api/certloom/signing-secret.js";
import { base64, type Secret, secretText } from "../api/kubernetes/core.js";
import { type CaPath, caPathSchema, type PublishedTrust } from "../authority/trust/published-trust.js";
import { encodeCertificates, parseCertificates } from "../pki/index.js";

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
  /** The holdouts, as `KIND KEY`, that this rotation has passed over because they missed a deadline. */
  readonly overdue?: readonly string[];
  /** In `Idle`: something that was passed over has not caught up yet. */
  readonly hasHoldouts?: boolean;
}

const stored = z.object({
  version: z.literal(1),
  step: steps,
  since: z.coerce.date(),
  soakingSince: z.coerce.date().optional(),
  next: caPathSchema.optional(),
  former: z.array(caPathSchema),
  retired: z.array(z.string()),
  overdue: z.array(z.string()).optional(),
  hasHoldouts: z.boolean().optional(),
});

/** The record in a Secret, or nothing if it is damaged or of a later release. */
export function readRecord(secret: Secret): RotationRecord | undefined {
  try {
    const { version: _, ...fields } = stored.parse(JSON.parse(secretText(secret, ROTATION_STATE) ?? ""));
    return { ...fields, active: parseCertificates(secretText(secret, "tls.crt") ?? "") };
  } catch {
    return undefined;
  }
}

/** The entries of a Secret that hold a record. */
export function recordData(record: RotationRecord): Record<string, string> {
  const { step, since, soakingSince, retired, overdue, hasHoldouts } = record;
  const next = record.next && encodeCertificates(record.next);
  const former = record.former.map((each) => encodeCertificates(each));
  return {
    "tls.crt": base64(encodeCertificates(record.active)),
    [ROTATION_STATE]: base64(
      JSON.stringify({ version: 1, step, since, soakingSince, next, former, retired, overdue, hasHoldouts }),
    ),
  };
}

/** All that others learn of a record. One that cannot be read asks for nothing. */
export function trustOf(record: RotationRecord | undefined): PublishedTrust {
  if (!record) return { trusted: [], retired: [], isChanging: false };
  const { step, former, active, next, retired } = record;
  return {
    trusted: [...former, active, ...(next ? [next] : [])],
    retired,
    signing: active,
    isChanging: step !== "Idle",
  };
}
