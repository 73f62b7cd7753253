import { createHash } from "node:crypto";
import { distinct, encodeCertificates, subjectText } from "../../pki/index.js";
import type { Roots } from "../roots/roots.js";
import { SourceError } from "../roots/source-error.js";

const HASH_BYTES = 12;

/** What is wrong with a signer name, as far as can be told without the API server. */
export function signerNameProblem(signerName: string): string | undefined {
  if (signerName === "") return "the signer name is empty; it must be like example.com/my-signer";
  if (/^[^/\s]+\/[^/\s]+$/.test(signerName)) return undefined;
  return `the signer name "${signerName}" must be a domain and a path, like example.com/my-signer`;
}

/** The name of a signer's ClusterTrustBundle. It changes with the content. */
export function clusterTrustBundleName(signerName: string, trustBundle: string): string {
  const hash = createHash("sha256").update(trustBundle).digest().subarray(0, HASH_BYTES);
  return `${signerName.replaceAll("/", ":")}:${hash.toString("hex")}`;
}

/** Roots as `spec.trustBundle` holds them. The API server takes only CA certificates, each once. */
export function trustBundleOf(roots: Roots): string {
  const leaf = roots.find(({ isCA }) => !isCA);
  if (!leaf) return encodeCertificates(distinct(roots));
  const message = `the certificate "${subjectText(leaf.subject)}" is not a CA's, and a ClusterTrustBundle takes no others`;
  throw new SourceError("SourceBuildError", message);
}
