import { createHash } from "node:crypto";
import type { ConfigMap, Secret } from "../api/kubernetes/core.js";
import { PkiError, readPem } from "../pki/index.js";

/**
 * For each entry of an object that holds certificates, a hash that changes when they do. Private keys are not
 * hashed.
 */
export type CertificateMarks = ReadonlyMap<string, string>;

/** The marks of a Secret. */
export function secretMarks({ data }: Secret): CertificateMarks {
  return marksOf(
    Object.entries(data ?? {}).map(([key, value]) => [key, Buffer.from(value ?? "", "base64").toString()]),
  );
}

/** The marks of a ConfigMap. */
export function configMapMarks({ data }: ConfigMap): CertificateMarks {
  return marksOf(Object.entries(data ?? {}));
}

/** The marks of some texts, by name. */
export function marksOf(entries: readonly (readonly [string, string])[]): CertificateMarks {
  const sorted = entries.toSorted(([a], [b]) => (a < b ? -1 : 1));
  return new Map(
    sorted.flatMap(([key, text]) => {
      const certificates = certificatesIn(text);
      return certificates.length > 0 ? [[key, mark(certificates)]] : [];
    }),
  );
}

/**
 * One mark for the entries that a workload reads, or nothing if there are no certificates. Any other entry,
 * such as a key or a keystore, is assumed to change whenever any certificate does.
 */
export function combinedMark(
  marks: CertificateMarks | undefined,
  keys?: readonly string[],
): string | undefined {
  if (!marks?.size) return undefined;
  const chosen = keys?.every((key) => marks.has(key))
    ? keys.map((key) => marks.get(key) ?? "")
    : marks.values();
  return mark([...chosen]);
}

function certificatesIn(text: string): Buffer[] {
  if (!String(text).includes("CERTIFICATE-----")) return [];
  try {
    return readPem(text).flatMap(({ label, der }) => (label.endsWith("CERTIFICATE") ? [der] : []));
  } catch (error) {
    // A damaged file is no reason to restart a workload.
    if (error instanceof PkiError) return [];
    throw error;
  }
}

function mark(parts: readonly (string | Buffer)[]): string {
  const hash = createHash("sha256");
  for (const part of parts) hash.update(part);
  return hash.digest("hex").slice(0, 16);
}
