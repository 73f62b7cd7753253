import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { type Cluster, eventually, type KeyPair, type Manifest, openssl, tempDir } from "../harness/index.js";

export const base64 = (text: string) => Buffer.from(text).toString("base64");
export const decoded = (text = "") => Buffer.from(text, "base64").toString();

/** A PKCS#10 request for one DNS name, made by openssl. */
export async function makeRequest(name = "app.example.test") {
  const keyFile = join(tempDir(), "tls.key");
  const csr = await openssl([
    ...["req", "-new", "-config", "/dev/null", "-nodes", "-newkey", "ec"],
    ...["-pkeyopt", "ec_paramgen_curve:P-256", "-keyout", keyFile],
    ...["-subj", `/CN=${name}`, "-addext", `subjectAltName=DNS:${name}`],
  ]);
  return { csr, key: readFileSync(keyFile, "utf8") };
}

export function certificateRequest(name: string, csr: string, issuerRef: object, spec = {}): Manifest {
  return {
    apiVersion: "cert-manager.io/v1",
    kind: "CertificateRequest",
    metadata: { name },
    spec: { request: base64(csr), issuerRef, ...spec },
  };
}

export function certificate(name: string, issuerRef: object, spec = {}): Manifest {
  return {
    apiVersion: "cert-manager.io/v1",
    kind: "Certificate",
    metadata: { name },
    spec: {
      secretName: name,
      dnsNames: [`${name}.example.test`],
      privateKey: { algorithm: "ECDSA" },
      issuerRef,
      ...spec,
    },
  };
}

export function issuer(name: string, spec: object, kind = "Issuer"): Manifest {
  return { apiVersion: "cert-manager.io/v1", kind, metadata: { name }, spec };
}

export function secret(name: string, entries: Record<string, string>): Manifest {
  const data = Object.fromEntries(Object.entries(entries).map(([key, value]) => [key, base64(value)]));
  return { apiVersion: "v1", kind: "Secret", metadata: { name }, data };
}

export const keyPairSecret = (name: string, { cert, key }: KeyPair) =>
  secret(name, { "tls.crt": cert, "tls.key": key });

export const conditionIn = (object: Manifest, type: string) =>
  object.status?.conditions?.find((condition: Manifest) => condition.type === type);

/** An object as it is now. */
export async function reread(cluster: Cluster, object: Manifest): Promise<Manifest> {
  return cluster.send("GET", await cluster.pathOf(object));
}

/** Waits until an object has a condition like `expected`, of type Ready unless it says otherwise. */
export function reaches(cluster: Cluster, object: Manifest, expected: Manifest): Promise<Manifest> {
  return eventually(async () => {
    const now = await reread(cluster, object);
    expect(conditionIn(now, expected.type ?? "Ready")).toMatchObject(expected);
    return now;
  });
}
