import {
  buildNames,
  encodeCertificates,
  generateKey,
  keySpec,
  signCertificate,
  subjectFromFields,
} from "../../src/pki/index.js";
import type { Cluster, Manifest } from "../harness/index.js";

/** The default of both `--trust-namespace` and `--cluster-resource-namespace`. */
export const TRUST = "cert-manager";

export const encoded = (text: string) => Buffer.from(text).toString("base64");

export function bundle(
  name: string,
  sources: Manifest[],
  target?: Manifest,
  annotations?: Manifest,
): Manifest {
  return {
    apiVersion: "trust.cert-manager.io/v1alpha1",
    kind: "Bundle",
    metadata: { name, annotations },
    spec: { sources, target },
  };
}

export function configMap(namespace: string, name: string, data: Manifest, metadata?: Manifest): Manifest {
  return { apiVersion: "v1", kind: "ConfigMap", metadata: { namespace, name, ...metadata }, data };
}

export function secret(
  namespace: string,
  name: string,
  texts: Record<string, string>,
  metadata?: Manifest,
): Manifest {
  const data = Object.fromEntries(Object.entries(texts).map(([key, text]) => [key, encoded(text)]));
  return { apiVersion: "v1", kind: "Secret", metadata: { namespace, name, ...metadata }, data };
}

/** A target of `ca.crt` in the ConfigMap of one namespace. */
export function targetIn(namespace: string, more?: Manifest): Manifest {
  const namespaceSelector = { matchLabels: { "kubernetes.io/metadata.name": namespace } };
  return { configMap: { key: "ca.crt" }, namespaceSelector, ...more };
}

/** The blocks of PEM texts, sorted, repeats kept. */
export function blocksOf(...texts: string[]): string[] {
  return texts.flatMap((text) => text.match(/-----BEGIN[^-]+-----[^-]+-----END[^-]+-----/g) ?? []).sort();
}

/** A root that ends at a time of our choosing, which openssl cannot make. */
export async function rootEndingIn(milliseconds: number): Promise<string> {
  return (await pairEndingIn(milliseconds, 86_400_000)).cert;
}

/** Such a root with its key. It became valid `age` milliseconds ago. */
export async function pairEndingIn(
  milliseconds: number,
  age: number,
): Promise<{ cert: string; key: string }> {
  const key = await generateKey(keySpec({ algorithm: "ECDSA" }));
  const profile = {
    subject: subjectFromFields({ commonName: "Brief" }),
    names: buildNames(),
    usages: ["cert sign"],
    isCA: true,
  };
  const validity = {
    notBefore: new Date(Date.now() - age),
    notAfter: new Date(Date.now() + milliseconds),
  };
  return {
    cert: encodeCertificates([signCertificate({ profile, spki: key.spki, ...validity }, { key })]),
    key: key.object.export({ type: "pkcs8", format: "pem" }).toString(),
  };
}

/** The messages of the Events about an object. */
export async function eventsOf(cluster: Cluster, name: string): Promise<string> {
  const { items } = await cluster.send("GET", `/api/v1/events?fieldSelector=involvedObject.name=${name}`);
  return items.map(({ message }: Manifest) => message).join("\n");
}
