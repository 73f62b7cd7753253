import * as z from "zod";
import { signingAnnotations } from "../../api/certloom/signing-secret.js";
import { jsonAnnotation } from "../../api/json-annotation.js";
import type { KubeObject } from "../../api/object.js";
import { type Certificates, encodeCertificates, PkiError, parseCertificates } from "../../pki/index.js";

/** A CA: its signing certificate, then each issuer above it. */
export type CaPath = Certificates;

/**
 * What a staged issuer tells its clients. It is an annotation of the Secret that the issuer signs from, so it
 * changes in the same write as the key, and is read without the key.
 */
export interface PublishedTrust {
  /** The CAs to trust, oldest first. */
  readonly trusted: readonly CaPath[];
  /** The fingerprints of CA certificates that are trusted no more. */
  readonly retired: readonly string[];
  /** The CA that signs. Missing if that is not known. */
  readonly signing?: CaPath;
  /** Whether certificates from other CAs than `signing` are expected for now. */
  readonly isChanging: boolean;
}

/** A CA as PEM, for the schemas of what is stored. */
export const caPathSchema = z.string().transform((pem, context) => {
  try {
    return parseCertificates(pem);
  } catch (error) {
    if (!(error instanceof PkiError)) throw error;
    context.addIssue(error.message);
    return z.NEVER;
  }
});

const stored = z.object({
  trusted: z.array(caPathSchema),
  retired: z.array(z.string()),
  signing: caPathSchema.optional(),
  isChanging: z.boolean(),
});

/** The value of the annotation. */
export function encodeTrust({ trusted, retired, signing, isChanging }: PublishedTrust): string {
  return JSON.stringify({
    trusted: trusted.map((path) => encodeCertificates(path)),
    retired,
    signing: signing && encodeCertificates(signing),
    isChanging,
  });
}

/** Every leaf of an issuer asks for the same object, and stored objects are never changed. */
const parsed = new WeakMap<KubeObject, PublishedTrust | undefined>();

/**
 * What a staged issuer's Secret publishes. Its metadata is enough. Release 0.1.0 published nothing, and until the
 * rotation controller has made up for that, a caller must leave all roots as they are.
 */
export function publishedTrustOf(signingSecret: KubeObject): PublishedTrust | undefined {
  if (!parsed.has(signingSecret))
    parsed.set(signingSecret, jsonAnnotation(signingSecret, signingAnnotations.trust, stored));
  return parsed.get(signingSecret);
}
