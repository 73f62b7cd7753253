import {
  buildNames,
  encodeCertificates,
  encodePrivateKey,
  generateKey,
  type KeyAndCertificate,
  keySpec,
  signCertificate,
  subjectFromFields,
} from "../../src/pki/index.js";
import { type Address, ingress, service, tlsSecret } from "../../test/harness/haproxy.js";
import type { Manifest } from "../../test/harness/index.js";

const DAY = 86_400_000;

async function issue(commonName: string, issuer?: KeyAndCertificate) {
  const key = await generateKey(keySpec({ algorithm: "ECDSA" }));
  const names = buildNames(issuer ? { dnsNames: [commonName] } : {});
  const profile = { subject: subjectFromFields({ commonName }), names, usages: [], isCA: !issuer };
  const validity = { notBefore: new Date(Date.now() - DAY), notAfter: new Date(Date.now() + DAY) };
  return { key, certificate: signCertificate({ profile, spki: key.spki, ...validity }, issuer ?? { key }) };
}

const root = await issue("Benchmark CA");
export const rootPem = encodeCertificates([root.certificate]);

/** A new P-256 certificate with its CA, and its serial number as Node shows it. */
export async function certificateFor(host: string) {
  const { key, certificate } = await issue(host, root);
  const cert = encodeCertificates([certificate, root.certificate]);
  return { cert, key: encodePrivateKey(key), serial: certificate.serialNumber.toUpperCase() };
}

/** The first host is the one that wrk loads, so it must resolve. */
export const hostName = (index: number) => (index === 0 ? "localhost" : `host-${index}.test`);
export const objectName = (index: number) => `host-${index}`;

/** A host's Secret, Service, EndpointSlice and Ingress. */
export async function hostObjects(
  index: number,
  backend: Address,
  className = "haproxy",
): Promise<Manifest[]> {
  const name = objectName(index);
  const routes = { [hostName(index)]: name };
  const route = ingress(name, routes, { tls: name });
  route.metadata.annotations["kubernetes.io/ingress.class"] = className;
  return [tlsSecret(name, await certificateFor(hostName(index))), ...service(name, backend), route];
}
