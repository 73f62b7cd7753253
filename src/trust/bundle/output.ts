import { createHash } from "node:crypto";
import { fittedName } from "../../api/generated-name.js";
import { base64 } from "../../api/kubernetes/core.js";
import { type BundleTarget, DEFAULT_JKS_PASSWORD } from "../../api/trust/bundle.js";
import { BUNDLE_HASH_ANNOTATION, BUNDLE_LABEL } from "../../api/trust/links.js";
import { bundleEntries, encodeCertificates, jksTruststore, pkcs12Truststore } from "../../pki/index.js";
import type { BundleCrls } from "../roots/bundle-crls.js";
import type { Roots } from "../roots/roots.js";
import type { RootSourceKind } from "../roots/stored-roots.js";
import { fieldHashes, type TargetFields } from "./target-state.js";

/** The most that the values of a ConfigMap or a Secret may come to, in bytes. */
export const TARGET_SIZE_LIMIT = 1024 * 1024;

/** What every target of one kind must hold. All namespaces share it. */
export interface TargetContent {
  readonly holder: RootSourceKind;
  readonly fields: TargetFields;
  readonly hashes: ReadonlyMap<string, string>;
}

/** A Bundle's roots in the forms that it asks for. */
export interface Output {
  readonly contents: readonly TargetContent[];
  /** What the values of one target come to, in bytes. */
  readonly size: number;
}

async function truststores(roots: Roots, { additionalFormats }: BundleTarget): Promise<[string, Buffer][]> {
  if (!additionalFormats) return [];
  const { jks, pkcs12 } = additionalFormats;
  const entries = bundleEntries(roots);
  const stores: [string, Buffer][] = [];

  if (jks) stores.push([jks.key, jksTruststore({ entries, password: jks.password ?? DEFAULT_JKS_PASSWORD })]);
  if (pkcs12) {
    const { key, password = "", profile = "LegacyRC2" } = pkcs12;
    stores.push([key, await pkcs12Truststore({ entries, password, profile })]);
  }
  return stores;
}

/** The output of the Bundle called `name`. The same input always gives the same bytes. */
export async function renderOutput(
  name: string,
  target: BundleTarget,
  roots: Roots,
  crls?: BundleCrls,
): Promise<Output> {
  const pem = encodeCertificates(roots);
  const stores = await truststores(roots, target);
  const binary = Object.fromEntries(stores.map(([key, bytes]) => [key, base64(bytes)]));
  // The hash stands for the roots. CRLs change every day, and are left out of it.
  const hash = stores.reduce((sum, [, bytes]) => sum.update(bytes), createHash("sha256").update(pem));
  const ownLabels = { [BUNDLE_LABEL]: fittedName(name) };
  const ownAnnotations = { [BUNDLE_HASH_ANNOTATION]: hash.digest("hex") };

  const contents = (["configMap", "secret"] as const).flatMap((holder): TargetContent[] => {
    const wanted = target[holder];
    if (!wanted) return [];
    const metadata = {
      labels: { ...wanted.metadata?.labels, ...ownLabels },
      annotations: { ...wanted.metadata?.annotations, ...ownAnnotations },
    };
    const fields: TargetFields =
      holder === "secret"
        ? {
            metadata,
            data: { [wanted.key]: base64(pem), ...(crls && { [crls.key]: base64(crls.pem) }), ...binary },
          }
        : {
            metadata,
            data: { [wanted.key]: pem, ...(crls && { [crls.key]: crls.pem }) },
            ...(stores.length > 0 && { binaryData: binary }),
          };
    return [{ holder, fields, hashes: fieldHashes(fields) }];
  });

  const text = pem.length + (crls?.pem.length ?? 0);
  return { contents, size: stores.reduce((sum, [, bytes]) => sum + bytes.length, text) };
}
