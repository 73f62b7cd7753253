import { X509Certificate } from "node:crypto";
import type { Manifest } from "../harness/index.js";

export const STAGED = { "certloom.dev/rotation": "staged" };

/** The annotations of a staged issuer. */
export const staged = (soak: string, more?: Manifest) => ({
  ...STAGED,
  "certloom.dev/rotation-soak": soak,
  ...more,
});

export function caIssuer(kind: string, name: string, secretName: string, annotations?: Manifest): Manifest {
  return {
    apiVersion: "cert-manager.io/v1",
    kind,
    metadata: { name, annotations },
    spec: { ca: { secretName } },
  };
}

/** A Certificate whose Secret has its name. */
export function leaf(name: string, issuerRef: Manifest, spec?: Manifest, metadata?: Manifest): Manifest {
  return {
    apiVersion: "cert-manager.io/v1",
    kind: "Certificate",
    metadata: { name, ...metadata },
    spec: {
      secretName: name,
      commonName: name,
      dnsNames: [`${name}.test`],
      privateKey: { algorithm: "ECDSA" },
      issuerRef,
      ...spec,
    },
  };
}

/** A self-signed root in the Secret `root`. */
export function root(namespace: string, spec?: Manifest): Manifest[] {
  return [
    {
      apiVersion: "cert-manager.io/v1",
      kind: "Issuer",
      metadata: { name: "self", namespace },
      spec: { selfSigned: {} },
    },
    leaf("root", { name: "self" }, { isCA: true, ...spec }, { namespace }),
  ];
}

/** The sorted fingerprints of a PEM text. */
export function fingerprints(...texts: (string | undefined)[]): string[] {
  const blocks = texts.join("").match(/-----BEGIN CERTIFICATE[^-]*-----[^-]+-----END[^-]+-----/g) ?? [];
  return blocks.map((block) => new X509Certificate(block).fingerprint256).sort();
}
